import { Bell, BellOff, CheckCheck, Pin, PinOff } from "lucide-react";
import { type MouseEvent, type ReactNode, useRef, useState } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Conversation } from "../api/types";
import { NewChat } from "../dialogs/NewChat";
import { openChat, useApp } from "../state/app";
import { useConversation, useConversations } from "../state/conversations";
import { type Text, useText } from "../text";
import { preview, title } from "../text/describe";
import { recently } from "../text/format";
import { ChatAvatar } from "../ui/Avatar";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { type Action, Menu } from "../ui/Menu";
import { soleKey } from "../ui/fields";
import { complain } from "../ui/Toasts";

export function ConversationList(): ReactNode {
  const t = useText();
  const listed = useConversations((all) => all.listed);
  const open = useApp((app) => app.open);
  const [menuFor, setMenuFor] = useState<string | null>(null);
  const menuRow = useRef<Element>(null);
  const subject = useConversation(menuFor);

  const showMenu = (event: MouseEvent): void => {
    const row = (event.target as Element).closest<HTMLElement>("[data-key]");
    if (!row?.dataset.key) return;
    event.preventDefault();
    menuRow.current = row;
    setMenuFor(row.dataset.key);
  };

  if (listed?.length === 0) {
    return (
      <div className="empty">
        <p>{t.noConversations}</p>
        <Button look="primary" onPress={() => openDialog(<NewChat />)}>
          {t.findColleague}
        </Button>
      </div>
    );
  }
  return (
    <div className="list-frame" onContextMenu={showMenu}>
      {listed && (
        <Aria.Virtualizer layout={Aria.ListLayout} layoutOptions={LAYOUT}>
          <Aria.ListBox
            aria-label={t.conversations}
            className="conversations"
            items={listed}
            dependencies={[t]}
            selectionMode="single"
            disallowEmptySelection
            shouldSelectOnPressUp
            selectedKeys={open ? [open] : []}
            onSelectionChange={(keys) => openChat(soleKey(keys))}
          >
            {(conversation) => (
              <Aria.ListBoxItem textValue={title(t, conversation)} className="row">
                <ConversationLine conversation={conversation} />
              </Aria.ListBoxItem>
            )}
          </Aria.ListBox>
        </Aria.Virtualizer>
      )}
      {subject && (
        <Menu
          isOpen
          triggerRef={menuRow}
          offset={-16}
          onOpenChange={() => setMenuFor(null)}
          label={title(t, subject)}
          actions={actions(t, subject)}
        />
      )}
    </div>
  );
}

export function ConversationLine({ conversation }: { conversation: Conversation }): ReactNode {
  const t = useText();
  const { id, latest, unread, mentioned, muted, pinned, draft } = conversation;
  const isOpen = useApp((app) => app.open === id);
  const showsDraft = draft.trim() !== "" && !isOpen && unread === 0;
  return (
    <>
      <ChatAvatar conversation={conversation} />
      <span className="lines">
        <span className="line">
          <bdi className="name">{title(t, conversation)}</bdi>
          {latest && <time>{recently(t, latest.at)}</time>}
        </span>
        <span className="line">
          <span className="hint">
            {mentioned && <em>{t.mentionedYou} </em>}
            {showsDraft && <em>{t.draft} </em>}
            <bdi>{showsDraft ? draft.slice(0, 200) : preview(t, conversation)}</bdi>
          </span>
          {muted && <BellOff role="img" aria-label={t.muted} />}
          {pinned && <Pin role="img" aria-label={t.pinned} />}
          {unread > 0 && <Badge count={unread} isMuted={muted} />}
        </span>
      </span>
    </>
  );
}

export function Badge({ count, isMuted }: { count: number; isMuted?: boolean }): ReactNode {
  return (
    <span
      role="img"
      aria-label={useText().unread(count)}
      className={`badge ${isMuted ? "muted" : ""}`}
    >
      {count > 99 ? "99+" : count}
    </span>
  );
}

function actions(t: Text, { id: chat, pinned, muted, unread }: Conversation): (Action | false)[] {
  return [
    {
      label: pinned ? t.unpin : t.pin,
      icon: pinned ? PinOff : Pin,
      run: () => void call("setPinned", { chat, on: !pinned }).catch(complain),
    },
    {
      label: muted ? t.unmute : t.mute,
      icon: muted ? Bell : BellOff,
      run: () => void call("setMuted", { chat, on: !muted }).catch(complain),
    },
    unread > 0 && {
      label: t.markRead,
      icon: CheckCheck,
      run: () => void call("markRead", { chat }).catch(complain),
    },
  ];
}

const LAYOUT = { rowSize: 64, padding: 8, gap: 2 };
