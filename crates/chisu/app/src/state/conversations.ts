/** The list of conversations, kept in step with the vault. */

import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";
import { call } from "../api/call";
import type { Conversation } from "../api/types";
import { complain } from "../ui/Toasts";
import { notify } from "./notifications";

interface Conversations {
  byId: Map<string, Conversation>;
  /** The pinned first, then the latest. Null until it has been read. */
  listed: Conversation[] | null;
}

export const useConversations = create<Conversations>(() => ({ byId: new Map(), listed: null }));

export function useConversation(chat: string | null): Conversation | undefined {
  return useConversations(({ byId }) => (chat === null ? undefined : byId.get(chat)));
}

let stale: Set<string> | "all" = new Set();
let isReading = false;

/** Reads some conversations again. One request runs at a time, so a burst costs two. */
export function refreshConversations(chats: string[] | "all"): void {
  if (chats === "all") stale = chats;
  else if (stale !== "all") for (const chat of chats) stale.add(chat);
  if (isReading || (stale !== "all" && stale.size === 0)) return;

  const only = stale === "all" ? null : [...stale];
  [stale, isReading] = [new Set(), true];
  call("conversations", only)
    .then(merge, complain)
    .finally(() => {
      isReading = false;
      refreshConversations([]);
    });
}

function merge(fresh: Conversation[]): void {
  const before = useConversations.getState();
  const byId = new Map(before.byId);
  for (const conversation of fresh) {
    const old = byId.get(conversation.id);
    byId.set(conversation.id, replaceEqualDeep(old, conversation));
    if (before.listed && conversation.unread > (old?.unread ?? 0)) notify(conversation, old);
  }
  const listed = [...byId.values()].filter((conversation) => conversation.listed);
  listed.sort((one, other) => +other.pinned - +one.pinned || other.recency - one.recency);
  useConversations.setState({ byId, listed });
}
