/** Times, sizes and names, as the reader's locale writes them. */

import type { Text } from ".";

export function clock(t: Text, at: number): string {
  return date(t, at, { timeStyle: "short" });
}

export function moment(t: Text, at: number): string {
  return date(t, at, { dateStyle: "medium", timeStyle: "short" });
}

export function day(t: Text, at: number): string {
  const days = daysSince(at);
  if (days === 0 || days === 1) return days ? t.yesterday : t.today;
  const year = isThisYear(at) ? undefined : "numeric";
  return date(t, at, { year, month: "long", day: "numeric", weekday: "short" });
}

/** As short as will tell it from other recent times. */
export function recently(t: Text, at: number): string {
  const days = daysSince(at);
  if (days === 0) return clock(t, at);
  if (days === 1) return t.yesterday;
  if (days > 1 && days < 7) return date(t, at, { weekday: "short" });
  return date(t, at, isThisYear(at) ? { month: "short", day: "numeric" } : { dateStyle: "short" });
}

export function isSameDay(one: number, other: number): boolean {
  return midnight(one) === midnight(other);
}

export function duration(t: Text, seconds: number): string {
  const units = [
    ["week", 604_800],
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
  ] as const;
  const [unit, size] = units.find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return (seconds / size).toLocaleString(t.locale, { style: "unit", unit, unitDisplay: "long" });
}

export function size(t: Text, bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const number = (bytes / 1000 ** power).toLocaleString(t.locale, { maximumFractionDigits: 1 });
  return `${number} ${["B", "kB", "MB", "GB"][power] ?? ""}`;
}

/** Without the codes that would let `exe.pdf` read backwards, or a name reorder our sentence. */
export function plain(name: string): string {
  return name.replace(/[\p{Bidi_Control}\p{Cc}]/gu, "");
}

/** Enough of a device's id to tell it from the account's others. */
export function deviceName(id: string): string {
  return `${id.slice(0, 4)} ${id.slice(4, 8)}`.toUpperCase();
}

function date(t: Text, at: number, options: Intl.DateTimeFormatOptions): string {
  // Making a format takes far longer than using one.
  const key = t.locale + JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(t.locale, options);
  formats.set(key, format);
  return format.format(at);
}

const formats = new Map<string, Intl.DateTimeFormat>();

function daysSince(at: number): number {
  return Math.round((midnight(Date.now()) - midnight(at)) / 86_400_000);
}

function midnight(at: number): number {
  return new Date(at).setHours(0, 0, 0, 0);
}

function isThisYear(at: number): boolean {
  return new Date(at).getFullYear() === new Date().getFullYear();
}
