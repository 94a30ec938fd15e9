/** Comparing a safety number, and deciding about a changed key. */

import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { call } from "../api/call";
import type { Conversation } from "../api/types";
import { Digits } from "../gate/KeepCode";
import { useContact, useLookUp } from "../state/queries";
import { useText } from "../text";
import { title } from "../text/describe";
import { Button } from "../ui/Button";
import { Dialog, useClose } from "../ui/Dialog";
import { Form, Problem } from "../ui/Form";
import { complain } from "../ui/Toasts";

export function Safety({ conversation }: { conversation: Conversation }): ReactNode {
  const [t, close, contact] = [useText(), useClose(), useContact(conversation)];
  const [chat, name, number] = [conversation.id, title(t, conversation), contact?.safetyNumber];
  const error = useLookUp(conversation);
  if (!contact || !number) {
    return (
      <Dialog title={t.safetyNumber}>
        <Problem error={error} />
      </Dialog>
    );
  }

  const digits = <Digits label={t.safetyNumber} groups={number.split(" ")} columns={4} />;
  const verify = (): Promise<null> => call("verify", { chat, number });
  const accept = (): Promise<void> => call("acceptKey", { chat, number }).then(close);
  if (contact.keyChanged) {
    const unverified = (
      <Button onPress={() => void accept().catch(complain)}>{t.acceptUnverified}</Button>
    );
    return (
      <Dialog title={t.keyChanged(name)}>
        <Form submit={t.acceptVerified} action={() => verify().then(accept)} others={unverified}>
          <p>{t.keyChangedHint(name)}</p>
          {digits}
        </Form>
      </Dialog>
    );
  }
  return (
    <Dialog title={t.safetyNumber}>
      <Form
        submit={contact.verified ? t.done : t.theyMatch}
        action={contact.verified ? () => Promise.resolve(close()) : verify}
      >
        <p>{t.safetyHint(name)}</p>
        {digits}
        {contact.verified && (
          <p role="status" className="callout">
            <ShieldCheck aria-hidden />
            {t.verified}
          </p>
        )}
      </Form>
    </Dialog>
  );
}
