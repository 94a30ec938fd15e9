import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useId, useState } from "react";
import { call } from "../api/call";
import { queries, VAULT } from "../state/queries";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { Tick } from "../ui/fields";
import { Form, Problem } from "../ui/Form";
import { copy } from "../ui/Toasts";

interface Props {
  /** Without one, it asks for the account's first. */
  code?: string;
  onKept: () => void;
}

/** Shows a recovery code, which counts once its owner says that it is written down. */
export function KeepCode({ code: given, onKept }: Props): ReactNode {
  const t = useText();
  const [isKept, setKept] = useState(false);
  const { data: code, error } = useQuery({
    queryKey: ["code", useId()],
    queryFn: () => given ?? call("newRecoveryCode", ""),
    gcTime: 0,
  });
  if (!code) return <Problem error={error} />;

  const keep = async (): Promise<void> => {
    await call("keepRecoveryCode", code);
    await queries.invalidateQueries({ queryKey: [VAULT] });
    onKept();
  };
  return (
    <Form
      submit={t.proceed}
      action={keep}
      isDisabled={!isKept}
      others={<Button onPress={() => copy(code)}>{t.copy}</Button>}
    >
      <p>{t.keepCodeHint}</p>
      <Digits label={t.recoveryCode} groups={code.split("-")} columns={3} />
      <Tick label={t.codeKept} isSelected={isKept} onChange={setKept} />
    </Form>
  );
}

interface DigitsProps {
  label: string;
  groups: string[];
  columns: 3 | 4;
}

export function Digits({ label, groups, columns }: DigitsProps): ReactNode {
  return (
    <div role="group" aria-label={label} className={`digits by-${columns}`}>
      {groups.map((group, index) => (
        <span key={index}>{group} </span>
      ))}
    </div>
  );
}
