import { Lock, Settings as Cog, SquarePen, X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { flushSync } from "react-dom";
import type { Person } from "../api/types";
import { leave } from "../dialogs/Leaving";
import { NewChat } from "../dialogs/NewChat";
import { Settings } from "../dialogs/Settings";
import { isNarrow, openChat, useApp } from "../state/app";
import { useConversation } from "../state/conversations";
import { useText } from "../text";
import { title } from "../text/describe";
import { PersonLine } from "../ui/Avatar";
import { IconButton } from "../ui/Button";
import { isDialogOpen, openDialog } from "../ui/Dialog";
import { SearchField } from "../ui/fields";
import { Banners } from "./Banners";
import { ConversationList } from "./ConversationList";
import { SearchResults } from "./SearchResults";

export function Sidebar({ me }: { me: Person }): ReactNode {
  const t = useText();
  const { text, chat } = useApp((app) => app.search);
  const scope = useConversation(chat);

  useEffect(() => {
    const shortcut = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || event.code !== "KeyK" || isDialogOpen()) return;
      event.preventDefault();
      startSearch(null);
    };
    addEventListener("keydown", shortcut, true);
    return () => removeEventListener("keydown", shortcut, true);
  }, []);

  return (
    <nav className="sidebar" aria-label={t.conversations}>
      <div className="bar">
        <img src="/icon.svg" alt="" width={28} height={28} />
        <h1>{t.product}</h1>
        <IconButton icon={SquarePen} label={t.newChat} onPress={() => openDialog(<NewChat />)} />
      </div>
      <div className="sidebar-search">
        <SearchField
          id={SEARCH}
          label={t.search}
          value={text}
          onChange={(text) => useApp.setState({ search: { text, chat } })}
          onClear={() => useApp.setState({ search: { text: "", chat: null } })}
        />
        {scope && (
          <span className="chip">
            <span>{t.searchIn(title(t, scope))}</span>
            <IconButton icon={X} label={t.searchEverywhere} onPress={() => startSearch(null)} />
          </span>
        )}
      </div>
      <Banners />
      {text.trim() ? <SearchResults text={text.trim()} chat={chat} /> : <ConversationList />}
      <div className="sidebar-foot">
        <PersonLine person={me} />
        <IconButton icon={Lock} label={t.lock} onPress={() => leave("lock")} />
        <IconButton icon={Cog} label={t.settings} onPress={() => openDialog(<Settings />)} />
      </div>
    </nav>
  );
}

/** Puts the caret in the search field, for one conversation or all. */
export function startSearch(chat: string | null): void {
  flushSync(() => {
    if (isNarrow()) openChat(null);
    useApp.setState(({ search }) => ({ search: { ...search, chat } }));
  });
  document.querySelector<HTMLInputElement>(`#${SEARCH}`)?.select();
}

const SEARCH = "search";
