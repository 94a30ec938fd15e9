//! The threats of docs/security.md, against the real command.

mod network;
mod operator;
mod shut_out;
mod theft;

use std::sync::{Arc, Mutex};

use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::Mail;
use chisu_link::{Refusal, Reply, Request, Session, tls};
use chisu_relay::Relay;
use tokio::runtime::Runtime;

use crate::domain::Domain;

/// The domain's own relay, run by an operator who changes its answers.
struct LyingRelay {
    lie: Arc<Mutex<Lie>>,
    _runtime: Runtime,
}

type Lie = Box<dyn FnMut(&Request, &mut Reply) + Send>;

impl LyingRelay {
    fn replace(domain: &mut Domain) -> Self {
        let key = scalar(domain, "relay.key");
        Self::with_key(domain, &key)
    }

    fn with_key(domain: &mut Domain, key: &SecretKey) -> Self {
        domain.relay = None;
        let relay = Relay::open(&domain.path("relay"), Default::default()).unwrap();
        let (runtime, lie) =
            (Runtime::new().unwrap(), Arc::new(Mutex::new(Box::new(honest) as Lie)));
        let listener = runtime.block_on(tokio::net::TcpListener::bind(&domain.address)).unwrap();
        let shared = lie.clone();
        let admit = move |_| {
            let (relay, lie) = (relay.clone(), shared.clone());
            Some(move |key| Liar { session: relay.session(key), lie })
        };
        let config = tls::server_config(key).unwrap();
        runtime.spawn(chisu_link::serve(listener, config, admit, std::future::pending()));
        Self { lie, _runtime: runtime }
    }

    fn lie(&self, lie: impl FnMut(&Request, &mut Reply) + Send + 'static) {
        *self.lie.lock().unwrap() = Box::new(lie);
    }

    /// Changes the mail in each answer to a fetch.
    fn edit_mail(&self, mut edit: impl FnMut(&mut Vec<Mail>) + Send + 'static) {
        self.lie(move |_, reply| {
            if let Reply::Fetch(fetched) = reply {
                edit(&mut fetched.mail);
            }
        });
    }

    /// The mail that is fetched during `work`.
    fn record(&self, work: impl FnOnce()) -> Vec<Mail> {
        let (recorder, recording) = std::sync::mpsc::channel();
        self.edit_mail(move |mail| recorder.send(mail.clone()).unwrap());
        work();
        self.lie(honest);
        recording.iter().flatten().collect()
    }

    /// Adds `recorded` to the next fetch, whoever makes it.
    fn inject(&self, recorded: &[Mail]) {
        let mut recorded = recorded.to_vec();
        self.edit_mail(move |mail| mail.append(&mut recorded));
    }
}

fn honest(_: &Request, _: &mut Reply) {}

struct Liar {
    session: chisu_relay::Session,
    lie: Arc<Mutex<Lie>>,
}

impl Session for Liar {
    async fn handle(&self, request: Request) -> Result<Reply, Refusal> {
        let mut reply = self.session.handle(request.clone()).await?;
        self.lie.lock().unwrap()(&request, &mut reply);
        Ok(reply)
    }

    fn room(&self) -> Option<chisu_link::Room> {
        self.session.room()
    }
}

/// The private key in one of the relay's files.
fn scalar(domain: &Domain, file: &str) -> SecretKey {
    let bytes = std::fs::read(domain.path("relay").join(file)).unwrap();
    SecretKey::from_bytes(bytes.last_chunk::<32>().unwrap()).unwrap()
}

fn database(domain: &Domain, file: &str) -> rusqlite::Connection {
    rusqlite::Connection::open(domain.path(file)).unwrap()
}
