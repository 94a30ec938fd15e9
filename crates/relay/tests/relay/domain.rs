//! A listening relay on either database, with a clock that the test moves.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use chisu_core::address::Name;
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_core::environment::{Environment, ManualClock, Random};
use chisu_core::ids::{BlobId, DeviceId, Route, SlotName};
use chisu_core::invitation::Invitation;
use chisu_core::limits::BLOB_PIECE_BYTES;
use chisu_link::proto::mail::Item;
use chisu_link::proto::{FetchRequest, GetBlobRequest, Mail, PutBlobRequest, SubmitRequest};
use chisu_link::{Connection, LinkError, Refusal};
use chisu_relay::{Options, Relay, Server};
use chisu_rig::{Postgres, Puppet, envelope};
use tempfile::TempDir;

/// Makes two tests of each function that takes a new domain.
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(super::Domain::new()) })+
        }
        mod postgres {
            $(#[test] fn $test() { super::Domain::on_postgres().into_iter().for_each(super::$test) })+
        }
    };
}
pub(crate) use on_both_databases;

pub const DAY: Duration = Duration::from_hours(24);

pub struct Domain {
    running: Option<(Server, Relay)>,
    pub options: Options,
    pub clock: Arc<ManualClock>,
    name: &'static str,
    address: String,
    postgres: Option<(Arc<Postgres>, String)>,
    folder: TempDir,
}

impl Domain {
    pub fn new() -> Self {
        Self::called("example.org")
    }

    pub fn called(name: &'static str) -> Self {
        let mut domain = Self::unfounded(name);
        domain.start();
        domain
    }

    pub fn on_postgres() -> Option<Self> {
        let mut domain = Self::unfounded("example.org");
        domain.use_new_postgres_database()?;
        domain.start();
        Some(domain)
    }

    fn unfounded(name: &'static str) -> Self {
        let clock = Arc::new(ManualClock::new(Environment::default().clock.now()));
        let environment = Environment { clock: clock.clone(), random: Random::system() };
        let (options, folder) =
            (Options { environment, ..Options::default() }, TempDir::new().unwrap());
        let address = chisu_rig::own_address().to_string();
        Self { running: None, options, clock, name, address, postgres: None, folder }
    }

    pub fn use_new_postgres_database(&mut self) -> Option<()> {
        static SHARED: Mutex<Weak<Postgres>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap();
        let server = shared.upgrade().or_else(|| Postgres::for_test().unwrap().map(Arc::new))?;
        *shared = Arc::downgrade(&server);
        let database = server.create_database().unwrap();
        self.options.database = Some(server.url(&database, &[]).parse().unwrap());
        self.postgres = Some((server, database));
        Some(())
    }

    /// Starts afresh, with the options as they are now.
    pub fn start(&mut self) {
        self.stop();
        let name = self.name.parse().unwrap();
        let relay = Relay::found_or_open(&self.data(), &name, self.options.clone()).unwrap();
        self.running = Some((relay.listen(Some(&self.address), &[]).unwrap(), relay));
    }

    pub fn stop(&mut self) {
        self.running = None;
    }

    pub fn relay(&self) -> &Relay {
        &self.running.as_ref().unwrap().1
    }

    pub fn server(&self) -> &Server {
        &self.running.as_ref().unwrap().0
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("relay")
    }

    pub fn invite(&self, who: &str) -> Invitation {
        self.relay().invite(&name(who), DAY).unwrap()
    }

    pub fn enrol(&self, who: &str) -> Puppet {
        Puppet::enrol(&self.invite(who)).unwrap()
    }

    pub fn rows(&self, table: &str) -> usize {
        self.relay().dump().unwrap().iter().find(|found| found.name == table).unwrap().rows.len()
    }

    /// Changes the database behind the relay's back.
    pub fn tamper(&self, statement: &str) {
        match &self.postgres {
            Some((server, database)) => drop(server.sql(database, statement).unwrap()),
            None => {
                let sql = rusqlite::Connection::open(self.data().join("relay.db")).unwrap();
                sql.execute_batch(statement).unwrap();
            }
        }
    }

    pub fn new_slot(&self) -> Vec<u8> {
        SlotName::random(&mut Random::system()).at(Route::to(self.relay().domain())).to_wire()
    }
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// Returns why any part was not stored.
pub fn send(from: &Puppet, text: &str, to: &[&Puppet]) -> Vec<Refusal> {
    let devices: Vec<DeviceId> = to.iter().map(|it| it.device()).collect();
    let reply = from.connect().unwrap().call(submit(text, &devices)).unwrap();
    reply.skipped.iter().map(|it| it.refusal()).collect()
}

pub fn submit(text: &str, to: &[DeviceId]) -> SubmitRequest {
    SubmitRequest { envelopes: vec![envelope(text.into(), to)], counter: 0 }
}

/// The front of a mailbox, which stays there.
pub fn mail(of: &Puppet) -> Vec<String> {
    texts(&of.connect().unwrap().call(FetchRequest::default()).unwrap().mail)
}

/// Waits until there is some mail, and deletes it.
pub fn take_mail(link: &Arc<dyn Connection>) -> Vec<String> {
    let mail = link.call(FetchRequest { wait_ms: 25_000, ..Default::default() }).unwrap().mail;
    let delete = mail.iter().map(|it| it.id.clone()).collect();
    link.call(FetchRequest { delete, delete_only: true, ..Default::default() }).unwrap();
    texts(&mail)
}

pub fn texts(mail: &[Mail]) -> Vec<String> {
    let text = |mail: &Mail| match mail.item.as_ref().unwrap() {
        Item::Envelope(bytes) => {
            String::from_utf8(Envelope::from_wire(bytes).unwrap().sc1).unwrap()
        }
        Item::Slot(_) => "<slot>".into(),
    };
    mail.iter().map(text).collect()
}

pub struct Blob {
    id: Vec<u8>,
    content: Vec<u8>,
}

impl Blob {
    /// Two pieces and a bit.
    pub fn of(owner: &Puppet) -> Self {
        let id = BlobId::random(&mut Random::system()).at(owner.device().route()).to_wire();
        Self { id, content: (0..2 * BLOB_PIECE_BYTES + 77).map(|at| (at % 251) as u8).collect() }
    }

    /// Goes on from wherever the relay says, for at most `calls`.
    pub fn put(&self, owner: &Puppet, calls: usize) -> Result<(), LinkError> {
        let (link, length, mut offset) = (owner.connect()?, self.content.len(), 0);
        for _ in 0..calls {
            let data = self.content[offset..length.min(offset + BLOB_PIECE_BYTES)].to_vec().into();
            let put = PutBlobRequest {
                id: self.id.clone(),
                length: length as u64,
                offset: offset as u64,
                data,
            };
            offset = link.call(put)?.stored as usize;
            if offset == length {
                break;
            }
        }
        Ok(())
    }

    /// Reads it, and panics if it is wrong.
    pub fn check(&self, reader: &Puppet) -> Result<(), LinkError> {
        let (link, mut read) = (reader.connect()?, Vec::new());
        while read.len() < self.content.len() {
            let piece =
                link.call(GetBlobRequest { id: self.id.clone(), offset: read.len() as u64 })?;
            assert!(!piece.data.is_empty());
            read.extend(piece.data);
        }
        assert!(read == self.content);
        Ok(())
    }
}

#[track_caller]
pub fn refusal<T>(answer: Result<T, LinkError>) -> Refusal {
    match answer.err().unwrap() {
        LinkError::Refused(refusal) => refusal,
        other => panic!("{other}"),
    }
}

pub const NOTHING: [&str; 0] = [];
