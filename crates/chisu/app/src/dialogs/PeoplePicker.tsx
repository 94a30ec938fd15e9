/** Finding colleagues: one's own contacts at once, and the directory as one types. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Person } from "../api/types";
import { matches } from "../chat/mentions";
import { useAccount, VAULT } from "../state/queries";
import { useText } from "../text";
import { PersonLine } from "../ui/Avatar";
import { IconButton } from "../ui/Button";
import { SearchField, TickBox } from "../ui/fields";
import { useSettled } from "../ui/useSettled";

interface Props {
  text?: string;
  /** With it, several can be chosen. */
  chosen?: Person[];
  exclude?: string[];
  autoFocus?: boolean;
  onPick: (person: Person) => void;
}

export function PeoplePicker({
  text: initial = "",
  chosen,
  exclude = [],
  autoFocus,
  onPick,
}: Props): ReactNode {
  const [t, me] = [useText(), useAccount()?.me.address];
  const [text, setText] = useState(initial);
  const { people: all, note } = usePeople(text.trim(), chosen ?? []);
  const people = all.filter(({ address }) => address !== me && !exclude.includes(address));
  const keys = new Set(chosen?.map(({ address }) => address));

  const toggle = (next: Aria.Selection): void => {
    const isChanged = ({ address }: Person): boolean =>
      keys.has(address) !== (next === "all" || next.has(address));
    people.filter(isChanged).forEach(onPick);
    setText("");
  };
  const selection =
    chosen &&
    ({ selectionMode: "multiple", selectedKeys: keys, onSelectionChange: toggle } as const);
  return (
    <div className="picker">
      <Aria.Autocomplete inputValue={text} onInputChange={setText}>
        <SearchField label={t.findHint} autoFocus={autoFocus} />
        <Aria.ListBox
          aria-label={t.people}
          escapeKeyBehavior="none"
          {...selection}
          className="picker-list"
          renderEmptyState={() => <p className="empty">{text ? t.nobodyFound : t.typeToFind}</p>}
        >
          {people.map((person) => (
            <Aria.ListBoxItem
              key={person.address}
              id={person.address}
              textValue={person.name}
              className="row compact"
              onAction={chosen ? undefined : () => onPick(person)}
            >
              <PersonLine person={person} />
              {chosen && <TickBox />}
            </Aria.ListBoxItem>
          ))}
        </Aria.ListBox>
      </Aria.Autocomplete>
      {note && (
        <p role="status" className="hint wrapped">
          {t[note]}
        </p>
      )}
      {chosen && chosen.length > 0 && (
        <ul aria-label={t.chosen} className="chips">
          {chosen.map((person) => (
            <li key={person.address} className="chip">
              <bdi>{person.name}</bdi>
              <IconButton icon={X} label={t.remove(person.name)} onPress={() => onPick(person)} />
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

/** The people chosen so far, and how to choose or drop one. */
export function useChosen(): [Person[], (person: Person) => void] {
  const [chosen, setChosen] = useState<Person[]>([]);
  const toggle = (person: Person): void =>
    setChosen((before) => {
      const rest = before.filter(({ address }) => address !== person.address);
      return rest.length < before.length ? rest : [...before, person];
    });
  return [chosen, toggle];
}

function usePeople(
  text: string,
  chosen: Person[],
): { people: Person[]; note: "contactsOnly" | "moreFound" | null } {
  const asked = useSettled(text);
  const contacts = useQuery({
    queryKey: [VAULT, "contacts"],
    queryFn: () => call("contacts", null),
  });
  const { data: found, isError } = useQuery({
    queryKey: ["directory", asked],
    queryFn: () => call("findPeople", asked),
    enabled: asked !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const known = (contacts.data ?? [])
    .filter((person) => matches(person, text))
    .slice(0, MOST_CONTACTS);
  const isAsking = text !== "" && asked !== "";
  const others = isAsking ? (found?.people ?? []) : chosen.filter((it) => matches(it, text));
  const byAddress = new Map([...known, ...others].map((it) => [it.address, it]));
  const note = !isAsking ? null : isError ? "contactsOnly" : found?.more ? "moreFound" : null;
  return { people: [...byAddress.values()], note };
}

const MOST_CONTACTS = 100;
