/** A message's file: a picture's preview, or a card that saves it. */

import { useQuery } from "@tanstack/react-query";
import { Download, FileText } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { call, fetchPicture } from "../api/call";
import type { Attachment } from "../api/types";
import { useApp } from "../state/app";
import { useText } from "../text";
import { plain, size } from "../text/format";
import { Button, Progress } from "../ui/Button";
import { Dialog, openDialog } from "../ui/Dialog";
import { complain } from "../ui/Toasts";

interface Props {
  id: string;
  file: Attachment;
}

export function FileView({ id, file }: Props): ReactNode {
  const [t, name] = [useText(), plain(file.name)];
  const percent = useApp((app) => app.progress[id]);
  const isOnline = useApp((app) => !app.health.connection);
  const [isNear, setNear] = useState(false);
  const [isBroken, setBroken] = useState(false);
  const { data: picture, isError } = useQuery({
    queryKey: ["picture", id],
    queryFn: ({ signal }) => oneAtATime(() => fetchPicture(id), signal),
    // One that failed offline is tried again when the relay is back.
    enabled: (query) => isNear && (isOnline || query.state.status !== "error"),
    gcTime: 0,
  });
  const watch = useCallback((frame: HTMLDivElement) => {
    const observer = new IntersectionObserver(
      (seen) => setNear((was) => was || seen.some((it) => it.isIntersecting)),
      { root: frame.closest(".timeline"), rootMargin: "600px" },
    );
    observer.observe(frame);
    return () => observer.disconnect();
  }, []);

  const progress = percent !== undefined && <Progress percent={percent} />;
  if (file.picture && !isError && !isBroken) {
    return (
      <div ref={watch} className="file">
        <button
          type="button"
          className="thumbnail"
          aria-label={t.viewPicture(name)}
          onClick={() => picture && openDialog(<Viewer id={id} name={name} picture={picture} />)}
        >
          {picture && <Picture blob={picture} alt="" onError={() => setBroken(true)} />}
        </button>
        {progress}
      </div>
    );
  }
  return (
    <div className="file">
      <button
        type="button"
        className="file-card"
        aria-label={t.saveFile(name)}
        onClick={() => saveFile(id)}
      >
        <FileText aria-hidden className="file-icon" />
        <span className="lines">
          <bdi className="file-name">{name}</bdi>
          <span className="hint">{size(t, file.size)}</span>
        </span>
        <Download aria-hidden />
      </button>
      {progress}
    </div>
  );
}

export function saveFile(id: string): void {
  call("fetchFile", { id }).then((href) => {
    Object.assign(document.createElement("a"), { href, download: "" }).click();
  }, complain);
}

interface PictureProps {
  blob: Blob;
  alt: string;
  onError?: () => void;
}

/** Its address lasts only as long as it is shown. */
export function Picture({ blob, alt, onError }: PictureProps): ReactNode {
  const load = useCallback(
    (image: HTMLImageElement) => {
      image.src = URL.createObjectURL(blob);
      return () => URL.revokeObjectURL(image.src);
    },
    [blob],
  );
  return <img ref={load} alt={alt} draggable={false} decoding="async" onError={onError} />;
}

function Viewer({ id, name, picture }: { id: string; name: string; picture: Blob }): ReactNode {
  const t = useText();
  return (
    <Dialog title={name} shape="picture">
      <Picture blob={picture} alt={name} />
      <div className="buttons">
        <Button onPress={() => saveFile(id)}>
          <Download aria-hidden />
          {t.save}
        </Button>
      </div>
    </Dialog>
  );
}

/** A browser has six connections to the app, and slow previews must not take them all. */
function oneAtATime(load: () => Promise<Blob>, signal: AbortSignal): Promise<Blob> {
  return navigator.locks.request("picture", { signal }, load);
}
