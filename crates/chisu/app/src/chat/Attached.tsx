/** The files that wait in the composer. */

import { FileText, X } from "lucide-react";
import type { ReactNode } from "react";
import { attach, type Attached, detach } from "../state/compose";
import { useAccount } from "../state/queries";
import { useText } from "../text";
import { plain, size } from "../text/format";
import { IconButton, Progress } from "../ui/Button";
import { toast } from "../ui/Toasts";
import { Picture } from "./FileView";

export function useAttach(chat: string): (files: File[]) => void {
  const [t, limit] = [useText(), useAccount()?.maxFileBytes ?? Infinity];
  return (files) => {
    const fitting = files.filter((file) => file.size <= limit);
    if (fitting.length < files.length) toast(t.failures.fileTooLarge);
    attach(chat, fitting);
  };
}

export function AttachedFiles({ chat, files }: { chat: string; files: Attached[] }): ReactNode {
  const t = useText();
  return (
    <ul aria-label={t.attached} className="attached">
      {files.map((attached) => {
        const { key, file, percent } = attached;
        return (
          <li key={key}>
            {RASTER.test(file.type) ? (
              <Picture blob={file} alt="" />
            ) : (
              <FileText aria-hidden className="file-icon" />
            )}
            <span className="lines">
              <bdi className="name">{plain(file.name)}</bdi>
              {percent === null ? (
                <span className="hint">{size(t, file.size)}</span>
              ) : (
                <Progress percent={percent} />
              )}
            </span>
            <IconButton
              icon={X}
              label={t.remove(plain(file.name))}
              onPress={() => detach(chat, attached)}
            />
          </li>
        );
      })}
    </ul>
  );
}

const RASTER = /^image\/(png|jpeg|gif|webp)$/;
