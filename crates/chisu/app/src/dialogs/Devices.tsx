import { Laptop, Plus, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { call } from "../api/call";
import type { Account, Device } from "../api/types";
import { text, useText } from "../text";
import { deviceName, moment } from "../text/format";
import { Button, Spinner } from "../ui/Button";
import { confirm, Dialog, openDialog, useClose } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { Form, Problem } from "../ui/Form";
import { complain, copy, toast } from "../ui/Toasts";

export function Devices({ account: { devices, primary } }: { account: Account }): ReactNode {
  const t = useText();
  return (
    <>
      <ul aria-label={t.devices} className="settings">
        {devices
          .toSorted((one, other) => +one.revoked - +other.revoked)
          .map((device) => (
            <DeviceLine key={device.id} device={device} mayRevoke={primary} />
          ))}
      </ul>
      {primary ? (
        <Button onPress={() => openDialog(<LinkDevice />)}>
          <Plus aria-hidden />
          {t.linkDevice}
        </Button>
      ) : (
        <p className="hint wrapped">{t.onlyPrimary}</p>
      )}
    </>
  );
}

function DeviceLine({ device, mayRevoke }: { device: Device; mayRevoke: boolean }): ReactNode {
  const [t, { id, current, revoked, since }, name] = [useText(), device, deviceName(device.id)];
  const revoke = (): void =>
    confirm((t) => ({
      title: t.revokeTitle(name),
      hint: t.revokeHint,
      verb: t.revoke,
      action: () => call("revokeDevice", id),
    }));
  return (
    <li className="setting">
      <Laptop aria-hidden />
      <span className="lines">
        <span className="name">{t.device(name)}</span>
        <span className="hint">{since === null ? t.unfinished : t.since(moment(t, since))}</span>
      </span>
      {(current || revoked) && <span className="chip">{revoked ? t.revoked : t.thisDevice}</span>}
      {mayRevoke && !current && !revoked && <Button onPress={revoke}>{t.revoke}</Button>}
    </li>
  );
}

function LinkDevice(): ReactNode {
  const t = useText();
  const [link, setLink] = useState<string>();
  return (
    <Dialog title={t.linkDevice}>
      {link ? (
        <Waiting link={link} />
      ) : (
        <Form
          submit={t.proceed}
          action={(field) => call("startLink", field("passphrase")).then(setLink)}
        >
          <p>{t.confirmPassphrase}</p>
          <Field name="passphrase" type="password" label={t.passphrase} autoFocus />
        </Form>
      )}
    </Dialog>
  );
}

/** The link works only while this is on show. */
function Waiting({ link }: { link: string }): ReactNode {
  const [t, close] = [useText(), useClose()];
  const [error, setError] = useState<Error | null>(null);
  useEffect(() => {
    call("finishLink", null).then((device) => {
      close();
      toast(text().linked(deviceName(device)));
    }, setError);
    return () => void call("dropLink", null).catch(complain);
  }, [close]);

  if (error) return <Problem error={error} />;
  return (
    <>
      <p>{t.linkHint}</p>
      <code className="link">{link}</code>
      <p className="callout warning">
        <TriangleAlert aria-hidden />
        <span>{t.linkWarning}</span>
      </p>
      <div className="buttons">
        <span className="waiting">
          <Spinner />
          {t.linkWaiting}
        </span>
        <Button look="primary" autoFocus onPress={() => copy(link)}>
          {t.copy}
        </Button>
      </div>
    </>
  );
}
