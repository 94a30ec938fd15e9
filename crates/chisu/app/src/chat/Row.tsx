/** One entry of a conversation. */

import { useMutation } from "@tanstack/react-query";
import { Check, CheckCheck, CircleAlert, Clock, Forward, Timer } from "lucide-react";
import { memo, type MouseEvent, type ReactNode, useState } from "react";
import { call } from "../api/call";
import type { Delivery, Entry, Message, Quote, Reaction } from "../api/types";
import { openChat } from "../state/app";
import { useAccount } from "../state/queries";
import { useText } from "../text";
import { author, gist, nameOf, reason } from "../text/describe";
import { clock, day, moment } from "../text/format";
import { Avatar, tint } from "../ui/Avatar";
import { Button } from "../ui/Button";
import { complain } from "../ui/Toasts";
import { Actions, type Rights } from "./Actions";
import { FileView } from "./FileView";
import { RichText } from "./RichText";

interface Props extends Rights {
  entry: Entry;
  startsDay: boolean;
  /** It does not follow closely on a message by the same person. */
  startsRun: boolean;
  startsUnread: boolean;
  isTabStop: boolean;
  inGroup: boolean;
}

export const Row = memo(function Row(props: Props): ReactNode {
  const t = useText();
  const { entry, startsDay, startsRun, startsUnread, isTabStop, inGroup, mayPost, mayReact } =
    props;
  const { item, from, own } = entry;
  // Buttons for every row would make a switch of conversation slow, so each waits to be approached.
  const [isEngaged, setEngaged] = useState(false);
  const [isMenuOpen, setMenuOpen] = useState(false);

  const showMenu = (event: MouseEvent): void => {
    // The browser's own menu is the one for a selection or a link.
    if (item.type !== "message" || getSelection()?.isCollapsed === false) return;
    if (!(event.target as Element).matches("article:focus-visible, .bubble, .bubble :not(a)"))
      return;
    event.preventDefault();
    setEngaged(true);
    setMenuOpen(true);
  };
  return (
    <article
      data-id={entry.id}
      tabIndex={isTabStop ? 0 : -1}
      className={startsRun ? "starts-run" : undefined}
      onPointerMove={() => setEngaged(true)}
      onFocus={() => setEngaged(true)}
      onContextMenu={showMenu}
    >
      {startsDay && <p className="day">{day(t, entry.at)}</p>}
      {startsUnread && <p className="unread-line">{t.firstUnread}</p>}
      {item.type === "notice" ? (
        <p className="notice" title={moment(t, entry.at)}>
          {gist(t, entry)}
        </p>
      ) : (
        <div className={`message ${own ? "own" : ""} ${inGroup ? "in-group" : ""}`}>
          {inGroup && !own && startsRun && <Avatar person={from} />}
          <div className="stack">
            <bdi
              title={from.address}
              className={
                inGroup && !own && startsRun ? `author ${tint(from.address)}` : "visually-hidden"
              }
            >
              {author(t, entry)}
            </bdi>
            <div className="with-actions">
              <Bubble entry={entry} message={item} />
              {isEngaged && (
                <Actions
                  entry={entry}
                  message={item}
                  {...{ mayPost, mayReact, isMenuOpen, setMenuOpen }}
                />
              )}
            </div>
            {item.reactions.length > 0 && (
              <Reactions id={entry.id} reactions={item.reactions} mayReact={mayReact} />
            )}
            {item.delivery?.failure && (
              <p className="failure">
                {reason(t, item.delivery.failure)}
                {mayPost && <SendAgain id={entry.id} />}
              </p>
            )}
          </div>
        </div>
      )}
    </article>
  );
});

function SendAgain({ id }: { id: string }): ReactNode {
  const t = useText();
  const { mutate, isPending, isSuccess } = useMutation({
    mutationFn: () => call("resend", { id }),
    onError: complain,
  });
  return (
    <Button look="quiet" isPending={isPending || isSuccess} onPress={() => mutate()}>
      {t.sendAgain}
    </Button>
  );
}

function Bubble({ entry, message }: { entry: Entry; message: Message }): ReactNode {
  const t = useText();
  const { text, file, replyTo, forwarded, edited, disappearsAt, delivery } = message;
  return (
    <div className={`bubble ${message.mentionsMe && !entry.own ? "calls-me" : ""}`}>
      {forwarded && (
        <span className="forwarded">
          <Forward aria-hidden />
          {t.forwarded}
        </span>
      )}
      {replyTo && <Quoted chat={entry.chat} quote={replyTo} />}
      {file && <FileView id={entry.id} file={file} />}
      <div className="words">
        {text && <RichText text={text} mentions={message.mentions} />}
        <span className="meta">
          {disappearsAt !== null && (
            <Timer role="img" aria-label={t.disappears(moment(t, disappearsAt))} />
          )}
          {edited && <span>{t.edited}</span>}
          <time title={moment(t, entry.at)}>{clock(t, entry.at)}</time>
          {delivery && <Status delivery={delivery} />}
        </span>
      </div>
    </div>
  );
}

function Quoted({ chat, quote: { id, from, text } }: { chat: string; quote: Quote }): ReactNode {
  const t = useText();
  if (!from) return <p className="quote">{t.quoteGone}</p>;
  return (
    <button type="button" className="quote" onClick={() => openChat(chat, id)}>
      <strong>{nameOf(from)}</strong>
      <bdi>{text}</bdi>
    </button>
  );
}

const MARKS = {
  queued: Clock,
  sent: Check,
  delivered: CheckCheck,
  read: CheckCheck,
  failed: CircleAlert,
};

function Status({ delivery: { status, tally } }: { delivery: Delivery }): ReactNode {
  const [t, Mark] = [useText(), MARKS[status]];
  const counted = tally && t.tally(tally.delivered, tally.read, tally.recipients);
  const label = [t.statuses[status], counted].filter(Boolean).join(" · ");
  return (
    <span role="img" aria-label={label} title={label} className={`status ${status}`}>
      <Mark aria-hidden />
      {status === "read" && t.statuses.read}
      {status !== "read" && tally && tally.read > 0 && `${tally.read}/${tally.recipients}`}
    </span>
  );
}

interface ReactionsProps {
  id: string;
  reactions: Reaction[];
  mayReact: boolean;
}

function Reactions({ id, reactions, mayReact }: ReactionsProps): ReactNode {
  const [t, me] = [useText(), useAccount()?.me.address];
  return (
    <div className="reactions">
      {[...Map.groupBy(reactions, ({ text }) => text)].map(([emoji, same]) => {
        const isOwn = same.some(({ from }) => from.address === me);
        const label = t.reacted(
          emoji,
          same.map(({ from }) => nameOf(from)),
        );
        const toggle = (): void =>
          void call("react", { id, text: isOwn ? "" : emoji }).catch(complain);
        return (
          <button
            key={emoji}
            type="button"
            aria-pressed={isOwn}
            aria-label={label}
            title={label}
            disabled={!mayReact}
            onClick={toggle}
          >
            <bdi>{emoji}</bdi>
            {same.length}
          </button>
        );
      })}
    </div>
  );
}
