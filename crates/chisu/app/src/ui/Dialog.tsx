/** Dialogs, which stack: each is opened with a call, and closes itself. */

import { X } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import * as Aria from "react-aria-components";
import { create } from "zustand";
import { type Text, useText } from "../text";
import { Button, IconButton } from "./Button";
import { Form } from "./Form";

interface Opened {
  key: string;
  content: ReactNode;
  close: () => void;
}

const useDialogs = create<{ stack: Opened[] }>(() => ({ stack: [] }));
const Close = createContext((): void => undefined);

export function openDialog(content: ReactNode): void {
  const key = crypto.randomUUID();
  const close = (): void => {
    useDialogs.setState(({ stack }) => ({ stack: stack.filter((other) => other.key !== key) }));
  };
  useDialogs.setState(({ stack }) => ({ stack: [...stack, { key, content, close }] }));
}

export function isDialogOpen(): boolean {
  return useDialogs.getState().stack.length > 0;
}

export function useClose(): () => void {
  return use(Close);
}

export function Dialogs(): ReactNode {
  return useDialogs(({ stack }) => stack).map(({ key, content, close }) => (
    <Close key={key} value={close}>
      {content}
    </Close>
  ));
}

interface DialogProps {
  title: string;
  shape?: "box" | "sheet" | "picture";
  role?: "dialog" | "alertdialog";
  children: ReactNode;
}

export function Dialog({ title, shape = "box", role, children }: DialogProps): ReactNode {
  const [t, close] = [useText(), useClose()];
  return (
    <Aria.ModalOverlay isOpen isDismissable onOpenChange={close} className={`overlay for-${shape}`}>
      <Aria.Modal className={`modal ${shape}`}>
        <Aria.Dialog role={role} className="dialog">
          <div className="dialog-head">
            <Aria.Heading slot="title">{title}</Aria.Heading>
            <IconButton icon={X} label={t.close} onPress={close} />
          </div>
          <div className="dialog-body">{children}</div>
        </Aria.Dialog>
      </Aria.Modal>
    </Aria.ModalOverlay>
  );
}

interface Question {
  title: string;
  hint: string;
  verb: string;
  action: () => Promise<unknown>;
}

/** Asks before something that cannot simply be undone. */
export function confirm(question: (t: Text) => Question): void {
  openDialog(<Confirm question={question} />);
}

export function Confirm({ question }: { question: (t: Text) => Question }): ReactNode {
  const [t, close] = [useText(), useClose()];
  const { title, hint, verb, action } = question(t);
  const cancel = (
    <Button autoFocus onPress={close}>
      {t.cancel}
    </Button>
  );
  return (
    <Dialog title={title} role="alertdialog">
      <Form submit={verb} isDangerous action={() => action().then(close)} others={cancel}>
        <p>{hint}</p>
      </Form>
    </Dialog>
  );
}
