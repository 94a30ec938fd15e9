import { type ReactNode, useEffect, useLayoutEffect, useState } from "react";
import { I18nProvider } from "react-aria-components";
import { Chat } from "./chat/Chat";
import { leave } from "./dialogs/Leaving";
import { Closed, Gate, GateCard } from "./gate/Gate";
import { KeepCode } from "./gate/KeepCode";
import { Sidebar } from "./sidebar/Sidebar";
import { openChat, useApp } from "./state/app";
import { useConversations } from "./state/conversations";
import { useAccount } from "./state/queries";
import { useText } from "./text";
import { Dialogs, isDialogOpen } from "./ui/Dialog";
import { Toasts } from "./ui/Toasts";

export function App(): ReactNode {
  const t = useText();
  const phase = useApp((app) => app.phase);
  const theme = useApp((app) => app.preferences.theme);
  useLayoutEffect(() => {
    document.documentElement.lang = t.locale;
    document.documentElement.dataset.theme = theme ?? "";
  }, [t, theme]);
  return (
    <I18nProvider locale={t.locale}>
      <Title />
      {(phase === "new" || phase === "locked") && <Gate isNew={phase === "new"} />}
      {phase === "open" && <Unlocked />}
      {phase === "closed" ? <Closed /> : <Toasts />}
    </I18nProvider>
  );
}

/** A browser keeps titles in its history, so this one names nobody. */
function Title(): null {
  const t = useText();
  const unread = useConversations(({ listed }) =>
    listed?.reduce((sum, { muted, unread }) => sum + (muted ? 0 : unread), 0),
  );
  useEffect(() => {
    document.title = unread ? `(${unread}) ${t.product}` : t.product;
  }, [t, unread]);
  return null;
}

function Unlocked(): ReactNode {
  const [t, account] = [useText(), useAccount()];
  const open = useApp((app) => app.open);
  // It stays until the relay has the backup, which is after the account stops needing a code.
  const [isKeepingCode, setKeepingCode] = useState(false);
  if (account?.needsCode && !isKeepingCode) setKeepingCode(true);
  useEffect(() => {
    addEventListener("keydown", shortcut, true);
    return () => removeEventListener("keydown", shortcut, true);
  }, []);

  if (!account) return null;
  if (isKeepingCode) {
    return (
      <GateCard title={t.keepCode}>
        <KeepCode onKept={() => setKeepingCode(false)} />
      </GateCard>
    );
  }
  return (
    <div className="shell" data-showing={open ? "chat" : "list"}>
      <Sidebar me={account.me} />
      <Chat chat={open} />
      <Dialogs />
    </div>
  );
}

function shortcut(event: KeyboardEvent): void {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if ((event.ctrlKey || event.metaKey) && event.shiftKey && event.code === "KeyL") {
    leave("lock");
  } else if (event.altKey && step && !isDialogOpen()) {
    const listed = useConversations.getState().listed ?? [];
    const next = listed[listed.findIndex(({ id }) => id === useApp.getState().open) + step];
    if (next) openChat(next.id);
  } else return;
  event.preventDefault();
  event.stopPropagation();
}
