import { NotebookPen, Users } from "lucide-react";
import type { ReactNode } from "react";
import { call } from "../api/call";
import { openChat, useApp } from "../state/app";
import { useAccount } from "../state/queries";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { Dialog, openDialog, useClose } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { Form } from "../ui/Form";
import { PeoplePicker, useChosen } from "./PeoplePicker";

export function NewChat({ text }: { text?: string }): ReactNode {
  const [t, close, me] = [useText(), useClose(), useAccount()?.me];
  const start = (chat: string | null): void => {
    close();
    useApp.setState({ search: { text: "", chat: null } });
    openChat(chat);
  };
  const startGroup = (): void => {
    close();
    openDialog(<NewGroup />);
  };
  return (
    <Dialog title={t.newChat}>
      <PeoplePicker text={text} autoFocus onPick={({ address }) => start(address)} />
      <div className="buttons even">
        <Button onPress={startGroup}>
          <Users aria-hidden />
          {t.newGroup}
        </Button>
        <Button onPress={() => start(me?.address ?? null)}>
          <NotebookPen aria-hidden />
          {t.notes}
        </Button>
      </div>
    </Dialog>
  );
}

function NewGroup(): ReactNode {
  const [t, close] = [useText(), useClose()];
  const [chosen, toggle] = useChosen();
  const create = async (name: string): Promise<void> => {
    const chat = await call("createGroup", { name, members: chosen.map(({ address }) => address) });
    close();
    openChat(chat);
  };
  return (
    <Dialog title={t.newGroup}>
      <Form
        submit={t.create}
        isDisabled={chosen.length === 0}
        action={(field) => create(field("name"))}
      >
        <Field name="name" label={t.groupName} autoFocus />
        <PeoplePicker chosen={chosen} onPick={toggle} />
      </Form>
    </Dialog>
  );
}
