import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { useText } from "../text";
import { explain } from "../text/describe";
import { Button } from "./Button";
import { Field } from "./fields";

interface FormProps {
  submit: string;
  /** It is given each field's value by name. What it throws is shown in the form. */
  action: (field: (name: string) => string) => Promise<unknown>;
  isDisabled?: boolean;
  isDangerous?: boolean;
  /** Other buttons, before the one that submits. */
  others?: ReactNode;
  children?: ReactNode;
}

export function Form({
  submit,
  action,
  isDisabled,
  isDangerous,
  others,
  children,
}: FormProps): ReactNode {
  const { mutate, error, isPending } = useMutation({
    mutationFn: (data: FormData) => action((name) => (data.get(name) as string | null) ?? ""),
  });
  return (
    <Aria.Form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending && !isDisabled) mutate(new FormData(event.currentTarget));
      }}
    >
      {children}
      <Problem error={error} />
      <div className="buttons">
        {others}
        <Button
          type="submit"
          look={isDangerous ? "danger" : "primary"}
          isPending={isPending}
          isDisabled={isDisabled}
        >
          {submit}
        </Button>
      </div>
    </Aria.Form>
  );
}

export function Problem({ error }: { error: Error | null }): ReactNode {
  const t = useText();
  return (
    error && (
      <p role="alert" className="callout bad">
        {explain(t, error)}
      </p>
    )
  );
}

/** A passphrase typed twice, as the field `passphrase`. */
export function NewPassphrase(): ReactNode {
  const t = useText();
  const [first, setFirst] = useState("");
  return (
    <>
      <Field
        name="passphrase"
        type="password"
        label={t.newPassphrase}
        hint={t.passphraseHint}
        onChange={setFirst}
        check={(value) => (value.length < SHORTEST ? t.passphraseShort(SHORTEST) : null)}
      />
      <Field
        type="password"
        label={t.repeatPassphrase}
        check={(value) => (value === first ? null : t.passphrasesDiffer)}
      />
    </>
  );
}

const SHORTEST = 8;
