/** Conversations, entries and failures, put into words. */

import type { Text } from ".";
import { Refused } from "../api/call";
import type { Conversation, Entry, Failure, Notice, Person } from "../api/types";
import { matches } from "../chat/mentions";
import { deviceName, duration, plain } from "./format";

export function title(t: Text, { peer }: Conversation): string {
  if (peer.kind === "person") return nameOf(peer);
  return peer.kind === "notes" ? t.notes : plain(peer.name);
}

/** Somebody from a partner is marked, so that they cannot pass for a colleague of the same name. */
export function nameOf({ name, partner }: Person): string {
  return partner ? `${name} @${partner}` : name;
}

/** Whether a conversation's name, or its person's address or department, holds what was typed. */
export function isCalled(t: Text, conversation: Conversation, typed: string): boolean {
  const { peer } = conversation;
  if (peer.kind === "person") return matches(peer, typed);
  return title(t, conversation).toLowerCase().includes(typed.trim().toLowerCase());
}

export function author(t: Text, entry: Entry): string {
  return entry.own ? t.you : nameOf(entry.from);
}

/** One line that stands for an entry. */
export function gist(t: Text, entry: Entry): string {
  const { item } = entry;
  if (item.type === "notice") return sentence(t, entry, item.notice);
  const file =
    item.file && (item.file.picture ? t.pictureTag : `${t.fileTag} ${plain(item.file.name)}`);
  return [file, item.text].filter(Boolean).join(" ");
}

/** A conversation's last entry, with its author where that could be anybody. */
export function preview(t: Text, { latest, peer }: Conversation): string {
  if (!latest) return "";
  const isNamed = peer.kind === "group" && latest.item.type === "message";
  return isNamed ? t.said(author(t, latest), gist(t, latest)) : gist(t, latest);
}

export function reason(t: Text, { code, detail }: Failure): string {
  return code === "other" ? t.otherFailure(detail) : t.failures[code];
}

export function explain(t: Text, error: unknown): string {
  const code = error instanceof Refused ? error.code : "other";
  return reason(t, { code, detail: error instanceof Error ? error.message : String(error) });
}

function sentence(t: Text, entry: Entry, notice: Notice): string {
  const [who, say] = [author(t, entry), t.notices];
  const some = (people: Person[], count: number): string =>
    say.people(people.map(nameOf), count - people.length);
  switch (notice.kind) {
    case "founded":
    case "added":
    case "removed":
      return say[notice.kind](who, some(notice.people, notice.count));
    case "recalled":
    case "left":
    case "keyChanged":
    case "keyAccepted":
      return say[notice.kind](who);
    case "role":
      return say.role(who, nameOf(notice.person), t.roles[notice.role]);
    case "succeeded":
      return say.succeeded(nameOf(notice.person));
    case "renamed":
      return say.renamed(who, plain(notice.name));
    case "adminsOnly":
      return say.adminsOnly(who, notice.on);
    case "timer":
      return notice.seconds ? say.timerOn(who, duration(t, notice.seconds)) : say.timerOff(who);
    case "gap":
      return say.gap(who, notice.count);
    case "notDelivered":
      return say.notDelivered(notice.count, reason(t, notice.why));
    case "notChanged":
      return say.notChanged(reason(t, notice.why));
    case "deviceLinked":
    case "deviceRevoked":
      return say[notice.kind](deviceName(notice.device));
    case "repaired":
    case "oldVault":
    case "restored":
    case "historyLost":
      return say[notice.kind];
    case "other":
      return `${who} ${plain(notice.text)}`;
  }
}
