/** Desktop notifications. */

import type { Conversation } from "../api/types";
import { text } from "../text";
import { preview, title } from "../text/describe";
import { openChat, useApp } from "./app";

const shown = new Map<string, Notification>();

/** A mention gets through a mute. */
export function notify(conversation: Conversation, before?: Conversation): void {
  const { id, latest, muted } = conversation;
  const { open, attended, preferences } = useApp.getState();
  const isLatest = latest?.item.type === "message" && latest.item.mentionsMe;
  // Other messages may have come after it in the same sync.
  const isCalled = conversation.mentioned && (isLatest || !before?.mentioned);
  if (!latest || (muted && !isCalled) || (attended && open === id)) return;
  if (preferences.notifications === "off" || permission() !== "granted") return;

  const t = text();
  const body =
    preferences.notifications === "text"
      ? preview(t, conversation)
      : t.newMessages(conversation.unread);
  dismiss(id);
  const notification = new Notification(title(t, conversation), { body, icon: "/icon.svg" });
  notification.onclick = () => {
    focus();
    openChat(id);
  };
  shown.set(id, notification);
}

export function dismiss(chat: string): void {
  shown.get(chat)?.close();
  shown.delete(chat);
}

export function dismissAll(): void {
  for (const chat of shown.keys()) dismiss(chat);
}

export function permission(): NotificationPermission {
  return "Notification" in window ? Notification.permission : "denied";
}
