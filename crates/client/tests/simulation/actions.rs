//! What people do, and what is done to them, one step at a time.

use std::time::Duration;

use chisu_client::{Chat, Client, RecoveryCode, Role};

use crate::folders::copy_folder;
use crate::world::*;

impl World {
    /// Four people. Alice has a second device, and has begun a group with Bob and Carol.
    pub fn set_up(&self) {
        for (person, name) in PEOPLE.iter().enumerate() {
            let invitation = self.network.relay().invite(&name.parse().unwrap(), DAY).unwrap();
            self.add_device(person, true, |home, options| {
                Client::join(home, &invitation, PASSPHRASE, options)
            });
        }
        let code = RecoveryCode::random(&mut self.environment.random.clone());
        self.with(BOB, |bob| bob.set_recovery_code(&code).and_then(|()| bob.back_up())).unwrap();
        self.link(ALICE);
        let group = self.with(ALICE, |alice| {
            let group = alice.create_group("ops", &[address(BOB), address(CAROL)])?;
            alice.set_role(group, &address(BOB), Role::Admin).map(|()| group)
        });
        let mut state = self.state();
        (state.group, state.code) = (group, Some(code));
    }

    pub fn act(&self) {
        self.clock.advance(Duration::from_secs(1 + self.pick(20) as u64));
        let (choice, faults) = (self.pick(100), self.plan.faults);
        let device = match choice {
            0..24 => self.device_that_is(Role::Member),
            32..48 => self.device_that_is(Role::Admin),
            _ => self.any_device(),
        };
        match choice {
            0..24 => self.write_in_group(device),
            24..32 => self.write(device, Chat::Person(address(self.pick(PEOPLE.len())))),
            32..48 => self.change_group(device),
            48..50 => self.link(self.person(device)),
            50..52 => return self.revoke(device),
            52 => return self.restore_bob(),
            53..55 => drop(self.with(device, |client| client.mark_read(self.group()))),
            55..59 if faults.partitions => {
                self.log(format_args!("{} is cut off, or back", self.name(device)));
                self.state().devices[device].is_cut_off ^= true;
            }
            59..62 if faults.absences => return self.pass_time(device),
            62..68 if faults.old_vaults => self.copy_vault(device),
            68..73 if faults.old_relays => {
                let back = self.state().record.has_relay_copy && self.pick(3) > 0;
                self.log(format_args!("the relay is {}", if back { "put back" } else { "copied" }));
                self.network.copy(back);
                if back {
                    self.state().record.revoked.clear();
                }
                self.state().record.has_relay_copy = true;
            }
            73..77 if faults.bad_calls => self.network.deliver_a_straggler(),
            _ => return self.sync(device),
        }
        if self.pick(3) > 0 {
            self.sync(device);
        }
    }

    /// One that has been revoked goes on trying, as its thief would.
    pub fn any_device(&self) -> usize {
        let count = self.state().devices.len();
        self.pick(count)
    }

    /// Most often, one that believes itself to have at least this role.
    fn device_that_is(&self, role: Role) -> usize {
        let fits = |&device: &usize| {
            let group = self.with(device, |client| client.group(self.group()));
            group.and_then(|group| group.role).is_some_and(|own| own <= role)
        };
        (0..4).map(|_| self.any_device()).find(fits).unwrap_or_else(|| self.any_device())
    }

    pub fn group(&self) -> chisu_client::ConversationId {
        self.state().group.unwrap()
    }

    pub fn write_in_group(&self, device: usize) {
        self.write(device, self.group().into());
    }

    fn write(&self, device: usize, chat: Chat) {
        let text = format!("m{}", self.state().record.messages.len());
        if let Some(id) = self.with(device, |client| client.queue(&chat, &text)) {
            self.log(format_args!("{} writes {text} in {chat:?}", self.name(device)));
            self.note_message(device, chat, id);
        }
    }

    fn change_group(&self, device: usize) {
        let (group, by, target) = (self.group(), self.person(device), self.pick(PEOPLE.len()));
        let (who, choice) = (address(target), self.pick(14));
        // Two admins who depose each other across a fork are beyond any rule: see docs/security.md.
        if matches!(choice, 4..9) && !self.state().record.may_depose(by, target) {
            return;
        }
        let done = self.with(device, |client| match choice {
            0..4 => {
                client.add_members(group, std::slice::from_ref(&who), Role::Member).map(|()| "adds")
            }
            4..7 => client.remove_members(group, std::slice::from_ref(&who)).map(|()| "removes"),
            7 => client.set_role(group, &who, Role::Member).map(|()| "makes a member of"),
            8 => client.set_role(group, &who, Role::Reader).map(|()| "makes a reader of"),
            9..11 => client.set_role(group, &who, Role::Admin).map(|()| "makes an admin of"),
            11..13 => {
                client.rename_group(group, who.name.as_str()).map(|()| "names the group after")
            }
            _ => client.leave_group(group).map(|()| "leaves, and never mind"),
        });
        if let Some(done) = done {
            self.log(format_args!("{} {done} {who}", self.name(device)));
            self.state().record.barred.retain(|&person| choice >= 4 || person != target);
        }
    }

    /// After a fork, two sides can be left with no admin in common, which only people can settle:
    /// one side's admin gives the other's the role. Such runs are counted.
    pub fn reconcile_admins(&self) {
        let admins_of = |device| {
            let group =
                self.with(device, |it| it.group(self.group())).filter(|it| it.role.is_some())?;
            let admins = group.roster.members.into_iter().filter(|it| it.role == Role::Admin);
            Some((device, admins.map(|it| it.address).collect::<Vec<_>>()))
        };
        let views: Vec<_> = self.living().into_iter().filter_map(admins_of).collect();
        for (device, ours) in
            views.iter().filter(|(it, ours)| ours.contains(&address(self.person(*it))))
        {
            if let Some((_, theirs)) =
                views.iter().find(|(_, it)| it.iter().all(|who| !ours.contains(who)))
            {
                self.state().needed_admins = true;
                self.with(*device, |client| {
                    client.add_members(self.group(), theirs, Role::Admin)?;
                    theirs
                        .iter()
                        .try_for_each(|who| client.set_role(self.group(), who, Role::Admin))
                });
                return;
            }
        }
    }

    fn pass_time(&self, away: usize) {
        let days = [1, 2, 8, 20, 45, 100][self.pick(6)];
        self.log(format_args!("{days} days pass, with {} away", self.name(away)));
        for _ in 0..2 {
            self.clock.advance(days * DAY / 2);
            self.network.relay().sweep().unwrap();
            for device in
                self.living().into_iter().filter(|&device| device != away && self.pick(3) > 0)
            {
                self.sync(device);
            }
        }
    }

    fn copy_vault(&self, device: usize) {
        let back = self.state().devices[device].has_copy && self.pick(4) > 0;
        self.log(format_args!(
            "{} is {}",
            self.name(device),
            if back { "put back" } else { "copied" }
        ));
        let (home, copy) = (self.home(device), self.home(device).with_extension("copy"));
        self.state().devices[device].client = None;
        self.state().devices[device].watcher = None;
        if back {
            copy_folder(&copy, &home)
        } else {
            copy_folder(&home, &copy)
        }
        if back {
            self.note_putting_back(device);
        }
        self.state().devices[device].has_copy = true;
    }

    fn link(&self, person: usize) {
        let Some(primary) =
            self.primary(person).filter(|_| self.state().devices.len() < MOST_DEVICES)
        else {
            return;
        };
        self.log(format_args!("{} links a device", self.name(primary)));
        self.calmly(primary, || {
            let mut link = self.with(primary, Client::start_link).unwrap();
            let (invitation, mut client) = (link.invitation().clone(), self.open(primary));
            *self.network.on_meeting.lock().unwrap() = Some(Box::new(move || {
                client.poll_link(&mut link, &|_, _| ()).unwrap();
            }));
            self.add_device(person, false, |home, options| {
                Client::join(home, &invitation, PASSPHRASE, options)
            });
        });
    }

    fn revoke(&self, device: usize) {
        let Some(primary) = self.primary(self.person(device)).filter(|&primary| primary != device)
        else {
            return;
        };
        let id = self.open(device).device_id();
        let is_known =
            |client: &Client| client.devices().map(|all| all.iter().any(|it| it.id == id));
        let revoked =
            self.with(primary, |it| is_known(it)?.then(|| it.revoke_device(id)).transpose());
        if revoked.flatten().is_some() {
            self.log(format_args!("{} is revoked", self.name(device)));
            self.state().devices[device].is_gone = true;
            self.sync(primary);
        }
    }

    /// Bob loses his first device, and gets a new one with his recovery code.
    fn restore_bob(&self) {
        if self.primary(BOB) != Some(BOB) {
            return;
        }
        self.log(format_args!("bob restores"));
        self.state().devices[BOB].is_gone = true;
        let invitation =
            self.network.relay().invite_to_restore(&"bob".parse().unwrap(), DAY).unwrap();
        let code = self.state().code.clone().unwrap();
        self.calmly(BOB, || {
            self.add_device(BOB, true, |home, options| {
                Client::restore(home, &invitation, &code, PASSPHRASE, options)
            });
        });
    }

    /// Enrolment's own failures are for `tests/conversations`, so the faults pause for it.
    fn calmly(&self, device: usize, work: impl FnOnce()) {
        let was_calm = std::mem::replace(&mut self.state().is_calm, true);
        self.state().devices[device].is_cut_off = false;
        work();
        self.state().is_calm = was_calm;
    }

    fn add_device(
        &self,
        person: usize,
        is_primary: bool,
        enrol: impl FnOnce(
            &std::path::Path,
            chisu_client::Options,
        ) -> Result<Client, chisu_client::Error>,
    ) {
        let device = self.state().devices.len();
        self.state().devices.push(Device { person, is_primary, ..Device::default() });
        let client = enrol(&self.home(device), self.options(device)).unwrap();
        self.state().devices[device].client = Some(client);
    }

    fn primary(&self, person: usize) -> Option<usize> {
        self.state()
            .devices
            .iter()
            .position(|it| it.person == person && it.is_primary && !it.is_gone)
    }
}

// Each one's first device has their number.
const ALICE: usize = 0;
const BOB: usize = 1;
const CAROL: usize = 2;

const MOST_DEVICES: usize = 7;
