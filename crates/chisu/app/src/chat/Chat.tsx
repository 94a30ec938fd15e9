import { ArrowLeft, Info, Search, ShieldCheck, Timer } from "lucide-react";
import { type DragEvent, type ReactNode, useEffect, useState } from "react";
import type { Conversation } from "../api/types";
import { Details } from "../dialogs/Details";
import { Connection } from "../sidebar/Banners";
import { startSearch } from "../sidebar/Sidebar";
import { openChat } from "../state/app";
import { refreshConversations, useConversation } from "../state/conversations";
import { useContact, useGroup, useLookUp } from "../state/queries";
import { useText } from "../text";
import { title } from "../text/describe";
import { duration } from "../text/format";
import { about, ChatAvatar } from "../ui/Avatar";
import { IconButton } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { useAttach } from "./Attached";
import { Footer } from "./Footer";
import { Timeline } from "./Timeline";

export function Chat({ chat }: { chat: string | null }): ReactNode {
  const [t, conversation] = [useText(), useConversation(chat)];
  const isUnknown = !conversation;
  useEffect(() => {
    if (chat && isUnknown) refreshConversations([chat]);
  }, [chat, isUnknown]);

  if (conversation) return <OpenChat key={chat} conversation={conversation} />;
  return (
    <main className="chat">
      {!chat && (
        <div className="empty">
          <img src="/icon.svg" alt="" width={64} height={64} />
          <p>{t.chooseConversation}</p>
        </div>
      )}
    </main>
  );
}

function OpenChat({ conversation }: { conversation: Conversation }): ReactNode {
  const [t, attach] = [useText(), useAttach(conversation.id)];
  const [contact, group] = [useContact(conversation), useGroup(conversation)];
  useLookUp(conversation);
  const [isDropping, setDropping] = useState(false);
  const mayPost = group?.mayPost ?? !(contact?.blocked || contact?.keyChanged);

  const drop = (event: DragEvent): void => {
    setDropping(false);
    attach([...event.dataTransfer.files]);
  };
  return (
    <main
      className="chat"
      onDragEnter={({ dataTransfer }) =>
        setDropping(mayPost && dataTransfer.types.includes("Files"))
      }
    >
      <Header conversation={conversation} />
      <Connection />
      <Timeline
        conversation={conversation}
        mayPost={mayPost}
        mayReact={mayPost || group?.role === "member"}
      />
      <Footer conversation={conversation} contact={contact} group={group} />
      {isDropping && (
        <div className="drop-zone" onDragLeave={() => setDropping(false)} onDrop={drop}>
          {t.dropHere}
        </div>
      )}
    </main>
  );
}

function Header({ conversation }: { conversation: Conversation }): ReactNode {
  const t = useText();
  const { id, peer } = conversation;
  const [contact, group] = [useContact(conversation), useGroup(conversation)];
  const timer = (contact ?? group)?.timer ?? 0;
  return (
    <div className="bar">
      <IconButton
        icon={ArrowLeft}
        label={t.back}
        className="only-narrow"
        onPress={() => openChat(null)}
      />
      <ChatAvatar conversation={conversation} />
      <div className="lines">
        <div className="line titled">
          <h2 className="name" dir="auto">
            {title(t, conversation)}
          </h2>
          {contact?.verified && !contact.keyChanged && (
            <ShieldCheck role="img" aria-label={t.verified} className="good" />
          )}
        </div>
        <span className="hint">
          {peer.kind === "person" && about(peer)}
          {peer.kind === "notes" && t.notesHint}
          {peer.kind === "group" && (group ? t.memberCount(group.members.length) : "\u00a0")}
        </span>
      </div>
      {timer > 0 && (
        <span className="chip">
          <Timer role="img" aria-label={t.timer} />
          {duration(t, timer)}
        </span>
      )}
      <IconButton icon={Search} label={t.searchHere} onPress={() => startSearch(id)} />
      <IconButton icon={Info} label={t.details} onPress={() => openDialog(<Details chat={id} />)} />
    </div>
  );
}
