/** Brief news at the edge of the window. */

import { X } from "lucide-react";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";
import { Refused } from "../api/call";
import { text, useText } from "../text";
import { explain } from "../text/describe";
import { IconButton } from "./Button";

const queue = new Aria.UNSTABLE_ToastQueue<string>({ maxVisibleToasts: 1 });

export function toast(message: string, timeout = 5000): void {
  queue.clear();
  queue.add(message, { timeout });
}

/** Says why something failed, unless the window is about to show that it is locked. */
export function complain(error: unknown): void {
  if (!(error instanceof Refused && error.code === "locked")) toast(explain(text(), error), 8000);
}

export function copy(content: string): void {
  navigator.clipboard.writeText(content).then(() => toast(text().copied), complain);
}

export function Toasts(): ReactNode {
  const t = useText();
  return (
    <Aria.UNSTABLE_ToastRegion queue={queue} className="toasts">
      {({ toast }) => (
        <Aria.UNSTABLE_Toast toast={toast} className="toast">
          <Aria.UNSTABLE_ToastContent>
            <Aria.Text slot="title">{toast.content}</Aria.Text>
          </Aria.UNSTABLE_ToastContent>
          <IconButton slot="close" icon={X} label={t.close} />
        </Aria.UNSTABLE_Toast>
      )}
    </Aria.UNSTABLE_ToastRegion>
  );
}
