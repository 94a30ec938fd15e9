// Written by `scripts/test-app --update` from the types in crates/chisu/src/app.

export type Api = {
  join: { request: Join; reply: string };
  unlock: { request: Secret; reply: string };
  setLanguage: { request: Language; reply: null };
  touch: { request: null; reply: null };
  lock: { request: null; reply: null };
  quit: { request: null; reply: null };
  account: { request: null; reply: Account };
  setPreferences: { request: Preferences; reply: null };
  setReadReceipts: { request: boolean; reply: null };
  changePassphrase: { request: NewPassphrase; reply: null };
  newRecoveryCode: { request: Secret; reply: string };
  keepRecoveryCode: { request: Secret; reply: null };
  backUp: { request: null; reply: null };
  startLink: { request: Secret; reply: string };
  finishLink: { request: null; reply: string };
  dropLink: { request: null; reply: null };
  revokeDevice: { request: string; reply: null };
  conversations: { request: Array<string> | null; reply: Array<Conversation> };
  history: { request: Stretch; reply: History };
  search: { request: Search; reply: Results };
  setPinned: { request: Switch; reply: null };
  setMuted: { request: Switch; reply: null };
  setDraft: { request: Draft; reply: null };
  setTimer: { request: Timer; reply: null };
  markRead: { request: OneChat; reply: null };
  send: { request: Post; reply: null };
  edit: { request: Wording; reply: null };
  recall: { request: OneMessage; reply: null };
  react: { request: Wording; reply: null };
  forward: { request: Forward; reply: null };
  resend: { request: OneMessage; reply: null };
  fetchFile: { request: OneMessage; reply: string };
  findPeople: { request: string; reply: Found };
  contacts: { request: null; reply: Array<Person> };
  contact: { request: OneChat; reply: Contact };
  lookUp: { request: OneChat; reply: null };
  verify: { request: Shown; reply: null };
  acceptKey: { request: Shown; reply: null };
  setBlocked: { request: Switch; reply: null };
  group: { request: OneChat; reply: Group };
  createGroup: { request: NewGroup; reply: string };
  changeGroup: { request: GroupChange; reply: null };
};

export type Account = { me: Person, primary: boolean, 
/**
 * It is the primary, and has no backup yet.
 */
needsCode: boolean, readReceipts: boolean, devices: Array<Device>, maxTextBytes: number, maxFileBytes: number, };

export type Attachment = { name: string, size: number, 
/**
 * A preview is worth asking for.
 */
picture: boolean, };

export type Cause = "locked" | "wrongPassphrase" | "joinUnfinished" | "alreadyJoined" | "badLink" | "linkUsed" | "linkExpired" | "linkTimedOut" | "needsRecoveryCode" | "notARestore" | "badRecoveryCode" | "wrongRecoveryCode" | "codeReplaced" | "offline" | "impostor" | "revoked" | "suspended" | "busy" | "notAPartner" | "notAllPartners" | "partnerAway" | "notPrimary" | "tooManyDevices" | "noSuchPerson" | "notJoined" | "noSuchMessage" | "keyChanged" | "oldKey" | "numberChanged" | "blocked" | "notAllowed" | "rejoining" | "groupNameTaken" | "badGroupName" | "tooManyMembers" | "textTooLong" | "fileTooLarge" | "fileGone" | "unreadableFile" | "notAPicture" | "quota" | "mailboxFull" | "expired" | "deviceLost" | "diskFull" | "other";

export type Centre = { "at": "end" } | { "at": "unread" } | { "at": "entry", id: string, };

export type Change = { "kind": "add", people: Array<string>, } | { "kind": "remove", person: string, } | { "kind": "role", person: string, role: Role, } | { "kind": "rename", name: string, } | { "kind": "adminsOnly", on: boolean, } | { "kind": "leave" };

export type Contact = { 
/**
 * None until their key has been fetched, and for oneself.
 */
safetyNumber: string | null, verified: boolean, keyChanged: boolean, blocked: boolean, timer: number, };

export type Content = { "type": "message" } & Message | { "type": "notice", notice: Notice, };

export type Conversation = { id: string, peer: Peer, latest: Entry | null, 
/**
 * Higher for a later one.
 */
recency: number, 
/**
 * It has begun, or is pinned, or has a draft.
 */
listed: boolean, unread: number, mentioned: boolean, pinned: boolean, muted: boolean, draft: string, };

export type Delayed = { chat: string, why: Failure, };

export type Delivery = { status: "queued" | "sent" | "delivered" | "read" | "failed", failure: Failure | null, 
/**
 * In a group.
 */
tally: Tally | null, };

export type Device = { id: string, current: boolean, revoked: boolean, since: number | null, };

export type Draft = { chat: string, text: string, };

export type Entry = { id: string, chat: string, from: Person, at: number, 
/**
 * This account wrote or caused it.
 */
own: boolean, item: Content, };

export type Event = { "type": "hello", proof: string, phase: Phase, preferences: Preferences, health: Health, } | { "type": "changed", chats: Array<string> | null, } | { "type": "shelved", chat: string, } | { "type": "health" } & Health | { "type": "progress", id: string, percent: number | null, } | { "type": "locked" };

export type Failure = { code: Cause, 
/**
 * In English.
 */
detail: string, };

export type Forward = { id: string, to: string, };

export type Found = { people: Array<Person>, 
/**
 * A longer text would find others.
 */
more: boolean, };

export type Group = { 
/**
 * None after leaving, or being removed.
 */
role: Role | null, members: Array<Member>, adminsOnly: boolean, timer: number, 
/**
 * This account may send messages, and not only react.
 */
mayPost: boolean, 
/**
 * How many changes wait for the relay.
 */
pending: number, };

export type GroupChange = { chat: string, change: Change, };

/**
 * What is keeping messages from going.
 */
export type Health = { connection: Failure | null, delayed: Array<Delayed>, 
/**
 * Why the relay last refused the backup.
 */
backup: Failure | null, };

export type History = { entries: Array<Entry>, centre: string | null, moreBefore: boolean, moreAfter: boolean, };

export type Join = { link: Secret, passphrase: Secret, 
/**
 * For an invitation that restores an account.
 */
code: Secret | null, 
/**
 * Sets aside the device that is in the home, whose passphrase is lost or which is revoked.
 */
afresh: boolean, };

export type Language = "en" | "zh";

export type Member = { person: Person, role: Role, };

export type Message = { text: string, file: Attachment | null, replyTo: Quote | null, mentions: Array<Person>, mentionsMe: boolean, reactions: Array<Reaction>, forwarded: boolean, edited: boolean, disappearsAt: number | null, 
/**
 * On one's own.
 */
delivery: Delivery | null, };

export type NewGroup = { name: string, members: Array<string>, };

export type NewPassphrase = { current: Secret, next: Secret, };

export type Notice = { "kind": "recalled" } | { "kind": "founded", people: Array<Person>, count: number, } | { "kind": "added", people: Array<Person>, count: number, } | { "kind": "removed", people: Array<Person>, count: number, } | { "kind": "left" } | { "kind": "role", person: Person, role: Role, } | { "kind": "succeeded", person: Person, } | { "kind": "renamed", name: string, } | { "kind": "adminsOnly", on: boolean, } | { "kind": "timer", seconds: number, } | { "kind": "gap", count: number, } | { "kind": "notDelivered", count: number, why: Failure, } | { "kind": "notChanged", why: Failure, } | { "kind": "keyChanged" } | { "kind": "keyAccepted" } | { "kind": "repaired" } | { "kind": "deviceLinked", device: string, } | { "kind": "deviceRevoked", device: string, } | { "kind": "oldVault" } | { "kind": "restored" } | { "kind": "historyLost" } | { "kind": "other", text: string, };

/**
 * What a desktop notification tells.
 */
export type Notifications = "off" | "name" | "text";

export type OneChat = { chat: string, };

export type OneMessage = { id: string, };

export type Peer = { "kind": "person" } & Person | { "kind": "group", name: string, } | { "kind": "notes" };

export type Person = { address: string, 
/**
 * From the directory, or else the start of the address.
 */
name: string, department: string, 
/**
 * Their domain, if it is another, whose admin may have given them any name.
 */
partner: string | null, };

/**
 * What this window may do.
 */
export type Phase = "new" | "locked" | "open";

export type Post = { chat: string, text: string, 
/**
 * A handle from `stage`.
 */
file: string | null, replyTo: string | null, mentions: Array<string>, };

export type Preferences = { 
/**
 * With none, the browser's.
 */
language: Language | null, 
/**
 * With none, the system's.
 */
theme: Theme | null, notifications: Notifications, 
/**
 * How long nobody must touch a window before the app locks. With 0 it never does.
 */
idleSeconds: number, };

export type Quote = { id: string, 
/**
 * None if the message is gone, or was never here.
 */
from: Person | null, text: string, };

export type Reaction = { from: Person, text: string, };

export type Results = { entries: Array<Entry>, more: boolean, };

export type Role = "admin" | "member" | "reader";

export type Search = { text: string, chat: string | null, 
/**
 * The last result of the page before.
 */
before: string | null, };

/**
 * A passphrase, a link or a code. This copy of it is wiped.
 */
export type Secret = string;

/**
 * A decision about the key whose number the window showed, and no other.
 */
export type Shown = { chat: string, number: string, };

export type Stretch = { chat: string, centre: Centre, 
/**
 * How many entries on each side of the centre.
 */
reach: number, };

export type Switch = { chat: string, on: boolean, };

export type Tally = { recipients: number, delivered: number, read: number, };

export type Theme = "light" | "dark";

export type Timer = { chat: string, seconds: number, };

export type Wording = { id: string, text: string, };
