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
  const isNamed = (name: string): boolean =>
    text
      .split(`@${name}`)
      .slice(1)
      .some((rest) => !/^[\p{L}\p{N}]/u.test(rest));
  const byName = Map.groupBy(members, ({ name }) => name);
  return [...byName]
    .filter(([name]) => isNamed(name))
    .flatMap(([, same]) =>
      same.filter(
        ({ address }) => same.length === 1 || picked.some((it) => it.address === address),
      ),
    )
    .map(({ address }) => address);
}
