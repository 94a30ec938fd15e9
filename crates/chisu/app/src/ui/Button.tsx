import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";
import { useText } from "../text";

interface ButtonProps extends Omit<Aria.ButtonProps, "children" | "className"> {
  look?: "primary" | "plain" | "quiet" | "danger";
  children: ReactNode;
}

/** React Aria's own pending state leaves an announcement that names the button after it has gone. */
export function Button({ look = "plain", isPending, children, ...props }: ButtonProps): ReactNode {
  return (
    <Aria.Button {...props} aria-disabled={isPending} className={`button ${look}`}>
      {isPending && <Spinner />}
      {children}
    </Aria.Button>
  );
}

interface IconButtonProps extends Omit<Aria.ButtonProps, "children" | "className"> {
  icon: LucideIcon;
  label: string;
  className?: string;
}

export function IconButton({
  icon: Icon,
  label,
  className = "",
  ...props
}: IconButtonProps): ReactNode {
  return (
    <Aria.Button {...props} aria-label={label} className={`icon-button ${className}`}>
      <span title={label}>
        <Icon aria-hidden />
      </span>
    </Aria.Button>
  );
}

export function Spinner(): ReactNode {
  return (
    <Aria.ProgressBar isIndeterminate aria-label={useText().working} className="spinner">
      <LoaderCircle aria-hidden />
    </Aria.ProgressBar>
  );
}

export function Progress({ percent }: { percent: number }): ReactNode {
  return (
    <Aria.ProgressBar value={percent} aria-label={useText().transferring} className="progress">
      <div style={{ width: `${percent}%` }} />
    </Aria.ProgressBar>
  );
}
