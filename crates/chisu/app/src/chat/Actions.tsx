import { Copy, Download, Ellipsis, Forward, Pencil, Reply, SmilePlus, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { MenuTrigger } from "react-aria-components";
import { call } from "../api/call";
import type { Entry, Message } from "../api/types";
import { ForwardTo } from "../dialogs/ForwardTo";
import { compose } from "../state/compose";
import { useText } from "../text";
import { IconButton } from "../ui/Button";
import { confirm, openDialog } from "../ui/Dialog";
import { EmojiPicker } from "../ui/EmojiPicker";
import { type Action, Menu } from "../ui/Menu";
import { complain, copy } from "../ui/Toasts";
import { saveFile } from "./FileView";

export interface Rights {
  mayPost: boolean;
  mayReact: boolean;
}

interface Props extends Rights {
  entry: Entry;
  message: Message;
  isMenuOpen: boolean;
  setMenuOpen: (isOpen: boolean) => void;
}

export function Actions({
  entry,
  message,
  mayPost,
  mayReact,
  isMenuOpen,
  setMenuOpen,
}: Props): ReactNode {
  const t = useText();
  const [{ id, chat, own }, { text, file }] = [entry, message];
  const reply = (): void => compose(chat, { replyTo: entry, editing: null });
  const recall = (): void =>
    confirm((t) => ({
      title: t.recallTitle,
      hint: t.recallHint,
      verb: t.recall,
      action: () => call("recall", { id }),
    }));
  const actions: (Action | false)[] = [
    mayPost && { label: t.reply, icon: Reply, run: reply },
    text !== "" && { label: t.copy, icon: Copy, run: () => copy(text) },
    file !== null && { label: t.save, icon: Download, run: () => saveFile(id) },
    { label: t.forward, icon: Forward, run: () => openDialog(<ForwardTo message={id} />) },
    own &&
      mayPost && {
        label: t.edit,
        icon: Pencil,
        run: () => compose(chat, { editing: { id, text }, replyTo: null }),
      },
    own && { label: t.recall, icon: Undo2, isDangerous: true, run: recall },
  ];
  return (
    <div role="group" aria-label={t.actions} className="actions">
      {mayReact && (
        <EmojiPicker onPick={(text) => void call("react", { id, text }).catch(complain)}>
          <IconButton icon={SmilePlus} label={t.react} />
        </EmojiPicker>
      )}
      {mayPost && <IconButton icon={Reply} label={t.reply} onPress={reply} />}
      <MenuTrigger isOpen={isMenuOpen} onOpenChange={setMenuOpen}>
        <IconButton icon={Ellipsis} label={t.more} />
        <Menu label={t.actions} actions={actions} />
      </MenuTrigger>
    </div>
  );
}
