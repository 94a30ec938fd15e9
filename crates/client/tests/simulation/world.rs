//! One run: its people and devices, its faults, and the calm after them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use chisu_client::{
    Address, Client, ConversationId, DeviceId, Error, Options, RecoveryCode, Timestamp,
};
use chisu_core::environment::{Environment, ManualClock, Random};
use chisu_core::keys::KeyCache;
use chisu_core::passphrase::Cost;
use chisu_link::{LinkError, Refusal};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::network::{Network, Wire};
use crate::oracle::Record;

pub const PEOPLE: [&str; 4] = ["alice", "bob", "carol", "dave"];
pub const PASSPHRASE: &str = "simulated";
pub const MINUTE: Duration = Duration::from_mins(1);
pub const DAY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    pub seed: u64,
    pub faults: Faults,
    /// One crash, at this write of whichever device makes it.
    pub crash_at: Option<usize>,
    pub bug: Option<Bug>,
    pub is_logged: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Calls or their answers are lost, and calls are repeated, at once or much later.
    pub bad_calls: bool,
    /// The relay loses, repeats and reorders mail.
    pub bad_mail: bool,
    pub partitions: bool,
    pub crashes: bool,
    /// Days and months pass, with a device away.
    pub absences: bool,
    pub old_vaults: bool,
    pub old_relays: bool,
    /// A member fills slots with junk.
    pub junk: bool,
}

/// A defence taken away, to show that the checks notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    RelayForgetsCounters,
    RelayHidesChanges,
    SlotsReadAsEmpty,
}

/// What two runs of one plan must have in common.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub writes: usize,
    /// A fork left two sides with no admin in common, and it took people to settle it.
    pub needed_admins: bool,
    /// Of every envelope and slot that was sent, and of the histories at the end.
    pub fingerprint: u64,
}

pub struct World {
    pub plan: Plan,
    pub clock: Arc<ManualClock>,
    pub environment: Environment,
    pub network: Network,
    pub state: Mutex<State>,
    key_cache: KeyCache,
    this: Weak<Self>,
    pub folder: TempDir,
}

pub struct State {
    pub dice: StdRng,
    pub is_calm: bool,
    pub needed_admins: bool,
    pub writes: usize,
    pub devices: Vec<Device>,
    pub group: Option<ConversationId>,
    /// Bob's. The others keep no backup.
    pub code: Option<RecoveryCode>,
    pub record: Record,
    pub fingerprint: DefaultHasher,
}

#[derive(Default)]
pub struct Device {
    pub person: usize,
    /// It is taken out while it runs, and after a crash.
    pub client: Option<Client>,
    /// A second client on its home, through which the checks look while it runs.
    pub watcher: Option<Client>,
    pub is_running: bool,
    pub has_crashed: bool,
    pub is_cut_off: bool,
    pub is_primary: bool,
    /// Revoked or lost. Nothing is promised of it, or of what it wrote.
    pub is_gone: bool,
    pub has_copy: bool,
    pub times_put_back: usize,
    /// The devices that were revoked on the relay when this one last fetched.
    pub told_of: Vec<DeviceId>,
}

impl Faults {
    pub const ALL: Self = Self {
        bad_calls: true,
        bad_mail: true,
        partitions: true,
        crashes: true,
        absences: true,
        old_vaults: true,
        old_relays: true,
        junk: true,
    };
}

impl World {
    pub fn run(&self) -> Result<Outcome, String> {
        self.log(format_args!("{:?}", self.plan));
        self.state().is_calm = false;
        for _ in 0..STEPS {
            self.act();
        }
        self.state().is_calm = true;
        self.recover()?;
        for device in self.living() {
            self.entry_ids(device).hash(&mut self.state().fingerprint);
        }
        let State { writes, needed_admins, ref fingerprint, .. } = *self.state();
        Ok(Outcome { writes, needed_admins, fingerprint: fingerprint.finish() })
    }

    pub fn new(plan: Plan, folder: TempDir) -> Arc<Self> {
        let mut dice = StdRng::seed_from_u64(plan.seed);
        let clock = Arc::new(ManualClock::new(Timestamp(1_800_000_000_000)));
        let environment =
            Environment { clock: clock.clone(), random: Random::new(StdRng::from_rng(&mut dice)) };
        let network = Network::new(folder.path().join("relay"), environment.clone());
        let (devices, record, fingerprint) = Default::default();
        let state = Mutex::new(State {
            dice,
            is_calm: true,
            needed_admins: false,
            writes: 0,
            devices,
            group: None,
            code: None,
            record,
            fingerprint,
        });
        Arc::new_cyclic(|this| Self {
            plan,
            clock,
            environment,
            network,
            state,
            key_cache: KeyCache::default(),
            this: this.clone(),
            folder,
        })
    }

    /// Everybody goes online, and speaks once. Then time passes, for as long as a timer may need.
    fn recover(&self) -> Result<(), String> {
        self.state().devices.iter_mut().for_each(|device| device.is_cut_off = false);
        let mut verdict = Ok(());
        for pause in [0, 1, 10, 7 * 60, 25 * 60, 7 * 60, 7 * DAY_IN_MINUTES, 25 * 60, 7 * 60] {
            self.log(format_args!("calm: {pause} minutes pass"));
            self.clock.advance(pause * MINUTE);
            self.settle()?;
            if pause == 0 {
                self.living().into_iter().for_each(|device| self.write_in_group(device));
                continue;
            }
            verdict = self.judge();
            self.log(format_args!("{verdict:?}"));
            if verdict.is_err() && pause > DAY_IN_MINUTES {
                self.reconcile_admins();
            }
            if verdict.is_ok() && !self.plan.seed.is_multiple_of(16) {
                break;
            }
        }
        verdict
    }

    fn settle(&self) -> Result<(), String> {
        for _ in 0..30 {
            let before = self.network.traffic();
            self.living().into_iter().for_each(|device| self.sync(device));
            if self.network.traffic() == before {
                return Ok(());
            }
        }
        Err("the devices never fall silent".into())
    }

    pub fn sync(&self, device: usize) {
        // Some leave their mail unanswered, until a sync that may come at once or never.
        if self.strikes(true, 0.15) {
            self.log(format_args!("{} receives", self.name(device)));
            self.with(device, Client::receive);
            if self.strikes(true, 0.5) {
                return self.note_removals(device);
            }
        }
        self.log(format_args!("{} syncs", self.name(device)));
        if let Some(report) = self.with(device, Client::sync)
            && !(report.rejected.is_empty() && report.delayed.is_empty())
        {
            self.log(format_args!("    {:?} {:?}", report.rejected, report.delayed.values()));
        }
        self.note_removals(device);
    }

    /// Lets a device work, unless it is at work already. An error that no fault explains is a panic.
    pub fn with<T>(
        &self,
        device: usize,
        work: impl FnOnce(&mut Client) -> Result<T, Error>,
    ) -> Option<T> {
        let client = {
            let slot = &mut self.state().devices[device];
            (!std::mem::replace(&mut slot.is_running, true)).then(|| slot.client.take())?
        };
        let mut client = client.unwrap_or_else(|| self.open(device));
        let result = work(&mut client);
        let slot = &mut self.state().devices[device];
        let has_crashed = std::mem::take(&mut slot.has_crashed);
        (slot.is_running, slot.client) = (false, (!has_crashed).then_some(client));
        match result {
            Ok(value) => return Some(value),
            Err(Error::Link(LinkError::Broken(_) | LinkError::Unreachable(_))) => {}
            Err(Error::Link(LinkError::Refused(Refusal::Revoked))) if slot.is_gone => {}
            Err(Error::File(..)) if has_crashed => {}
            Err(Error::Rule(_) | Error::NotInGroup(_) | Error::NoSuchGroup(_)) => {}
            Err(ref error) => panic!("seed {}: device {device}: {error}", self.plan.seed),
        }
        self.log(format_args!("    {}", result.err()?));
        None
    }

    pub fn open(&self, device: usize) -> Client {
        Client::open(&self.home(device), PASSPHRASE, self.options(device)).unwrap()
    }

    pub fn options(&self, device: usize) -> Options {
        let (world, observed) = (self.this.clone(), self.this.clone());
        Options {
            environment: self.environment.clone(),
            transport: Arc::new(Wire { world: world.clone(), device }),
            passphrase_cost: Cost { memory_kib: 8, passes: 1, lanes: 1 },
            threads: std::num::NonZeroUsize::MIN,
            key_cache: self.key_cache.clone(),
            observer: Some(Arc::new(move |trace| {
                observed.upgrade().unwrap().note_trace(device, trace)
            })),
            write_gate: Some(Arc::new(move || world.upgrade().unwrap().before_write(device))),
        }
    }

    fn before_write(&self, device: usize) -> std::io::Result<()> {
        let state = &mut *self.state();
        if !state.is_calm {
            let is_chosen = self.plan.crash_at == Some(state.writes);
            state.devices[device].has_crashed |=
                is_chosen || self.plan.faults.crashes && state.dice.random_bool(0.03);
            state.writes += 1;
        }
        if state.devices[device].has_crashed { Err(std::io::Error::other("crash")) } else { Ok(()) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Whether a fault that is `enabled` strikes now.
    pub fn strikes(&self, enabled: bool, chance: f64) -> bool {
        let mut state = self.state();
        enabled && !state.is_calm && state.dice.random_bool(chance)
    }

    pub fn pick(&self, count: usize) -> usize {
        self.state().dice.random_range(0..count)
    }

    pub fn living(&self) -> Vec<usize> {
        self.state()
            .devices
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.is_gone)
            .map(|(at, _)| at)
            .collect()
    }

    pub fn person(&self, device: usize) -> usize {
        self.state().devices[device].person
    }

    pub fn name(&self, device: usize) -> String {
        format!("{}#{device}", PEOPLE[self.person(device)])
    }

    pub fn home(&self, device: usize) -> PathBuf {
        self.folder.path().join(device.to_string())
    }

    pub fn log(&self, line: std::fmt::Arguments<'_>) {
        if self.plan.is_logged {
            eprintln!("{line}");
        }
    }
}

/// Nothing here outlives its process, so memory serves as well as a disk.
pub fn scratch_folder() -> TempDir {
    TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap()
}

pub fn address(person: usize) -> Address {
    format!("{}@example.org", PEOPLE[person]).parse().unwrap()
}

pub fn person_at(address: &Address) -> usize {
    PEOPLE.iter().position(|name| *name == address.name.as_str()).unwrap()
}

const DAY_IN_MINUTES: u32 = 24 * 60;
const STEPS: usize = 44;
