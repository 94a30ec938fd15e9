import { Clock, ShieldAlert } from "lucide-react";
import type { ReactNode } from "react";
import { call } from "../api/call";
import type { Contact, Conversation, Group } from "../api/types";
import { Safety } from "../dialogs/Safety";
import { useApp } from "../state/app";
import { useText } from "../text";
import { reason, title } from "../text/describe";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { complain } from "../ui/Toasts";
import { Composer } from "./Composer";

interface Props {
  conversation: Conversation;
  contact?: Contact;
  group?: Group;
}

/** The composer, or why there is none. */
export function Footer({ conversation, contact, group }: Props): ReactNode {
  const t = useText();
  const [chat, name] = [conversation.id, title(t, conversation)];
  const delay = useApp((app) => app.health.delayed.find((delayed) => delayed.chat === chat));
  const isRevoked = useApp((app) => app.health.connection?.code === "revoked");

  if (isRevoked) return <div className="footer closed">{t.failures.revoked}</div>;
  if (contact?.blocked) {
    return (
      <div className="footer closed">
        {t.youBlocked(name)}
        <Button onPress={() => void call("setBlocked", { chat, on: false }).catch(complain)}>
          {t.unblock}
        </Button>
      </div>
    );
  }
  if (contact?.keyChanged) {
    return (
      <div className="footer">
        <div role="alert" className="callout warning roomy">
          <ShieldAlert aria-hidden />
          <span>
            <strong>{t.keyChanged(name)}</strong>
            {t.keyChangedShort}
          </span>
          <Button look="primary" onPress={() => openDialog(<Safety conversation={conversation} />)}>
            {t.review}
          </Button>
        </div>
      </div>
    );
  }
  if (group && !group.mayPost) {
    const why = group.role === "reader" ? t.onlyReading : t.onlyAdmins;
    return <div className="footer closed">{group.role ? why : t.youLeft}</div>;
  }
  return (
    <div className="footer">
      {delay && (
        <div role="status" className="callout warning">
          <Clock aria-hidden />
          <span>{t.waiting(reason(t, delay.why))}</span>
        </div>
      )}
      <Composer conversation={conversation} group={group} />
    </div>
  );
}
