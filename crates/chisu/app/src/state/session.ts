/** The window's life: hearing the app, unlocking, locking and preferences. */

import { call, credentials, inTurn } from "../api/call";
import { listen, reconnect } from "../api/events";
import type { Event, Preferences } from "../api/types";
import { complain } from "../ui/Toasts";
import { useApp } from "./app";
import { isUnsettled, saveDrafts, settle } from "./compose";
import { refreshConversations } from "./conversations";
import { dismissAll } from "./notifications";
import { queries, VAULT } from "./queries";

/** Each is told which conversations have changed, or null if any may have. */
export const historyWatchers = new Set<(chats: string[] | null) => void>();

export async function run(): Promise<void> {
  credentials.takeFromAddress();
  // An address pasted into a window that is already here differs only in its fragment.
  addEventListener("hashchange", () => location.reload());
  watchUser();
  await listen(handle);
  dismissAll();
  useApp.setState({ phase: "closed" });
}

export function enter(key: string): void {
  credentials.keep(key);
  reconnect();
}

export type Exit = "lock" | "quit";

/** Locks or quits without asking, once the words are safe. */
export async function depart(how: Exit): Promise<void> {
  if (isDeparting) return;
  isDeparting = true;
  await settle();
  // The page reloads or loses the app at once, so the answer may never come.
  await call(how, null).catch(() => null);
  isDeparting = false;
}

let isDeparting = false;

export function prefer(change: Partial<Preferences>): void {
  const { phase, preferences: before } = useApp.getState();
  const preferences = { ...before, ...change };
  useApp.setState({ preferences });
  void inTurn("preferences", async () => {
    if (phase === "open") await call("setPreferences", preferences).catch(complain);
    else if (change.language && phase !== "closed")
      await call("setLanguage", change.language).catch(complain);
  });
}

function handle(event: Event): void {
  switch (event.type) {
    case "hello": {
      const { phase, preferences, health } = event;
      if (useApp.getState().phase === "open" && phase !== "open") return forget();
      useApp.setState({ phase, preferences, health, progress: {} });
      if (phase === "open") refresh(null);
      return;
    }
    case "changed":
      return refresh(event.chats);
    case "shelved":
      return refreshConversations([event.chat]);
    case "health":
      return useApp.setState({ health: event });
    case "progress":
      return useApp.setState(({ progress }) => ({
        progress: { ...progress, [event.id]: event.percent ?? undefined },
      }));
    case "locked":
      return forget();
  }
}

function refresh(chats: string[] | null): void {
  refreshConversations(chats ?? "all");
  for (const watcher of historyWatchers) watcher(chats);
  void queries.invalidateQueries({ queryKey: [VAULT] });
}

/** A new page has nothing of the old one's memory. */
function forget(): void {
  dismissAll();
  credentials.dropKey();
  useApp.setState({ phase: "starting" });
  location.reload();
}

function watchUser(): void {
  addEventListener("languagechange", () => useApp.setState({}));
  for (const type of ["focus", "blur", "visibilitychange"]) {
    addEventListener(type, () => {
      useApp.setState({ attended: document.hasFocus() && !document.hidden });
      if (useApp.getState().phase === "open") void saveDrafts();
    });
  }
  addEventListener("beforeunload", (event) => {
    if (useApp.getState().phase !== "open" || !isUnsettled()) return;
    void saveDrafts();
    event.preventDefault();
  });
  let touchedAt = 0;
  const touch = (): void => {
    const { phase, preferences } = useApp.getState();
    const interval = Math.min(TOUCH_INTERVAL_MS, (1000 * preferences.idleSeconds || Infinity) / 4);
    if (phase !== "open" || Math.abs(Date.now() - touchedAt) < interval) return;
    touchedAt = Date.now();
    call("touch", null).catch(complain);
  };
  for (const type of ["pointerdown", "pointermove", "keydown", "wheel"]) {
    addEventListener(type, touch, { capture: true, passive: true });
  }
}

const TOUCH_INTERVAL_MS = 10_000;
