//! The way between the devices and the relay, and all that goes wrong on it.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use chisu_core::account::Revocation;
use chisu_core::codec::Wire as _;
use chisu_core::environment::Environment;
use chisu_core::identity::RelayCard;
use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::{FetchRequest, Mail, Slot, WriteSlotRequest};
use chisu_link::{Connection, LinkError, Reply, Request, Session as _, Transport};
use chisu_relay::{Relay, Session};
use rand::seq::SliceRandom;
use tokio::runtime::Runtime;

use crate::folders::copy_folder;
use crate::world::{Bug, World};

pub struct Network {
    folder: PathBuf,
    options: chisu_relay::Options,
    runtime: Runtime,
    relay: Mutex<Option<Relay>>,
    /// Each connection's. A restart empties them.
    sessions: Mutex<Vec<Option<Arc<Session>>>>,
    /// Calls that are still on their way, long after their callers gave up.
    stragglers: Mutex<Vec<(usize, Request)>>,
    traffic: AtomicUsize,
    /// What the primary device does when the one that it links comes to meet it.
    pub on_meeting: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

/// One device's transport.
#[derive(Clone)]
pub struct Wire {
    pub world: Weak<World>,
    pub device: usize,
}

struct Line(Wire, usize);

impl Network {
    pub fn new(folder: PathBuf, environment: Environment) -> Self {
        let network = Self {
            folder,
            options: chisu_relay::Options { environment, ..Default::default() },
            runtime: tokio::runtime::Builder::new_current_thread().build().unwrap(),
            relay: Mutex::default(),
            sessions: Mutex::default(),
            stragglers: Mutex::default(),
            traffic: AtomicUsize::new(0),
            on_meeting: Mutex::default(),
        };
        network.restart(|| ());
        network.relay().advertise(vec!["127.0.0.1:1".parse().unwrap()]).unwrap();
        network
    }

    pub fn relay(&self) -> Relay {
        self.relay.lock().unwrap().clone().unwrap()
    }

    /// Counts the calls that leave something for another device.
    pub fn traffic(&self) -> usize {
        self.traffic.load(Ordering::Relaxed)
    }

    /// Copies the relay, or puts it back from that copy.
    pub fn copy(&self, back: bool) {
        let copy = self.folder.with_extension("copy");
        self.restart(|| {
            if back { copy_folder(&copy, &self.folder) } else { copy_folder(&self.folder, &copy) }
        });
    }

    pub fn deliver_a_straggler(&self) {
        let straggler = self.stragglers.lock().unwrap().pop();
        straggler.map(|(line, request)| self.call(line, request));
    }

    pub fn restart(&self, while_down: impl FnOnce()) {
        self.sessions.lock().unwrap().fill(None);
        *self.relay.lock().unwrap() = None;
        while_down();
        let relay = Relay::found_or_open(
            &self.folder,
            &"example.org".parse().unwrap(),
            self.options.clone(),
        );
        *self.relay.lock().unwrap() = Some(relay.unwrap());
    }

    fn call(&self, line: usize, request: Request) -> Result<Reply, LinkError> {
        let session = self.sessions.lock().unwrap()[line].clone().ok_or_else(broken)?;
        if matches!(request, Request::Submit(_) | Request::WriteSlot(_) | Request::Publish(_)) {
            self.traffic.fetch_add(1, Ordering::Relaxed);
        }
        Ok(self.runtime.block_on(session.handle(request))?)
    }
}

impl Transport for Wire {
    fn connect(
        &self,
        _: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        let network = &self.world.upgrade().unwrap().network;
        let mut sessions = network.sessions.lock().unwrap();
        sessions.push(Some(Arc::new(network.relay().session(key.map(|key| *key.public_key())))));
        Ok(Arc::new(Line(self.clone(), sessions.len() - 1)))
    }
}

impl Connection for Line {
    fn exchange(&self, mut request: Request) -> Result<Reply, LinkError> {
        let (world, device, line) = (self.0.world.upgrade().unwrap(), self.0.device, self.1);
        let (network, faults) = (&world.network, world.plan.faults);
        let leaves_something = matches!(request, Request::Submit(_) | Request::WriteSlot(_));
        match &request {
            Request::Submit(submit) => {
                submit.envelopes.hash(&mut world.state().fingerprint);
                world.note_departures(device);
            }
            Request::WriteSlot(write) => write.content.hash(&mut world.state().fingerprint),
            _ => {}
        }
        if world.state().devices.get(device).is_some_and(|it| it.is_cut_off || it.has_crashed) {
            return Err(broken());
        }
        // Another device gets in between this one's fetch and its write.
        if world.strikes(leaves_something, 0.15) {
            world.sync(world.any_device());
        }
        if world.strikes(faults.junk && device == JUNK_WRITER, 0.4) {
            spoil(&mut request, |junk| drop(network.call(line, junk)));
        }
        if world.strikes(faults.bad_calls, 0.06) {
            if leaves_something {
                network.stragglers.lock().unwrap().push((line, request));
            }
            return Err(broken());
        }
        if world.strikes(faults.bad_calls, 0.04) {
            network.call(line, request.clone())?;
        }
        let mut reply = network.call(line, request.clone())?;
        match &request {
            Request::Hello(hello) => {
                let revoked =
                    hello.revocations.iter().map(|bytes| Revocation::from_wire(bytes).unwrap());
                world.state().record.revoked.extend(revoked.filter_map(|gone| gone.device));
            }
            Request::Fetch(_) => {
                let state = &mut *world.state();
                state.devices[device].told_of.clone_from(&state.record.revoked);
            }
            _ => {}
        }
        match &mut reply {
            Reply::Fetch(fetched) if world.plan.bug == Some(Bug::RelayHidesChanges) => {
                fetched.changed.clear()
            }
            Reply::Meet(_) => {
                let primary = network.on_meeting.lock().unwrap().take();
                if let Some(answer) = primary {
                    answer();
                    return network.call(line, request);
                }
            }
            Reply::Fetch(fetched) if world.plan.bug == Some(Bug::RelayForgetsCounters) => {
                if let Request::Fetch(own) = &request {
                    fetched.counter = own.counter
                }
            }
            Reply::Fetch(fetched) if world.strikes(faults.bad_mail, 0.35) => {
                let delete = mangle(&world, &mut fetched.mail);
                network.call(
                    line,
                    FetchRequest { delete, delete_only: true, ..Default::default() }.into(),
                )?;
            }
            Reply::ReadSlot(slot)
                if world.strikes(world.plan.bug == Some(Bug::SlotsReadAsEmpty), 1.0) =>
            {
                *slot = Slot::default();
            }
            _ => {}
        }
        if world.strikes(faults.bad_calls, 0.06) { Err(broken()) } else { Ok(reply) }
    }
}

/// Puts junk in the slot that a member's client is about to write or read.
fn spoil(request: &mut Request, send: impl FnOnce(Request)) {
    match request {
        Request::WriteSlot(write) => write.content.reverse(),
        Request::ReadSlot(read) => {
            send(
                WriteSlotRequest {
                    name: read.name.clone(),
                    content: vec![1; 99],
                    ..Default::default()
                }
                .into(),
            );
        }
        _ => {}
    }
}

/// Loses, repeats and reorders mail. Returns the ids of what it lost.
fn mangle(world: &World, mail: &mut Vec<Mail>) -> Vec<Vec<u8>> {
    let lost = mail.extract_if(.., |_| world.strikes(true, 0.3)).map(|mail| mail.id).collect();
    let repeats: Vec<Mail> = mail.iter().filter(|_| world.strikes(true, 0.15)).cloned().collect();
    mail.extend(repeats);
    if world.strikes(true, 0.5) {
        mail.shuffle(&mut world.state().dice);
    }
    lost
}

fn broken() -> LinkError {
    LinkError::Broken("simulated".into())
}

/// Carol's first device.
const JUNK_WRITER: usize = 2;
