import { ChevronRight, Ellipsis, LogOut, UserPlus } from "lucide-react";
import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { call } from "../api/call";
import type { Change, Group, Member } from "../api/types";
import { matches } from "../chat/mentions";
import { useApp } from "../state/app";
import { queries, useAccount, VAULT } from "../state/queries";
import { useText } from "../text";
import { PersonLine } from "../ui/Avatar";
import { Button, IconButton } from "../ui/Button";
import { confirm, Dialog, openDialog, useClose } from "../ui/Dialog";
import { Field, SearchField, Toggle } from "../ui/fields";
import { Form } from "../ui/Form";
import { Menu } from "../ui/Menu";
import { complain } from "../ui/Toasts";
import { PeoplePicker, useChosen } from "./PeoplePicker";

type Apply = (change: Change) => Promise<void>;

export function GroupDetails({
  chat,
  name,
  group,
}: {
  chat: string;
  name: string;
  group: Group;
}): ReactNode {
  const [t, me] = [useText(), useAccount()?.me.address];
  const isOffline = useApp((app) => app.health.connection !== null);
  const [text, setText] = useState("");
  const isAdmin = group.role === "admin";
  const members = group.members.filter(({ person }) => matches(person, text));

  const apply: Apply = async (change) => {
    await call("changeGroup", { chat, change });
    // A change that is only queued is no news to the vault.
    await queries.invalidateQueries({ queryKey: [VAULT, "group", chat] });
  };
  const leave = (): void =>
    confirm((t) => ({
      title: t.leaveTitle,
      hint: t.leaveHint,
      verb: t.leave,
      action: () => apply({ kind: "leave" }),
    }));
  return (
    <>
      {isOffline && group.pending > 0 && (
        <p role="status" className="callout warning">
          {t.pendingChanges}
        </p>
      )}
      {isAdmin && (
        <div className="settings">
          <Aria.Button
            className="setting"
            onPress={() => openDialog(<Rename name={name} apply={apply} />)}
          >
            {t.rename}
            <ChevronRight aria-hidden />
          </Aria.Button>
          <Toggle
            label={t.adminsOnly}
            isSelected={group.adminsOnly}
            onChange={(on) => void apply({ kind: "adminsOnly", on }).catch(complain)}
          />
        </div>
      )}
      <div className="section-head">
        <h3 className="section">{t.memberCount(group.members.length)}</h3>
        {isAdmin && (
          <Button
            look="quiet"
            onPress={() => openDialog(<AddMembers group={group} apply={apply} />)}
          >
            <UserPlus aria-hidden />
            {t.addMembers}
          </Button>
        )}
      </div>
      {group.members.length > FEW && (
        <SearchField label={t.findMember} value={text} onChange={setText} />
      )}
      <ul aria-label={t.members} className="members">
        {members.slice(0, MOST_SHOWN).map((member) => (
          <MemberLine
            key={member.person.address}
            member={member}
            apply={isAdmin && member.person.address !== me ? apply : undefined}
          />
        ))}
      </ul>
      {members.length > MOST_SHOWN && <p className="hint wrapped">{t.moreFound}</p>}
      {group.role && (
        <div className="settings">
          <Aria.Button className="setting bad" onPress={leave}>
            {t.leave}
            <LogOut aria-hidden />
          </Aria.Button>
        </div>
      )}
    </>
  );
}

function MemberLine({
  member: { person, role },
  apply,
}: {
  member: Member;
  apply?: Apply;
}): ReactNode {
  const t = useText();
  const { address, name } = person;
  return (
    <li className="row compact">
      <PersonLine person={person} />
      {role !== "member" && <span className="chip">{t.roles[role]}</span>}
      {apply && (
        <Aria.MenuTrigger>
          <IconButton icon={Ellipsis} label={t.manage(name)} />
          <Menu
            label={t.manage(name)}
            actions={[
              ...ROLES.filter((other) => other !== role).map((role) => ({
                label: t.makeRole[role],
                run: () => void apply({ kind: "role", person: address, role }).catch(complain),
              })),
              {
                label: t.removeMember,
                isDangerous: true,
                run: () =>
                  confirm((t) => ({
                    title: t.removeTitle(name),
                    hint: t.removeHint,
                    verb: t.removeMember,
                    action: () => apply({ kind: "remove", person: address }),
                  })),
              },
            ]}
          />
        </Aria.MenuTrigger>
      )}
    </li>
  );
}

function Rename({ name, apply }: { name: string; apply: Apply }): ReactNode {
  const [t, close] = [useText(), useClose()];
  return (
    <Dialog title={t.rename}>
      <Form
        submit={t.save}
        action={(field) => apply({ kind: "rename", name: field("name") }).then(close)}
      >
        <Field name="name" label={t.groupName} defaultValue={name} autoFocus />
      </Form>
    </Dialog>
  );
}

function AddMembers({ group, apply }: { group: Group; apply: Apply }): ReactNode {
  const [t, close] = [useText(), useClose()];
  const [chosen, toggle] = useChosen();
  const people = chosen.map(({ address }) => address);
  return (
    <Dialog title={t.addMembers}>
      <Form
        submit={t.add}
        isDisabled={people.length === 0}
        action={() => apply({ kind: "add", people }).then(close)}
      >
        <p>{t.addHint}</p>
        <PeoplePicker
          chosen={chosen}
          exclude={group.members.map(({ person }) => person.address)}
          autoFocus
          onPick={toggle}
        />
      </Form>
    </Dialog>
  );
}

const ROLES = ["admin", "member", "reader"] as const;
const FEW = 10;
const MOST_SHOWN = 50;
