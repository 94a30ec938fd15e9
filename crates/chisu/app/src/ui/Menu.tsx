import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";

export interface Action {
  label: string;
  icon?: LucideIcon;
  isDangerous?: boolean;
  run: () => void;
}

interface MenuProps extends Omit<Aria.PopoverProps, "children"> {
  label: string;
  actions: (Action | false)[];
}

/** It goes in a `MenuTrigger`, or is given `isOpen` and a `triggerRef`. */
export function Menu({ label, actions, ...props }: MenuProps): ReactNode {
  const close = props.onOpenChange && {
    onClose: () => props.onOpenChange?.(false),
    autoFocus: true,
  };
  return (
    <Aria.Popover placement="bottom end" aria-label={label} {...props} className="popover">
      <Aria.Menu aria-label={label} {...close} className="menu">
        {actions
          .filter((action) => action !== false)
          .map(({ label, icon: Icon, isDangerous, run }) => (
            <Aria.MenuItem
              key={label}
              textValue={label}
              onAction={run}
              className={`menu-item ${isDangerous ? "bad" : ""}`}
            >
              {Icon && <Icon aria-hidden />}
              {label}
            </Aria.MenuItem>
          ))}
      </Aria.Menu>
    </Aria.Popover>
  );
}
