/** A message's text. It is never markup: only web links and mentions are picked out of it. */

import { type ReactNode, useState } from "react";
import type { Person } from "../api/types";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { mentionPatterns } from "./mentions";

export function RichText({ text, mentions }: { text: string; mentions: Person[] }): ReactNode {
  const t = useText();
  const [isUnfolded, setUnfolded] = useState(false);
  const shown = isUnfolded ? text : text.slice(0, FOLD_LENGTH).split("\n", FOLD_LINES).join("\n");
  const calls = mentionPatterns(mentions.map(({ name }) => name));
  const pattern = new RegExp(`(${[LINK.source, ...calls].join("|")})`, "u");
  const pieces = shown.split(pattern).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (/^[@＠]/.test(piece))
      return (
        <b key={index} className="mention">
          {piece}
        </b>
      );
    return (
      <a key={index} href={piece} dir="ltr" target="_blank" rel="noreferrer">
        {piece}
      </a>
    );
  });
  return (
    <span dir="auto" className="text">
      {pieces}
      {shown !== text && (
        <>
          …{" "}
          <Button look="quiet" onPress={() => setUnfolded(true)}>
            {t.showAll}
          </Button>
        </>
      )}
    </span>
  );
}

/** In ASCII alone and with no `user@` before its host, so that it leads where it seems to. */
const LINK = /https?:\/\/[\w.:-]*\w(?![\w.:-]*@)(?:[/?#](?:[\w.~:/?#@!$&*+,;=%-]*[\w/=#&%-])?)?/;

const FOLD_LENGTH = 3000;
const FOLD_LINES = 40;
