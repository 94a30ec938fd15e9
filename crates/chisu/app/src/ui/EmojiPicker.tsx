import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { useText } from "../text";

interface Props {
  onPick: (emoji: string) => void;
  /** The button that opens it. */
  children: ReactNode;
}

export function EmojiPicker({ onPick, children }: Props): ReactNode {
  const t = useText();
  const [isOpen, setOpen] = useState(false);
  const pick = (emoji: Aria.Key): void => {
    setOpen(false);
    onPick(String(emoji));
  };
  return (
    <Aria.DialogTrigger isOpen={isOpen} onOpenChange={setOpen}>
      {children}
      <Aria.Popover placement="top" className="popover">
        <Aria.ListBox
          aria-label={t.emoji}
          layout="grid"
          autoFocus="first"
          onAction={pick}
          className="emoji-grid"
        >
          {EMOJI.map((emoji) => (
            <Aria.ListBoxItem key={emoji} id={emoji}>
              {emoji}
            </Aria.ListBoxItem>
          ))}
        </Aria.ListBox>
      </Aria.Popover>
    </Aria.DialogTrigger>
  );
}

const EMOJI = [
  "👍 ❤️ 😂 🎉 🙏 👌 ✅ 👀",
  "😀 😊 😅 😉 😍 🤔 😮 😢",
  "👏 🤝 💪 👋 👎 ❌ ❓ ❗",
  "🔥 💯 🚀 💡 🌹 🎂 ☕ 🧧",
].flatMap((row) => row.split(" "));
