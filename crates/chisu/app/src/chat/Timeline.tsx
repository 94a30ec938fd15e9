import { ArrowDown, LockKeyhole } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { call } from "../api/call";
import type { Conversation, Entry } from "../api/types";
import { Badge } from "../sidebar/ConversationList";
import { useApp } from "../state/app";
import { dismiss } from "../state/notifications";
import { historyWatchers } from "../state/session";
import { useText } from "../text";
import { preview } from "../text/describe";
import { isSameDay } from "../text/format";
import { IconButton } from "../ui/Button";
import { complain } from "../ui/Toasts";
import { Row } from "./Row";
import { NOTHING_YET, type View, Viewport } from "./Viewport";

interface Props {
  conversation: Conversation;
  mayPost: boolean;
  mayReact: boolean;
}

export function Timeline({ conversation, mayPost, mayReact }: Props): ReactNode {
  const t = useText();
  const { id: chat, unread, latest, peer } = conversation;
  const scroller = useRef<HTMLDivElement>(null);
  const [{ history, firstUnread, isAtEnd }, setView] = useState<View>(NOTHING_YET);
  const entries = history?.entries ?? [];

  useEffect(() => (scroller.current ? follow(chat, scroller.current, setView) : undefined), [chat]);

  const isSeen = useApp((app) => app.attended) && isAtEnd && entries.at(-1)?.id === latest?.id;
  useEffect(() => {
    if (!isSeen) return;
    dismiss(chat);
    if (unread > 0) call("markRead", { chat }).catch(complain);
  }, [chat, isSeen, unread, latest?.id]);

  return (
    <div className="timeline-frame">
      <div ref={scroller} className="timeline" tabIndex={-1}>
        <div className="timeline-content">
          {history?.moreBefore === false && (
            <p className="notice beginning">
              <LockKeyhole aria-hidden />
              {t.encrypted}
            </p>
          )}
          <div role="feed" aria-label={t.messages} aria-busy={!history} onKeyDown={moveFocus}>
            {entries.map((entry, index) => {
              const before = entries[index - 1];
              return (
                <Row
                  key={entry.id}
                  entry={entry}
                  startsDay={before ? !isSameDay(before.at, entry.at) : !history?.moreBefore}
                  startsRun={!before || !continues(before, entry) || entry.id === firstUnread}
                  startsUnread={entry.id === firstUnread}
                  isTabStop={index === entries.length - 1}
                  inGroup={peer.kind === "group"}
                  mayPost={mayPost}
                  mayReact={mayReact}
                />
              );
            })}
          </div>
        </div>
      </div>
      {history && !isAtEnd && (
        <div className="to-latest">
          {unread > 0 && <Badge count={unread} />}
          <IconButton
            icon={ArrowDown}
            label={t.toLatest}
            onPress={() => useApp.setState({ jump: { id: null } })}
          />
        </div>
      )}
      <div aria-live="polite" className="visually-hidden">
        {latest?.own === false && preview(t, conversation)}
      </div>
    </div>
  );
}

/** Keeps a viewport in step with the vault and with requests to jump. Returns how to stop. */
function follow(chat: string, scroller: HTMLElement, render: (view: View) => void): () => void {
  const viewport = new Viewport(chat, scroller, render);
  const go = (jump: { id: string | null } | null): void => {
    viewport.goTo(jump?.id ? { at: "entry", id: jump.id } : { at: jump ? "end" : "unread" });
  };
  const watcher = (chats: string[] | null): void => {
    if (chats?.includes(chat) ?? true) viewport.refresh();
  };
  go(useApp.getState().jump);
  historyWatchers.add(watcher);
  const unsubscribe = useApp.subscribe(({ open, jump }, before) => {
    if (open === chat && jump && jump !== before.jump) go(jump);
  });
  return () => {
    unsubscribe();
    historyWatchers.delete(watcher);
    viewport.close();
  };
}

function continues(before: Entry, entry: Entry): boolean {
  const isSoon = Math.abs(entry.at - before.at) < RUN_MS && isSameDay(before.at, entry.at);
  return before.item.type === "message" && before.from.address === entry.from.address && isSoon;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest("article");
  if (!row) return;
  const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[
    event.key
  ];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}

const RUN_MS = 5 * 60_000;
