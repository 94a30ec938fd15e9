/** Getting an account onto this device: by invitation, from another device, or from its backup. */

import { ChevronRight, History, Laptop, MailOpen } from "lucide-react";
import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { call, Refused } from "../api/call";
import { enter } from "../state/session";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { Field } from "../ui/fields";
import { Form, NewPassphrase } from "../ui/Form";
import { GateCard } from "./Gate";

const WAYS = [
  ["join", MailOpen],
  ["link", Laptop],
  ["restore", History],
] as const;

interface Props {
  /** The home has a device, which is to be set aside. */
  afresh: boolean;
  onBack?: () => void;
}

export function Join({ afresh, onBack }: Props): ReactNode {
  const t = useText();
  const [way, setWay] = useState<(typeof WAYS)[number][0] | null>(null);

  if (!way) {
    return (
      <GateCard
        key="ways"
        title={afresh ? t.afresh : t.welcome}
        hint={afresh ? t.afreshHint : t.tagline}
      >
        <div className="ways">
          {WAYS.map(([way, Icon], index) => (
            <Aria.Button
              key={way}
              autoFocus={index === 0}
              className="way"
              onPress={() => setWay(way)}
            >
              <Icon aria-hidden />
              <span>
                <strong>{t.ways[way].title}</strong>
                <span className="hint">{t.ways[way].hint}</span>
              </span>
              <ChevronRight aria-hidden />
            </Aria.Button>
          ))}
        </div>
        {onBack && (
          <Button look="quiet" onPress={onBack}>
            {t.back}
          </Button>
        )}
      </GateCard>
    );
  }

  const join = async (field: (name: string) => string): Promise<void> => {
    const code = way === "restore" ? field("code") : null;
    try {
      enter(
        await call("join", { link: field("link"), passphrase: field("passphrase"), code, afresh }),
      );
    } catch (error) {
      if (error instanceof Refused && error.code === "needsRecoveryCode") setWay("restore");
      throw error;
    }
  };
  const { title, hint, link, submit } = t.ways[way];
  return (
    <GateCard title={title} hint={hint}>
      <Form submit={submit} action={join}>
        <Field name="link" label={link} placeholder="chisu://join/…" autoFocus />
        {way === "restore" && <Field name="code" label={t.recoveryCode} />}
        <NewPassphrase />
      </Form>
      <Button look="quiet" onPress={() => setWay(null)}>
        {t.back}
      </Button>
    </GateCard>
  );
}
