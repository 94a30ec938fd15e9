import { Check, Clock, Paperclip, Pencil, Reply, SendHorizontal, Smile, X } from "lucide-react";
import {
  type ClipboardEvent,
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { FileTrigger } from "react-aria-components";
import { flushSync } from "react-dom";
import { call } from "../api/call";
import type { Conversation, Group, Person } from "../api/types";
import { compose, send, useComposition } from "../state/compose";
import { useAccount } from "../state/queries";
import { useText } from "../text";
import { gist, title } from "../text/describe";
import { PersonLine } from "../ui/Avatar";
import { IconButton } from "../ui/Button";
import { EmojiPicker } from "../ui/EmojiPicker";
import { complain } from "../ui/Toasts";
import { AttachedFiles, useAttach } from "./Attached";
import { matches, mentionAt, mentioned } from "./mentions";

export function Composer({
  conversation,
  group,
}: {
  conversation: Conversation;
  group?: Group;
}): ReactNode {
  const [t, account, chat, listId] = [useText(), useAccount(), conversation.id, useId()];
  const { text: typed, files, picked, replyTo, editing, sending, isUnkept } = useComposition(chat);
  const attach = useAttach(chat);
  const input = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number | null>(null);
  const [chosen, setChosen] = useState(0);

  const text = editing?.text ?? typed ?? conversation.draft;
  const isTooLong = new Blob([text]).size > (account?.maxTextBytes ?? Infinity);
  const hasFiles = !editing && files.some(({ percent }) => percent === null);
  const canSend = (text.trim() !== "" || hasFiles) && !isTooLong;
  const waiting = files.some(({ percent }) => percent !== null) ? sending : [];
  const members = (group?.members ?? []).map(({ person }) => person);
  const isOther = (address: string): boolean => address !== account?.me.address;
  const others = members.filter(({ address }) => isOther(address));
  const mention = caret === null || editing ? null : mentionAt(text, caret);
  const candidates = mention
    ? others.filter((it) => matches(it, mention.typed)).slice(0, MOST_CANDIDATES)
    : [];
  const candidate = candidates[chosen];

  useEffect(() => {
    input.current?.focus();
    input.current?.setSelectionRange(input.current.value.length, input.current.value.length);
  }, [replyTo, editing?.id, hasFiles]);
  useLayoutEffect(() => fit(input.current), [text]);

  const write = (text: string): void =>
    compose(chat, editing ? { editing: { ...editing, text } } : { text });
  const insert = (piece: string, from?: number): void => {
    const box = input.current;
    if (!box) return;
    const before = text.slice(0, from ?? box.selectionStart) + piece;
    flushSync(() => write(before + text.slice(box.selectionEnd)));
    box.setSelectionRange(before.length, before.length);
    box.focus();
    setCaret(null);
  };
  const pick = (person: Person): void => {
    compose(chat, { picked: [...picked, person] });
    insert(`@${person.name} `, mention?.start);
  };
  const cancel = (): void => compose(chat, { replyTo: null, editing: null });
  const submit = (): void => {
    if (!canSend) return;
    if (editing) call("edit", editing).then(cancel, complain);
    else send(chat, text, mentioned(text, members, picked).filter(isOther));
    input.current?.focus();
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event)) return;
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (candidate && step) setChosen((chosen + step + candidates.length) % candidates.length);
    else if (candidate && ["Enter", "Tab"].includes(event.key)) pick(candidate);
    else if (candidate && event.key === "Escape") setCaret(null);
    else if (event.key === "Escape") cancel();
    else if (event.key === "Enter" && !event.shiftKey) submit();
    else return;
    event.preventDefault();
  };
  const onPaste = (event: ClipboardEvent): void => {
    const { files, types } = event.clipboardData;
    // An office program offers its text as a picture too, and the text is what is meant.
    if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach([...files]);
  };

  return (
    <div className="composer">
      {candidate && (
        <ul id={listId} role="listbox" aria-label={t.mention} className="popover mentions">
          {candidates.map((person, index) => (
            <li
              key={person.address}
              id={`${listId}-${index}`}
              role="option"
              aria-selected={index === chosen}
              className="row compact"
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => pick(person)}
            >
              <PersonLine person={person} />
            </li>
          ))}
        </ul>
      )}
      {(replyTo ?? editing) && (
        <div className="context">
          {replyTo ? <Reply aria-hidden /> : <Pencil aria-hidden />}
          <span className="lines">
            <strong>{replyTo ? t.replyingTo(replyTo.from.name) : t.editing}</strong>
            {replyTo && <bdi className="hint">{gist(t, replyTo).slice(0, 300)}</bdi>}
          </span>
          <IconButton icon={X} label={t.cancel} onPress={cancel} />
        </div>
      )}
      {files.length > 0 && <AttachedFiles chat={chat} files={files} />}
      {waiting.map(
        ({ key, text }) =>
          text && (
            <div key={key} className="context">
              <Clock aria-hidden />
              <span className="lines">
                <strong>{t.waitsForFiles}</strong>
                <bdi className="hint">{text.slice(0, 300)}</bdi>
              </span>
            </div>
          ),
      )}
      {(hasFiles || (replyTo ?? editing)) && <p className="hint wrapped">{t.onlyWordsKept}</p>}
      {(isTooLong || isUnkept) && (
        <p role="alert" className="callout bad">
          {isTooLong && t.failures.textTooLong} {isUnkept && t.draftUnkept}
        </p>
      )}
      <div className="compose-line">
        <textarea
          ref={input}
          rows={1}
          dir="auto"
          autoComplete="off"
          spellCheck={false}
          aria-label={t.message}
          aria-autocomplete={group && "list"}
          aria-controls={candidate && listId}
          aria-activedescendant={candidate && `${listId}-${chosen}`}
          placeholder={
            conversation.peer.kind === "notes" ? t.notes : t.writeTo(title(t, conversation))
          }
          value={text}
          onChange={({ target }) => {
            write(target.value);
            setCaret(target.selectionStart);
            setChosen(0);
          }}
          onClick={() => setCaret(null)}
          onBlur={() => setCaret(null)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <EmojiPicker onPick={insert}>
          <IconButton icon={Smile} label={t.emoji} />
        </EmojiPicker>
        <FileTrigger allowsMultiple onSelect={(files) => attach([...(files ?? [])])}>
          <IconButton icon={Paperclip} label={t.attach} isDisabled={editing !== null} />
        </FileTrigger>
        <IconButton
          icon={editing ? Check : SendHorizontal}
          label={editing ? t.save : t.send}
          className="send"
          isDisabled={!canSend}
          onPress={submit}
        />
      </div>
    </div>
  );
}

/** Safari ends a composition before its Enter comes, and marks that key only by its code. */
function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

function fit(box: HTMLTextAreaElement | null): void {
  if (!box) return;
  box.style.height = "";
  if (box.value) box.style.height = `${box.scrollHeight}px`;
}

const MOST_CANDIDATES = 6;
