/** What a window shows before it is unlocked, and after the app has ended. */

import { Languages, Power } from "lucide-react";
import { type ReactNode, useState } from "react";
import { call, Refused } from "../api/call";
import { enter, prefer } from "../state/session";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { Field } from "../ui/fields";
import { Form } from "../ui/Form";
import { complain } from "../ui/Toasts";
import { Join } from "./Join";

export function Gate({ isNew }: { isNew: boolean }): ReactNode {
  const t = useText();
  const [step, setStep] = useState<"unlock" | "join" | "afresh">(isNew ? "join" : "unlock");
  if (step !== "unlock") {
    return <Join afresh={step === "afresh"} onBack={isNew ? undefined : () => setStep("unlock")} />;
  }
  const unlock = async (passphrase: string): Promise<void> => {
    try {
      enter(await call("unlock", passphrase));
    } catch (error) {
      if (!(error instanceof Refused && error.code === "joinUnfinished")) throw error;
      complain(error);
      setStep("join");
    }
  };
  return (
    <GateCard title={t.locked}>
      <Form submit={t.unlock} action={(field) => unlock(field("passphrase"))}>
        <Field name="passphrase" type="password" label={t.passphrase} autoFocus />
      </Form>
      <Button look="quiet" onPress={() => setStep("afresh")}>
        {t.forgot}
      </Button>
    </GateCard>
  );
}

export function Closed(): ReactNode {
  const t = useText();
  // Nothing is left to serve the logo.
  return <GateCard title={t.closed} hint={t.closedHint} icon={<Power aria-hidden />} />;
}

interface CardProps {
  title: string;
  hint?: string;
  icon?: ReactNode;
  children?: ReactNode;
}

export function GateCard({ title, hint, icon, children }: CardProps): ReactNode {
  const t = useText();
  return (
    <main className="gate">
      <div className="gate-card">
        {icon ?? <img src="/icon.svg" alt="" width={56} height={56} />}
        <h1>{title}</h1>
        {hint && <p className="lead">{hint}</p>}
        {children}
      </div>
      <Button
        look="quiet"
        onPress={() => prefer({ language: t.locale.startsWith("zh") ? "en" : "zh" })}
      >
        <Languages aria-hidden />
        {t.otherLanguage}
      </Button>
    </main>
  );
}
