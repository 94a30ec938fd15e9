import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Conversation } from "../api/types";
import { useConversations } from "../state/conversations";
import { useText } from "../text";
import { isCalled, title } from "../text/describe";
import { ChatAvatar, PersonLine } from "../ui/Avatar";
import { Dialog, useClose } from "../ui/Dialog";
import { SearchField, soleKey, TickBox } from "../ui/fields";
import { Form } from "../ui/Form";
import { toast } from "../ui/Toasts";

export function ForwardTo({ message }: { message: string }): ReactNode {
  const [t, close] = [useText(), useClose()];
  // The order is that of the moment of opening, so that no row moves under the pointer.
  const [listed] = useState(useConversations.getState().listed ?? []);
  const [text, setText] = useState("");
  const [target, setTarget] = useState<Conversation>();
  const shown = listed.filter((it) => isCalled(t, it, text));

  const forward = async (): Promise<void> => {
    if (!target) return;
    await call("forward", { id: message, to: target.id });
    close();
    toast(t.forwardedTo(title(t, target)));
  };
  return (
    <Dialog title={t.forwardTo}>
      <Form submit={t.forward} isDisabled={!target} action={forward}>
        <div className="picker">
          <Aria.Autocomplete inputValue={text} onInputChange={setText}>
            <SearchField label={t.search} autoFocus />
            <Aria.ListBox
              aria-label={t.conversations}
              className="picker-list"
              selectionMode="single"
              escapeKeyBehavior="none"
              selectedKeys={target ? [target.id] : []}
              onSelectionChange={(keys) => setTarget(listed.find(({ id }) => id === soleKey(keys)))}
              renderEmptyState={() => <p className="empty">{t.nothingFound}</p>}
            >
              {shown.slice(0, MOST_SHOWN).map((it) => (
                <Aria.ListBoxItem
                  key={it.id}
                  id={it.id}
                  textValue={title(t, it)}
                  className="row compact"
                >
                  {it.peer.kind === "person" ? (
                    <PersonLine person={it.peer} />
                  ) : (
                    <>
                      <ChatAvatar conversation={it} />
                      <span className="lines">
                        <bdi className="name">{title(t, it)}</bdi>
                      </span>
                    </>
                  )}
                  <TickBox />
                </Aria.ListBoxItem>
              ))}
            </Aria.ListBox>
          </Aria.Autocomplete>
        </div>
      </Form>
    </Dialog>
  );
}

const MOST_SHOWN = 100;
