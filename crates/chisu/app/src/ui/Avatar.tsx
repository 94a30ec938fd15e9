import { NotebookPen, Users } from "lucide-react";
import type { ReactNode } from "react";
import type { Conversation, Person } from "../api/types";

export function Avatar({ person }: { person: Person }): ReactNode {
  return (
    <span aria-hidden className={`avatar ${tint(person.address)}`}>
      {initials(person.name)}
    </span>
  );
}

/** A group's is square, so that no group can pass for a person by its name. */
export function ChatAvatar({
  conversation: { id, peer },
}: {
  conversation: Conversation;
}): ReactNode {
  if (peer.kind === "person") return <Avatar person={peer} />;
  const [Icon, look] =
    peer.kind === "group" ? [Users, `group ${tint(id)}`] : [NotebookPen, "tint-0"];
  return (
    <span aria-hidden className={`avatar ${look}`}>
      <Icon />
    </span>
  );
}

/** The address is always there, since two people can share a name. */
export function PersonLine({ person }: { person: Person }): ReactNode {
  return (
    <>
      <Avatar person={person} />
      <span className="lines">
        <bdi className="name">{person.name}</bdi>
        <span className="hint">{about(person)}</span>
      </span>
    </>
  );
}

export function about({ department, address }: Person): string {
  return department ? `${department} · ${address}` : address;
}

export function tint(id: string): string {
  let hash = 0;
  for (const character of id) hash = (hash * 31 + character.charCodeAt(0)) % 9973;
  return `tint-${hash % TINTS}`;
}

/** The end of a Chinese name, as colleagues say it, or the first letters of another. */
function initials(name: string): string {
  if (/^\p{Script=Han}+$/u.test(name)) return Array.from(name).slice(-2).join("");
  const words = name.split(/[\s._-]+/, 2);
  return words
    .map((word) => Array.from(word)[0])
    .join("")
    .toUpperCase();
}

const TINTS = 6;
