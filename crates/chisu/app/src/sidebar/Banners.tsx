/** What concerns the whole account: the connection, the backup, and leave to notify. */

import { Bell, CloudOff, TriangleAlert, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { call } from "../api/call";
import { useApp } from "../state/app";
import { permission } from "../state/notifications";
import { useText } from "../text";
import { reason } from "../text/describe";
import { Button, IconButton } from "../ui/Button";
import { complain } from "../ui/Toasts";

export function Banners(): ReactNode {
  const t = useText();
  const backup = useApp((app) => app.health.backup);
  const wantsNotifications = useApp((app) => app.preferences.notifications !== "off");
  const [hasAsked, setAsked] = useState(false);
  return (
    <div className="banners">
      <Connection />
      {backup && (
        <div role="status" className="callout warning">
          <TriangleAlert aria-hidden />
          <span>{t.backupRefused(reason(t, backup))}</span>
          <Button look="quiet" onPress={() => void call("backUp", null).catch(complain)}>
            {t.tryAgain}
          </Button>
        </div>
      )}
      {wantsNotifications && !hasAsked && permission() === "default" && (
        <div className="callout">
          <Bell aria-hidden />
          <span>{t.askToNotify}</span>
          <Button
            look="quiet"
            onPress={() => void Notification.requestPermission().then(() => setAsked(true))}
          >
            {t.turnOn}
          </Button>
          <IconButton icon={X} label={t.notNow} onPress={() => setAsked(true)} />
        </div>
      )}
    </div>
  );
}

export function Connection(): ReactNode {
  const t = useText();
  const failure = useApp((app) => app.health.connection);
  if (!failure) return null;
  const isOffline = failure.code === "offline";
  return (
    <div role="status" className={`callout connection ${isOffline ? "warning" : "bad"}`}>
      {isOffline ? <CloudOff aria-hidden /> : <TriangleAlert aria-hidden />}
      <span>{isOffline ? t.offline : reason(t, failure)}</span>
    </div>
  );
}
