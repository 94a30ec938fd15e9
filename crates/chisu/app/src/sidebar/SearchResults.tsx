/** Search of this device's own history. What is typed goes to the directory only when asked. */

import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Entry } from "../api/types";
import { NewChat } from "../dialogs/NewChat";
import { openChat, useApp } from "../state/app";
import { useConversation, useConversations } from "../state/conversations";
import { VAULT } from "../state/queries";
import { useText } from "../text";
import { author, isCalled, title } from "../text/describe";
import { plain, recently } from "../text/format";
import { ChatAvatar } from "../ui/Avatar";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { Problem } from "../ui/Form";
import { useSettled } from "../ui/useSettled";
import { ConversationLine } from "./ConversationList";

export function SearchResults({
  text: typed,
  chat,
}: {
  text: string;
  chat: string | null;
}): ReactNode {
  const [t, text] = [useText(), useSettled(typed)];
  const search = useInfiniteQuery({
    queryKey: [VAULT, "search", text, chat],
    queryFn: ({ pageParam }) => call("search", { text, chat, before: pageParam }),
    initialPageParam: null as string | null,
    getNextPageParam: ({ entries, more }) => (more ? entries.at(-1)?.id : null),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const entries = search.data?.pages.flatMap((page) => page.entries) ?? [];
  const listed = useConversations((all) => all.listed) ?? [];
  const named = listed.filter((it) => !chat && isCalled(t, it, typed)).slice(0, MOST_CONVERSATIONS);
  const isEmpty = entries.length + named.length === 0;

  const goTo = (id: string): void => {
    useApp.setState({ search: { text: "", chat: null } });
    openChat(id);
  };
  return (
    <div className="results">
      {!isEmpty && (
        <Aria.ListBox aria-label={t.results}>
          {named.length > 0 && (
            <Aria.ListBoxSection>
              <Aria.Header className="section">{t.conversations}</Aria.Header>
              {named.map((it) => (
                <Aria.ListBoxItem
                  key={it.id}
                  id={it.id}
                  textValue={title(t, it)}
                  className="row"
                  onAction={() => goTo(it.id)}
                >
                  <ConversationLine conversation={it} />
                </Aria.ListBoxItem>
              ))}
            </Aria.ListBoxSection>
          )}
          {entries.length > 0 && (
            <Aria.ListBoxSection>
              <Aria.Header className="section">{t.messages}</Aria.Header>
              {entries.map((entry) => (
                <Aria.ListBoxItem
                  key={entry.id}
                  id={entry.id}
                  textValue={entry.from.name}
                  className="row"
                  onAction={() => openChat(entry.chat, entry.id)}
                >
                  <Result entry={entry} text={text} />
                </Aria.ListBoxItem>
              ))}
            </Aria.ListBoxSection>
          )}
        </Aria.ListBox>
      )}
      <Problem error={search.error} />
      <div className="empty">
        {isEmpty && search.isSuccess && <p role="status">{t.nothingFound}</p>}
        {search.hasNextPage && (
          <Button isPending={search.isFetchingNextPage} onPress={() => void search.fetchNextPage()}>
            {t.moreResults}
          </Button>
        )}
        {!chat && (
          <Button look="quiet" onPress={() => openDialog(<NewChat text={typed} />)}>
            {t.askDirectory}
          </Button>
        )}
      </div>
    </div>
  );
}

function Result({ entry, text }: { entry: Entry; text: string }): ReactNode {
  const [t, conversation] = [useText(), useConversation(entry.chat)];
  if (!conversation || entry.item.type !== "message") return null;
  const whole = `${entry.item.text} ${plain(entry.item.file?.name ?? "")}`;
  const at = whole.toLowerCase().indexOf(text.toLowerCase());
  const [start, end] = at < 0 ? [0, 0] : [at, at + text.length];
  const before = Array.from(whole.slice(Math.max(0, start - 2 * LEAD), start))
    .slice(-LEAD)
    .join("");
  const cut = before.length < start ? "…" : "";
  return (
    <>
      <ChatAvatar conversation={conversation} />
      <span className="lines">
        <span className="line">
          <bdi className="name">{title(t, conversation)}</bdi>
          <time>{recently(t, entry.at)}</time>
        </span>
        <span className="hint excerpt">
          {conversation.peer.kind === "group" || entry.own ? t.said(author(t, entry), cut) : cut}
          <bdi>
            {before}
            <mark>{whole.slice(start, end)}</mark>
            {whole.slice(end, end + 120)}
          </bdi>
        </span>
      </span>
    </>
  );
}

const MOST_CONVERSATIONS = 5;

/** The characters that are shown before a match. */
const LEAD = 16;
