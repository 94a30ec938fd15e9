/** What is read from the app on demand, and read again whenever the vault changes. */

import { QueryClient, useQuery } from "@tanstack/react-query";
import { call } from "../api/call";
import type { Account, Contact, Conversation, Group } from "../api/types";
import { useApp } from "./app";

export const queries = new QueryClient({
  defaultOptions: {
    // The app is on this machine, so it answers when the browser is offline.
    queries: { networkMode: "always", retry: false, staleTime: Infinity, gcTime: 30_000 },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

export const VAULT = "vault";

export function useAccount(): Account | undefined {
  return useQuery({ queryKey: [VAULT, "account"], queryFn: () => call("account", null) }).data;
}

export function useContact({ id: chat, peer }: Conversation): Contact | undefined {
  const queryFn = (): Promise<Contact> => call("contact", { chat });
  return useQuery({ queryKey: [VAULT, "contact", chat], queryFn, enabled: peer.kind !== "group" })
    .data;
}

/** Asks the directory about those in a conversation who are strangers, when it is opened or grows. */
export function useLookUp(conversation: Conversation): Error | null {
  const [contact, group] = [useContact(conversation), useGroup(conversation)];
  const { id: chat, peer } = conversation;
  const isOnline = useApp((app) => !app.health.connection);
  return useQuery({
    queryKey: ["lookUp", chat, group?.members.length, isOnline],
    queryFn: () => call("lookUp", { chat }),
    enabled: peer.kind === "person" ? contact?.safetyNumber === null : Boolean(group?.role),
    gcTime: 0,
  }).error;
}

export function useGroup({ id: chat, peer }: Conversation): Group | undefined {
  const queryFn = (): Promise<Group> => call("group", { chat });
  return useQuery({ queryKey: [VAULT, "group", chat], queryFn, enabled: peer.kind === "group" })
    .data;
}
