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
  /** Words that were sent, and that the app has yet to take. The vault's draft holds them too. */
  sending: { key: string; text: string }[];
  /** The vault refused the draft, as it does one that is too long to send. */
  isUnkept: boolean;
}

const EMPTY: Composition = {
  text: null,
  files: [],
  picked: [],
  replyTo: null,
  editing: null,
  sending: [],
  isUnkept: false,
};

const useCompositions = create<Record<string, Composition | undefined>>(() => ({}));

export function useComposition(chat: string): Composition {
  return useCompositions((all) => all[chat] ?? EMPTY);
}

/** Whether locking now would drop a file or some words. */
export function useIsAtRisk(): boolean {
  return useCompositions(isAtRisk);
}

export function isAtRisk(all = useCompositions.getState()): boolean {
  return Object.values(all).some((it) => it && (it.files.length > 0 || it.isUnkept));
}

/** Whether this page alone holds something, even for a moment. */
export function isUnsettled(): boolean {
  const isSending = Object.values(useCompositions.getState()).some((it) => it?.sending.length);
  return isAtRisk() || isSending || unsaved.size + saving > 0;
}

export function compose(chat: string, change: Partial<Composition>): void {
  useCompositions.setState({ [chat]: { ...composition(chat), ...change } });
  if (change.text === undefined && !change.sending) return;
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
  const { files: all, replyTo, picked, sending } = composition(chat);
  const key = crypto.randomUUID();
  const others = (): Composition["sending"] =>
    composition(chat).sending.filter((other) => other.key !== key);
  const files = all.filter(({ percent }) => percent === null);
  for (const file of files) showProgress(chat, file, 0);
  compose(chat, { text: "", picked: [], replyTo: null, sending: [...sending, { key, text }] });
  if (all.length > 0) void saveDrafts();

  // The words go with the first file.
  let words: typeof NO_WORDS | null = { text, mentions, replyTo: replyTo?.id ?? null };
  const post = async (file: string | null): Promise<void> => {
    await call("send", { chat, file, ...(words ?? NO_WORDS) });
    words = null;
    compose(chat, { sending: others() });
    void saveDrafts();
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
    if (!words) return;
    compose(chat, { text: lines([text, typedIn(chat)]), replyTo, picked, sending: others() });
  });
}

export function saveDrafts(): Promise<void> {
  clearTimeout(timer);
  timer = undefined;
  const chats = [...unsaved];
  unsaved.clear();
  saving += chats.length;
  return inTurn("drafts", async () => {
    await Promise.all(chats.map(saveDraft));
    saving -= chats.length;
  });
}

/** Drops the files that the app lacks, and returns once all words are sent or saved. */
export async function settle(): Promise<void> {
  const chats = Object.keys(useCompositions.getState());
  for (const chat of chats) for (const file of composition(chat).files) detach(chat, file);
  await Promise.all(chats.map((chat) => inTurn(chat, () => Promise.resolve())));
  await saveDrafts();
}

async function saveDraft(chat: string): Promise<void> {
  const text = lines([...composition(chat).sending.map(({ text }) => text), typedIn(chat)]);
  const [{ status }] = await Promise.allSettled([call("setDraft", { chat, text })]);
  compose(chat, { isUnkept: status === "rejected" });
}

function lines(texts: string[]): string {
  return texts.filter(Boolean).join("\n");
}

function composition(chat: string): Composition {
  return useCompositions.getState()[chat] ?? EMPTY;
}

function typedIn(chat: string): string {
  return composition(chat).text ?? useConversations.getState().byId.get(chat)?.draft ?? "";
}

function showProgress(chat: string, { key }: Attached, percent: number | null): void {
  const files = composition(chat).files.map((file) =>
    file.key === key ? { ...file, percent } : file,
  );
  compose(chat, { files });
}

const unsaved = new Set<string>();
let saving = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

const NO_WORDS = { text: "", mentions: [] as string[], replyTo: null as string | null };
const DRAFT_INTERVAL_MS = 700;
