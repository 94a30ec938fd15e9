import { ChevronRight, Power } from "lucide-react";
import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Account, Notifications } from "../api/types";
import { KeepCode } from "../gate/KeepCode";
import { useApp } from "../state/app";
import { permission } from "../state/notifications";
import { useAccount } from "../state/queries";
import { prefer } from "../state/session";
import { useText } from "../text";
import { duration } from "../text/format";
import { Dialog, openDialog, useClose } from "../ui/Dialog";
import { Choice, Field, Toggle } from "../ui/fields";
import { Form, NewPassphrase } from "../ui/Form";
import { complain, toast } from "../ui/Toasts";
import { Devices } from "./Devices";
import { leave } from "./Leaving";

export function Settings(): ReactNode {
  const [t, account] = [useText(), useAccount()];
  return (
    <Dialog title={t.settings}>
      {account && (
        <Aria.Tabs className="tabs">
          <Aria.TabList aria-label={t.settings}>
            <Aria.Tab id="general">{t.general}</Aria.Tab>
            <Aria.Tab id="security">{t.security}</Aria.Tab>
            <Aria.Tab id="devices">{t.devices}</Aria.Tab>
          </Aria.TabList>
          <Aria.TabPanel id="general">
            <General />
          </Aria.TabPanel>
          <Aria.TabPanel id="security">
            <Security account={account} />
          </Aria.TabPanel>
          <Aria.TabPanel id="devices">
            <Devices account={account} />
          </Aria.TabPanel>
        </Aria.Tabs>
      )}
    </Dialog>
  );
}

function General(): ReactNode {
  const t = useText();
  const { language, theme, notifications } = useApp((app) => app.preferences);
  const notify = (notifications: Notifications): void => {
    prefer({ notifications });
    if (notifications !== "off" && permission() === "default")
      void Notification.requestPermission();
  };
  return (
    <>
      <div className="settings">
        <Choice
          label={t.language}
          value={language}
          options={[
            [null, t.automatic],
            ["zh", "简体中文"],
            ["en", "English"],
          ]}
          onChange={(language) => prefer({ language })}
        />
        <Choice
          label={t.theme}
          value={theme}
          options={[
            [null, t.automatic],
            ["light", t.light],
            ["dark", t.dark],
          ]}
          onChange={(theme) => prefer({ theme })}
        />
        <Choice
          label={t.notifications}
          value={notifications}
          options={[
            ["text", t.notifyText],
            ["name", t.notifyName],
            ["off", t.off],
          ]}
          onChange={notify}
        />
      </div>
      {notifications !== "off" && permission() === "denied" && (
        <p className="hint wrapped">{t.notificationsDenied}</p>
      )}
      <div className="settings">
        <Aria.Button className="setting" onPress={() => leave("quit")}>
          {t.quit}
          <Power aria-hidden />
        </Aria.Button>
      </div>
    </>
  );
}

function Security({ account }: { account: Account }): ReactNode {
  const t = useText();
  const idle = useApp((app) => app.preferences.idleSeconds);
  const limits = [...new Set([...IDLE_SECONDS, idle])];
  return (
    <>
      <div className="settings">
        <Choice
          label={t.idleLock}
          value={idle}
          options={limits.map((seconds) => [seconds, seconds ? duration(t, seconds) : t.never])}
          onChange={(idleSeconds) => prefer({ idleSeconds })}
        />
        <Toggle
          label={t.readReceipts}
          isSelected={account.readReceipts}
          onChange={(on) => void call("setReadReceipts", on).catch(complain)}
        />
      </div>
      <div className="settings">
        <Aria.Button className="setting" onPress={() => openDialog(<ChangePassphrase />)}>
          {t.changePassphrase}
          <ChevronRight aria-hidden />
        </Aria.Button>
        {account.primary && (
          <Aria.Button className="setting" onPress={() => openDialog(<NewCode />)}>
            {t.newCode}
            <ChevronRight aria-hidden />
          </Aria.Button>
        )}
      </div>
    </>
  );
}

function ChangePassphrase(): ReactNode {
  const [t, close] = [useText(), useClose()];
  const change = async (field: (name: string) => string): Promise<void> => {
    await call("changePassphrase", { current: field("current"), next: field("passphrase") });
    close();
    toast(t.passphraseChanged);
  };
  return (
    <Dialog title={t.changePassphrase}>
      <Form submit={t.save} action={change}>
        <Field name="current" type="password" label={t.currentPassphrase} autoFocus />
        <NewPassphrase />
      </Form>
    </Dialog>
  );
}

function NewCode(): ReactNode {
  const [t, close] = [useText(), useClose()];
  const [code, setCode] = useState<string>();
  return (
    <Dialog title={code ? t.keepCode : t.newCode}>
      {code ? (
        <KeepCode code={code} onKept={close} />
      ) : (
        <Form
          submit={t.proceed}
          action={(field) => call("newRecoveryCode", field("passphrase")).then(setCode)}
        >
          <p>
            {t.newCodeHint} {t.confirmPassphrase}
          </p>
          <Field name="passphrase" type="password" label={t.passphrase} autoFocus />
        </Form>
      )}
    </Dialog>
  );
}

const IDLE_SECONDS = [60, 5 * 60, 30 * 60, 2 * 3600, 8 * 3600, 0];
