/** What is being written in each conversation, and sending it. */

import { create } from "zustand";
import { call, inTurn, stage } from "../api/call";
import type { Entry, Person } from "../api/types";
import { complain } from "../ui/Toasts";
import { useApp } from "./app";
import { useConversations } from "./conversations";

export interface Attached {
  key: string;
  file: File;
  /** How much of it the app has, once it is being sent. */
  percent: number | null;
  cancel: AbortController;
}

export interface Composition {
  /** Null until it is typed in, so that the vault's draft shows. */
  text: string | null;
  files: Attached[];
  /** Those who were chosen from the list of mentions. */
  picked: Person[];
  replyTo: Entry | null;
  editing: { id: string; text: string } | null;
}

const EMPTY: Composition = { text: null, files: [], picked: [], replyTo: null, editing: null };

const useCompositions = create<Record<string, Composition | undefined>>(() => ({}));

export function useComposition(chat: string): Composition {
  return useCompositions((all) => all[chat] ?? EMPTY);
}

export function compose(chat: string, change: Partial<Composition>): void {
  useCompositions.setState({ [chat]: { ...composition(chat), ...change } });
  if (change.text === undefined) return;
  unsaved.add(chat);
  timer ??= setTimeout(() => void saveDrafts(), DRAFT_INTERVAL_MS);
}

export function attach(chat: string, files: File[]): void {
  const added = files.map((file) => ({
    key: crypto.randomUUID(),
    file,
    percent: null,
    cancel: new AbortController(),
  }));
  compose(chat, { files: [...composition(chat).files, ...added] });
}

export function detach(chat: string, { key, cancel }: Attached): void {
  cancel.abort();
  compose(chat, { files: composition(chat).files.filter((other) => other.key !== key) });
}

/** Empties the composer at once, and puts back whatever the app refuses. */
export function send(chat: string, text: string, mentions: string[]): void {
  const { files: all, replyTo, picked } = composition(chat);
  const files = all.filter(({ percent }) => percent === null);
  for (const file of files) showProgress(chat, file, 0);
  compose(chat, { text: "", picked: [], replyTo: null });

  // The words go with the first file.
  let words: typeof NO_WORDS | null = { text, mentions, replyTo: replyTo?.id ?? null };
  const post = async (file: string | null): Promise<void> => {
    await call("send", { chat, file, ...(words ?? NO_WORDS) });
    words = null;
    if (useApp.getState().open === chat) useApp.setState({ jump: { id: null } });
  };
  void inTurn(chat, async () => {
    if (files.length === 0) await post(null).catch(complain);
    for (const attached of files) {
      const { signal } = attached.cancel;
      try {
        await post(
          await stage(attached.file, (done) => showProgress(chat, attached, done), signal),
        );
        detach(chat, attached);
      } catch (error) {
        if (!signal.aborted) complain(error);
        showProgress(chat, attached, null);
      }
    }
    if (words)
      compose(chat, { text: [text, draftOf(chat)].filter(Boolean).join("\n"), replyTo, picked });
  });
}

export function saveDrafts(): Promise<void> {
  clearTimeout(timer);
  timer = undefined;
  const chats = [...unsaved];
  unsaved.clear();
  return inTurn("drafts", async () => {
    // One that is too long to send is not kept, and the composer says that it is too long.
    await Promise.allSettled(chats.map((chat) => call("setDraft", { chat, text: draftOf(chat) })));
  });
}

function composition(chat: string): Composition {
  return useCompositions.getState()[chat] ?? EMPTY;
}

function draftOf(chat: string): string {
  return composition(chat).text ?? useConversations.getState().byId.get(chat)?.draft ?? "";
}

function showProgress(chat: string, { key }: Attached, percent: number | null): void {
  const files = composition(chat).files.map((file) =>
    file.key === key ? { ...file, percent } : file,
  );
  compose(chat, { files });
}

const unsaved = new Set<string>();
let timer: ReturnType<typeof setTimeout> | undefined;

const NO_WORDS = { text: "", mentions: [] as string[], replyTo: null as string | null };
const DRAFT_INTERVAL_MS = 700;
