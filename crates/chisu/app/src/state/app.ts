/** What the whole window shares. It lives in memory, and locking reloads the page. */

import { create } from "zustand";
import type { Health, Phase, Preferences } from "../api/types";

interface App {
  phase: Phase | "starting" | "closed";
  preferences: Preferences;
  health: Health;
  /** Percentages, by message. */
  progress: Record<string, number | undefined>;
  /** The conversation on show. */
  open: string | null;
  /** Where it should scroll to: a message, or with none its end. Each request is a new object. */
  jump: { id: string | null } | null;
  search: { text: string; chat: string | null };
  /** The window is in front, so what it shows is being seen. */
  attended: boolean;
}

export const useApp = create<App>(() => ({
  phase: "starting",
  preferences: { language: null, theme: null, notifications: "name", idleSeconds: 0 },
  health: { connection: null, delayed: [], backup: null },
  progress: {},
  open: null,
  jump: null,
  search: { text: "", chat: null },
  attended: document.hasFocus(),
}));

export function openChat(chat: string | null, message?: string): void {
  useApp.setState({ open: chat, jump: message ? { id: message } : null });
}

/** The list and the conversation take turns. It matches layout.css. */
export function isNarrow(): boolean {
  return matchMedia("(max-width: 720px)").matches;
}
