/** Inputs. None lets the browser remember its text, or send it away to check the spelling. */

import { Check, ChevronDown, Search, X } from "lucide-react";
import type { ReactNode } from "react";
import * as Aria from "react-aria-components";
import { useText } from "../text";
import { IconButton } from "./Button";

interface FieldProps extends Omit<Aria.TextFieldProps, "validate"> {
  label: string;
  hint?: string;
  placeholder?: string;
  /** What is wrong with a value that is not empty. */
  check?: (value: string) => string | null;
}

export function Field({ label, hint, placeholder, check, ...props }: FieldProps): ReactNode {
  const t = useText();
  const validate = (value: string): string | null =>
    value ? (check?.(value) ?? null) : t.required;
  return (
    <Aria.TextField
      autoComplete="off"
      spellCheck="false"
      validate={validate}
      {...props}
      className="field"
    >
      <Aria.Label>{label}</Aria.Label>
      <Aria.Input placeholder={placeholder} />
      {hint && <Aria.Text slot="description">{hint}</Aria.Text>}
      <Aria.FieldError className="problem" />
    </Aria.TextField>
  );
}

interface SearchProps extends Aria.SearchFieldProps {
  label: string;
}

export function SearchField({ label, ...props }: SearchProps): ReactNode {
  return (
    <Aria.SearchField
      aria-label={label}
      autoComplete="off"
      spellCheck="false"
      {...props}
      className="search-field"
    >
      <Search aria-hidden />
      <Aria.Input placeholder={label} />
      <IconButton icon={X} label={useText().clear} />
    </Aria.SearchField>
  );
}

interface ToggleProps {
  label: string;
  isSelected: boolean;
  isDisabled?: boolean;
  onChange: (on: boolean) => void;
}

export function Toggle({ label, ...props }: ToggleProps): ReactNode {
  return (
    <Aria.SwitchField {...props}>
      <Aria.SwitchButton className="setting">
        {label}
        <span className="switch" />
      </Aria.SwitchButton>
    </Aria.SwitchField>
  );
}

export function Tick({ label, ...props }: ToggleProps): ReactNode {
  return (
    <Aria.CheckboxField {...props}>
      <Aria.CheckboxButton className="tick">
        <TickBox />
        {label}
      </Aria.CheckboxButton>
    </Aria.CheckboxField>
  );
}

export function TickBox(): ReactNode {
  return (
    <span className="tick-box">
      <Check aria-hidden />
    </span>
  );
}

/** What is chosen in a list that takes one choice. */
export function soleKey(keys: Aria.Selection): string | null {
  return keys === "all" ? null : ([...keys][0]?.toString() ?? null);
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: [NoInfer<Value>, string][];
  isDisabled?: boolean;
  onChange: (value: Value) => void;
}

export function Choice<Value>({
  label,
  value,
  options,
  isDisabled,
  onChange,
}: ChoiceProps<Value>): ReactNode {
  const choose = (index: Aria.Key | null): void => {
    const option = options[Number(index)];
    if (option) onChange(option[0]);
  };
  const chosen = options.findIndex(([option]) => option === value);
  return (
    <Aria.Select value={chosen} onChange={choose} isDisabled={isDisabled} className="setting">
      <Aria.Label>{label}</Aria.Label>
      <Aria.Button className="select">
        <Aria.SelectValue>{({ selectedText }) => selectedText}</Aria.SelectValue>
        <ChevronDown aria-hidden />
      </Aria.Button>
      <Aria.Popover placement="bottom end" className="popover">
        <Aria.ListBox className="menu">
          {options.map(([, name], index) => (
            <Aria.ListBoxItem key={name} id={index} textValue={name} className="menu-item option">
              {name}
              <Check aria-hidden />
            </Aria.ListBoxItem>
          ))}
        </Aria.ListBox>
      </Aria.Popover>
    </Aria.Select>
  );
}
