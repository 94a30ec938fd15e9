/** Locking and quitting, which ask first if they would drop something. */

import { type ReactNode, useEffect } from "react";
import { isAtRisk, saveDrafts, useIsAtRisk } from "../state/compose";
import { depart, type Exit } from "../state/session";
import { Confirm, openDialog } from "../ui/Dialog";

export function leave(how: Exit): void {
  void saveDrafts().then(() => (isAtRisk() ? openDialog(<Leaving how={how} />) : depart(how)));
}

/** It goes ahead by itself once the files are sent, for whoever has already walked away. */
function Leaving({ how }: { how: Exit }): ReactNode {
  const mustAsk = useIsAtRisk();
  useEffect(() => {
    if (!mustAsk) void depart(how);
  }, [how, mustAsk]);
  return (
    <Confirm
      question={(t) => ({
        title: t.unsentTitle,
        hint: t.unsentHint,
        verb: t.anyway[how],
        action: () => depart(how),
      })}
    />
  );
}
