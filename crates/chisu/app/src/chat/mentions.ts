/** Whom an `@` calls on. */

import type { Person } from "../api/types";

/** The name being typed at the caret, and where its `@` is. An e-mail address is not one. */
export function mentionAt(text: string, caret: number): { start: number; typed: string } | null {
  const typed = /(?<![\w.])[@＠]([^\s@＠]{0,32})$/.exec(
    text.slice(Math.max(0, caret - 40), caret),
  )?.[1];
  return typed === undefined ? null : { start: caret - typed.length - 1, typed };
}

export function matches({ name, address, department }: Person, typed: string): boolean {
  const fields = [name, address.split("@")[0] ?? "", department];
  return fields.some((field) => field.toLowerCase().includes(typed.trim().toLowerCase()));
}

/** The members whom `text` names. Of two who share a name, it means the one who was picked. */
export function mentioned(text: string, members: Person[], picked: Person[]): string[] {
  const named = members.filter(({ name }) => text.includes(name));
  if (named.length === 0) return [];
  const patterns = mentionPatterns(named.map(({ name }) => name));
  return [...new Set(text.match(new RegExp(patterns.join("|"), "gu"))?.map((it) => it.slice(1)))]
    .map((called) => named.filter(({ name }) => name === called))
    .flatMap((same) =>
      same.filter(
        ({ address }) => same.length === 1 || picked.some((it) => it.address === address),
      ),
    )
    .map(({ address }) => address);
}

/**
 * A pattern for each name, the longest first, for the `u` flag. A Latin name must be a whole word,
 * and no part of an e-mail address. Chinese has no spaces, so anything may stand around it.
 */
export function mentionPatterns(names: string[]): string[] {
  return names
    .toSorted((one, other) => other.length - one.length)
    .map((name) => {
      const before = /^\w/.test(name) ? "(?<![\\w.])" : "";
      const after = LATIN.test(name.slice(-1)) ? `(?!${LATIN.source})` : "";
      return `${before}[@＠]${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}${after}`;
    });
}

const LATIN = /[\p{Script=Latin}\p{M}\d]/u;
