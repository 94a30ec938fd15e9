/** A conversation's settings, in a sheet beside it. */

import { Ban, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Contact, Conversation } from "../api/types";
import { useConversation } from "../state/conversations";
import { useContact, useGroup } from "../state/queries";
import { useText } from "../text";
import { title } from "../text/describe";
import { duration } from "../text/format";
import { about, ChatAvatar } from "../ui/Avatar";
import { confirm, Dialog, openDialog } from "../ui/Dialog";
import { Choice, Toggle } from "../ui/fields";
import { complain } from "../ui/Toasts";
import { GroupDetails } from "./GroupDetails";
import { Safety } from "./Safety";

export function Details({ chat }: { chat: string }): ReactNode {
  const [t, conversation] = [useText(), useConversation(chat)];
  return (
    <Dialog title={t.details} shape="sheet">
      {conversation && <Contents conversation={conversation} />}
    </Dialog>
  );
}

function Contents({ conversation }: { conversation: Conversation }): ReactNode {
  const [t, contact, group] = [useText(), useContact(conversation), useGroup(conversation)];
  const { id: chat, peer, pinned, muted } = conversation;
  const timer = (contact ?? group)?.timer ?? 0;
  const timers = [...new Set([...TIMERS, timer])].sort((one, other) => one - other);
  return (
    <>
      <div className="profile">
        <ChatAvatar conversation={conversation} />
        <h3 dir="auto">{title(t, conversation)}</h3>
        {peer.kind === "person" && <p className="hint wrapped">{about(peer)}</p>}
      </div>
      <div className="settings">
        <Toggle
          label={t.pin}
          isSelected={pinned}
          onChange={(on) => void call("setPinned", { chat, on }).catch(complain)}
        />
        <Toggle
          label={t.mute}
          isSelected={muted}
          onChange={(on) => void call("setMuted", { chat, on }).catch(complain)}
        />
        <Choice
          label={t.timer}
          value={timer}
          options={timers.map((seconds) => [seconds, seconds ? duration(t, seconds) : t.off])}
          isDisabled={group && group.role !== "admin"}
          onChange={(seconds) => void call("setTimer", { chat, seconds }).catch(complain)}
        />
      </div>
      {peer.kind === "person" && contact && (
        <PersonDetails conversation={conversation} contact={contact} />
      )}
      {group && <GroupDetails chat={chat} name={title(t, conversation)} group={group} />}
    </>
  );
}

function PersonDetails({
  conversation,
  contact,
}: {
  conversation: Conversation;
  contact: Contact;
}): ReactNode {
  const t = useText();
  const setBlocked = (on: boolean): Promise<null> =>
    call("setBlocked", { chat: conversation.id, on });
  const block = (): void => {
    if (contact.blocked) setBlocked(false).catch(complain);
    else
      confirm((t) => ({
        title: t.blockTitle(title(t, conversation)),
        hint: t.blockHint,
        verb: t.block,
        action: () => setBlocked(true),
      }));
  };
  return (
    <div className="settings">
      <Aria.Button
        className="setting"
        onPress={() => openDialog(<Safety conversation={conversation} />)}
      >
        {t.safetyNumber}
        <span className={`value ${contact.verified ? "good" : ""}`}>
          {contact.verified ? t.verified : t.notVerified}
          <ChevronRight aria-hidden />
        </span>
      </Aria.Button>
      <Aria.Button className="setting bad" onPress={block}>
        {contact.blocked ? t.unblock : t.block}
        <Ban aria-hidden />
      </Aria.Button>
    </div>
  );
}

const TIMERS = [0, 30, 5 * 60, 3600, 86_400, 7 * 86_400, 28 * 86_400];
