//! What was written, for whom, and whether each device shows just that.

use std::collections::{BTreeMap, BTreeSet};

use chisu_client::{
    Address, Chat, Client, DeviceId, Effect, Entry, EntryId, Event, Group, Item, Role, Roster,
    Status, Timestamp, Trace,
};
use chisu_core::envelope::Recipient;
use chisu_core::environment::Clock;
use chisu_core::limits::MESSAGE_LIFETIME;

use crate::world::*;

#[derive(Default)]
pub struct Record {
    /// The text of each is `m` and its index.
    pub messages: Vec<Message>,
    /// The people whose removal is done, and whom nobody has since set about adding.
    pub barred: BTreeSet<usize>,
    depositions: BTreeSet<(usize, usize)>,
    pub has_relay_copy: bool,
    /// The revocations that the relay has.
    pub revoked: Vec<DeviceId>,
    /// What was seen to go wrong while the faults lasted.
    breach: Option<String>,
}

pub struct Message {
    id: EntryId,
    device: usize,
    chat: Chat,
    written_at: Timestamp,
    /// The people whom it is for. In a group, the sender's roster each time that it set out.
    audience: BTreeSet<usize>,
    /// Those of them who were in it the last time.
    last_audience: BTreeSet<usize>,
    is_waiting: bool,
    /// How many numbers it has had. A vault that is put back may send it under another.
    numbers: u64,
    /// Order is promised among the messages that a device wrote without being put back.
    life: usize,
}

/// One device's history of each conversation.
type Histories = BTreeMap<Chat, Vec<Entry>>;

impl Record {
    pub fn may_depose(&mut self, by: usize, target: usize) -> bool {
        let may = by != target && !self.depositions.contains(&(target, by));
        self.depositions.extend(may.then_some((by, target)));
        may
    }
}

impl World {
    pub fn note_message(&self, device: usize, chat: Chat, id: EntryId) {
        let (audience, is_waiting) = match &chat {
            Chat::Person(to) => (BTreeSet::from([self.person(device), person_at(to)]), false),
            Chat::Group(_) => (BTreeSet::from([self.person(device)]), true),
        };
        let (last_audience, written_at, mut state) =
            (audience.clone(), self.clock.now(), self.state());
        let life = state.devices[device].times_put_back;
        let message = Message {
            id,
            device,
            chat,
            written_at,
            audience,
            last_audience,
            is_waiting,
            numbers: 1,
            life,
        };
        state.record.messages.push(message);
    }

    /// A device is about to submit. A message that has a tally has just been encrypted.
    pub fn note_departures(&self, device: usize) {
        let is_waiting = |message: &Message| message.device == device && message.is_waiting;
        if !self.state().record.messages.iter().any(is_waiting) {
            return;
        }
        let watcher = self.state().devices[device].watcher.take();
        let client = watcher.unwrap_or_else(|| self.open(device));
        let members = people(&client.group(self.group()).map(|it| it.roster).unwrap_or_default());
        // After a fork or a day without an answer, a sender may know no better.
        let Faults { absences, old_relays, junk, .. } = self.plan.faults;
        let State { record, devices, .. } = &mut *self.state();
        for (number, message) in
            record.messages.iter_mut().enumerate().filter(|(_, it)| is_waiting(it))
        {
            if let Some(tally) = client.entry(message.id).ok().and_then(|entry| entry.tally) {
                // One that was for nobody else was not submitted, and the roster may have grown since.
                let alone = BTreeSet::from([person_at(client.address())]);
                let members = if tally.recipients == 0 { &alone } else { &members };
                message.audience.extend(members);
                (message.last_audience, message.is_waiting) = (members.clone(), false);
                if let Some(&who) = members
                    .intersection(&record.barred)
                    .next()
                    .filter(|_| !(absences || old_relays || junk))
                {
                    record.breach =
                        Some(format!("m{number} went to {}, who had been removed", PEOPLE[who]));
                }
            }
        }
        devices[device].watcher = Some(client);
    }

    pub fn note_trace(&self, device: usize, trace: Trace<'_>) {
        let state = &mut *self.state();
        let is_revoked = |part: &Recipient| state.devices[device].told_of.contains(&part.device);
        if matches!(trace, Trace::Sealed { sealed, .. } if sealed.envelope.recipients.iter().any(is_revoked))
        {
            state.record.breach =
                Some(format!("#{device} encrypted for a device that had been revoked"));
        }
    }

    /// Bars those whom this device has just seen off, unless a queued change may bring them back.
    pub fn note_removals(&self, device: usize) {
        let state = &mut *self.state();
        let (Some(id), Faults { absences: false, old_relays: false, junk: false, .. }) =
            (state.group, self.plan.faults)
        else {
            return;
        };
        let groups =
            state.devices.iter().map(|it| it.client.as_ref().map(|client| client.group(id).ok()));
        let Some(groups) = groups.collect::<Option<Vec<_>>>() else { return };
        // The removal must be this device's own, of this very moment, or it may have been undone since.
        if groups[device].is_some() && groups.iter().flatten().all(|group| group.pending == 0) {
            let latest =
                state.devices[device].client.as_ref().unwrap().page(id, None, 1).unwrap().pop();
            if let Some(Entry {
                item: Item::Event(Event::Roster(Effect::Removed(gone))),
                from,
                sent_at,
                ..
            }) = latest
                && (person_at(&from), sent_at) == (state.devices[device].person, self.clock.now())
                && state.devices.iter().filter(|it| it.person == person_at(&from)).count() == 1
                && state.devices[device].times_put_back == 0
            {
                state.record.barred.extend(gone.iter().map(person_at));
            }
        }
    }

    pub fn note_putting_back(&self, device: usize) {
        let (client, mut state) = (self.open(device), self.state());
        state.devices[device].times_put_back += 1;
        for message in state.record.messages.iter_mut().filter(|message| message.device == device) {
            let entry = client.entry(message.id).ok();
            // A note is delivered at once, so whether it had left cannot be told.
            let is_note = message.chat == Chat::from(client.address());
            if entry.as_ref().is_some_and(|entry| entry.status == Some(Status::Queued) || is_note) {
                message.numbers += 1;
            }
            message.is_waiting = matches!(message.chat, Chat::Group(_))
                && entry.is_some_and(|it| it.tally.is_none());
        }
    }

    pub fn entry_ids(&self, device: usize) -> Vec<EntryId> {
        self.read(device).into_values().flatten().map(|entry| entry.id).collect()
    }

    pub fn judge(&self) -> Result<(), String> {
        let count = self.state().devices.len();
        let histories: Vec<Histories> = (0..count).map(|device| self.read(device)).collect();
        if self.plan.is_logged {
            self.log_histories(&histories);
        }
        self.state().record.breach.clone().map_or(Ok(()), Err)?;
        self.judge_rosters()?;
        (0..count).try_for_each(|device| {
            self.judge_device(device, &histories)
                .map_err(|finding| format!("{} {finding}", self.name(device)))
        })
    }

    fn judge_rosters(&self) -> Result<(), String> {
        let view = |device| {
            self.with(device, |it| it.group(self.group())).filter(|group| group.role.is_some())
        };
        let views: Vec<_> =
            self.living().into_iter().map(|device| (device, view(device))).collect();
        let is_admins =
            |view: &Option<Group>| view.as_ref().is_some_and(|it| it.role == Some(Role::Admin));
        let may_write =
            |view: &Option<Group>| view.as_ref().is_some_and(|it| it.role < Some(Role::Reader));
        let admins_view = views.iter().find(|(_, view)| is_admins(view));
        let Some((first, Some(agreed))) =
            admins_view.or(views.iter().find(|(_, view)| may_write(view)))
        else {
            return Ok(());
        };
        for (device, view) in &views {
            let is_member = people(&agreed.roster).contains(&self.person(*device));
            // Somebody who missed their removal finds out when they write, which a reader cannot.
            if !is_member && !may_write(view) {
                continue;
            }
            if view.as_ref().map(|view| (&view.roster, view.pending))
                != is_member.then_some((&agreed.roster, 0))
            {
                return Err(format!(
                    "{} and {} disagree on the roster",
                    self.name(*first),
                    self.name(*device)
                ));
            }
        }
        Ok(())
    }

    fn judge_device(&self, device: usize, histories: &[Histories]) -> Result<(), String> {
        let (state, now) = (self.state(), self.clock.now());
        let (reader, messages) = (&state.devices[device], &state.record.messages);
        let (mut shown, mut last, mut gaps) =
            (BTreeSet::new(), BTreeMap::new(), BTreeMap::<_, u64>::new());
        let here = |message: &Message| match &message.chat {
            Chat::Person(_) if state.devices[message.device].person != reader.person => {
                Chat::Person(address(state.devices[message.device].person))
            }
            chat => chat.clone(),
        };
        for entry in histories[device].values().flatten() {
            if let Item::Event(Event::Gap(missing)) = entry.item {
                *gaps.entry((entry.conversation.clone(), person_at(&entry.from))).or_default() +=
                    missing;
            }
            let Some(number) = entry.text().map(|text| text[1..].parse::<usize>().unwrap()) else {
                continue;
            };
            let message = &messages[number];
            let author = address(state.devices[message.device].person);
            if !shown.insert(number) {
                return Err(format!("shows m{number} twice"));
            } else if !message.audience.contains(&reader.person) {
                return Err(format!("shows m{number}, which was not for them"));
            } else if (entry.id, &entry.from, &entry.conversation)
                != (message.id, &author, &here(message))
            {
                return Err(format!("shows m{number} as another's, or elsewhere"));
            } else if message.numbers == 1
                && !has_parted_since(message, histories[message.device].get(&message.chat), &author)
                && let Some(later) =
                    last.insert((message.device, message.life, &entry.conversation), number)
                && later > number
            {
                return Err(format!("shows m{number} after m{later}"));
            }
        }
        if reader.is_gone {
            return Ok(());
        }
        // For each sender in each conversation: how many must show as gaps, and how many may.
        let mut bounds = BTreeMap::<_, (u64, u64)>::new();
        for (number, message) in messages.iter().enumerate() {
            let sender = &state.devices[message.device];
            let (least, most) = bounds.entry((here(message), sender.person)).or_default();
            let is_shown = shown.contains(&number);
            let is_queued =
                |entry: &Entry| entry.id == message.id && entry.status == Some(Status::Queued);
            if message.device == device && histories[device].values().flatten().any(is_queued) {
                return Err(format!("has still not sent m{number}"));
            }
            let is_kept = !sender.is_gone
                && is_still_owed(
                    message,
                    histories[message.device].get(&message.chat),
                    [sender.person, reader.person],
                );
            // Without the sender's word, a newcomer cannot tell what was sent before their time.
            *most += message.numbers - u64::from(is_shown);
            if is_shown || !is_kept || !message.last_audience.contains(&reader.person) {
                *most -=
                    u64::from(!is_shown && is_kept && !message.audience.contains(&reader.person));
            } else if now - message.written_at < MESSAGE_LIFETIME {
                return Err(format!("lacks m{number}"));
            } else {
                *least += 1;
            }
        }
        for ((chat, sender), (least, most)) in bounds {
            let found = gaps.get(&(chat.clone(), sender)).copied().unwrap_or(0);
            // Memos between an account's devices have numbers too, and are not counted here.
            if found < least || (found > most && chat != Chat::Person(address(reader.person))) {
                return Err(format!(
                    "shows {found} of {}'s as gaps, and not {least} to {most}",
                    PEOPLE[sender]
                ));
            }
        }
        Ok(())
    }

    fn read(&self, device: usize) -> Histories {
        let read = |client: &mut Client| {
            client
                .chats()?
                .into_iter()
                .map(|chat| Ok((chat.clone(), client.history(chat).collect::<Result<_, _>>()?)))
                .collect()
        };
        self.with(device, read).unwrap()
    }

    fn log_histories(&self, histories: &[Histories]) {
        for (device, histories) in histories.iter().enumerate() {
            let line = |entry: &Entry| match &entry.item {
                Item::Message(message) => message.post.text.clone(),
                Item::Event(event) => format!(
                    "<{} {:.24}>",
                    entry.from.name,
                    event.to_string().replace("@example.org", "")
                ),
            };
            for entries in histories.values() {
                self.log(format_args!(
                    "  {}: {}",
                    self.name(device),
                    entries.iter().map(line).collect::<Vec<_>>().join(" ")
                ));
            }
        }
    }
}

/// Whether the sender has a message that left, and neither person has since lost their place.
fn is_still_owed(
    message: &Message,
    history: Option<&Vec<Entry>>,
    [sender, reader]: [usize; 2],
) -> bool {
    let mut since = history.into_iter().flatten().skip_while(|entry| entry.id != message.id);
    let is_either = |who| [sender, reader].contains(&person_at(who));
    since.next().is_some()
        && since.all(|entry| match &entry.item {
            Item::Event(Event::Roster(Effect::Removed(gone))) => !gone.iter().any(is_either),
            Item::Event(Event::Roster(Effect::Left(who))) => !is_either(who),
            Item::Event(Event::Roster(Effect::Role((who, Role::Reader)))) => {
                person_at(who) != sender
            }
            _ => true,
        })
}

/// Somebody who comes back to a group numbers their messages afresh.
fn has_parted_since(message: &Message, history: Option<&Vec<Entry>>, author: &Address) -> bool {
    let mut since = history.into_iter().flatten().skip_while(|entry| entry.id != message.id);
    since.any(|entry| match &entry.item {
        Item::Event(Event::Roster(Effect::Removed(gone))) => gone.contains(author),
        Item::Event(Event::Roster(Effect::Left(who))) => who == author,
        _ => false,
    })
}

fn people(roster: &Roster) -> BTreeSet<usize> {
    roster.members.iter().map(|member| person_at(&member.address)).collect()
}
