//! One domain and its people.

#[path = "../common/folders.rs"]
mod folders;

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chisu_client::{
    Address, Chat, Client, ConversationId, Draft, EntryId, Error, Invitation, Item, Options, Report,
};
use chisu_core::address::Endpoint;
use chisu_core::environment::{Environment, ManualClock, Random, Timestamp};
use chisu_core::identity::RelayCard;
use chisu_core::passphrase::Cost;
use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::Mail;
use chisu_link::{Connection, LinkError, Reply, Request, Tcp, Transport};
use chisu_relay::{Relay, Server};
use tempfile::TempDir;

pub use self::folders::copy_folder;

pub const DAY: Duration = Duration::from_hours(24);
pub const PASSPHRASE: &str = "correct horse";
pub const CHEAP: Cost = Cost { memory_kib: 8, passes: 1, lanes: 1 };

pub struct World {
    pub clock: Arc<ManualClock>,
    running: Option<(Relay, Server)>,
    pub options: chisu_relay::Options,
    folder: TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::at(Environment::default().clock.now())
    }

    pub fn at(time: Timestamp) -> Self {
        let clock = Arc::new(ManualClock::new(time));
        let environment = Environment { clock: clock.clone(), random: Random::system() };
        let options = chisu_relay::Options { environment, ..Default::default() };
        let mut world = Self { clock, running: None, options, folder: TempDir::new().unwrap() };
        world.start_on(Some("127.0.0.1:0"));
        world
    }

    pub fn with_alice_and_bob() -> (Self, Person, Person) {
        let world = Self::new();
        let (alice, bob) = (world.join("alice"), world.join("bob"));
        (world, alice, bob)
    }

    /// Alice and Bob have exchanged "hello" and "hi", and nothing is in flight.
    pub fn talking() -> (Self, Person, Person) {
        let (world, mut alice, mut bob) = Self::with_alice_and_bob();
        alice.send("bob", &["hello"]);
        bob.send("alice", &["hi"]);
        settle([&mut alice, &mut bob]);
        assert_eq!((alice.news(), bob.news()), (vec!["hi".into()], vec!["hello".into()]));
        (world, alice, bob)
    }

    /// Alice is the admin of the group "ops", with Bob and Carol. Nothing is in flight or unshown.
    pub fn with_group() -> (Self, ConversationId, [Person; 3]) {
        let world = Self::new();
        let mut people = ["alice", "bob", "carol"].map(|name| world.join(name));
        let group = people[0].create_group("ops", &["bob", "carol"].map(address)).unwrap();
        settle(people.each_mut());
        people.iter_mut().for_each(|person| drop(person.news()));
        (world, group, people)
    }

    /// Links a new device in `home` to the account of `primary`.
    pub fn link(&self, primary: &mut Person, home: &str) -> Person {
        let link = primary.start_link().unwrap();
        let invitation = link.invitation().to_string().parse().unwrap();
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| primary.finish_link(link, DAY, &|_, _| ()).unwrap());
            let new = self.join_at(home, &invitation, Tap::default()).unwrap();
            assert_eq!(waiting.join().unwrap(), new.device_id());
            new
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `None` is the address that it had before.
    pub fn start_on(&mut self, listen: Option<&str>) {
        let domain = "example.org".parse().unwrap();
        let relay =
            Relay::found_or_open(&self.path("relay"), &domain, self.options.clone()).unwrap();
        let server = relay.listen(listen, &[]).unwrap();
        self.running = Some((relay, server));
    }

    pub fn stop(&mut self) {
        self.running = None;
    }

    /// Stops the relay for the length of `work`.
    pub fn restart(&mut self, work: impl FnOnce(&mut Self)) {
        self.stop();
        work(self);
        self.start_on(None);
    }

    pub fn relay(&self) -> &Relay {
        &self.running.as_ref().unwrap().0
    }

    pub fn rows(&self, table: &str) -> usize {
        self.relay().dump().unwrap().iter().find(|found| found.name == table).unwrap().rows.len()
    }

    pub fn invite(&self, name: &str) -> Invitation {
        self.relay().invite(&name.parse().unwrap(), DAY).unwrap()
    }

    pub fn join(&self, name: &str) -> Person {
        self.join_at(name, &self.invite(name), Tap::default()).unwrap()
    }

    pub fn join_at(&self, home: &str, invitation: &Invitation, tap: Tap) -> Result<Person, Error> {
        let client =
            Client::join(&self.path(home), invitation, PASSPHRASE, self.client_options(&tap));
        Ok(Person { client: client?, tap })
    }

    pub fn open(&self, home: &str) -> Person {
        let tap = self.tap();
        let client = Client::open(&self.path(home), PASSPHRASE, self.client_options(&tap));
        Person { client: client.unwrap(), tap }
    }

    /// A tap that dials this relay, whatever address a stored vault or link has.
    pub fn tap(&self) -> Tap {
        let address = self.running.as_ref().map(|(_, server)| server.address().to_string());
        Tap { dial: address.map(|address| address.parse().unwrap()), ..Tap::default() }
    }

    pub fn client_options(&self, tap: &Tap) -> Options {
        Options {
            environment: self.options.environment.clone(),
            transport: Arc::new(tap.clone()),
            passphrase_cost: CHEAP,
            ..Options::default()
        }
    }

    /// Puts a copy of the folder `from` in place of `to`.
    pub fn copy(&self, from: &str, to: &str) {
        copy_folder(&self.path(from), &self.path(to));
    }
}

pub struct Person {
    pub client: Client,
    pub tap: Tap,
}

impl Person {
    pub fn queue(&mut self, to: &str, texts: &[impl AsRef<str>]) -> Vec<EntryId> {
        let drafts: Vec<_> =
            texts.iter().map(|text| Draft { text: text.as_ref(), ..Draft::default() }).collect();
        self.client.queue_all(self.chat(to), &drafts).unwrap()
    }

    pub fn send(&mut self, to: &str, texts: &[impl AsRef<str>]) -> Vec<EntryId> {
        let ids = self.queue(to, texts);
        self.sync();
        ids
    }

    pub fn chat(&self, name: &str) -> Chat {
        self.resolve_chat(name).unwrap()
    }

    pub fn sync(&mut self) -> Report {
        self.client.sync().unwrap()
    }

    /// What has not been shown: texts as they are, and events as `<name>`.
    pub fn news(&mut self) -> Vec<String> {
        let mut news = Vec::new();
        while let Some(batch) = self.client.unshown().unwrap() {
            news.extend(batch.entries.iter().map(|entry| describe(&entry.item)));
            self.client.mark_shown(batch).unwrap();
        }
        news
    }

    /// The conversation with `name`, in the form of [`news`](Self::news).
    pub fn lines(&self, name: &str) -> Vec<String> {
        self.history(self.chat(name)).map(|entry| describe(&entry.unwrap().item)).collect()
    }

    /// The messages of a conversation, whoever wrote them.
    pub fn texts(&self, name: &str) -> Vec<String> {
        self.lines(name).into_iter().filter(|line| !line.starts_with('<')).collect()
    }

    /// Each member as `name:role`, by standing.
    pub fn roles(&self, group: ConversationId) -> Vec<String> {
        let members = self.group(group).unwrap().roster.members;
        members.iter().map(|it| format!("{}:{}", it.address.name, it.role.name())).collect()
    }

    /// The texts that `name` wrote in the conversation with them.
    pub fn texts_from(&self, name: &str) -> Vec<String> {
        let theirs =
            self.history(&address(name)).map(Result::unwrap).filter(|e| e.status.is_none());
        theirs.filter_map(|entry| entry.text().map(Into::into)).collect()
    }
}

impl Deref for Person {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Person {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

fn describe(item: &Item) -> String {
    match item {
        Item::Message(message) => message.post.text.clone(),
        Item::Event(event) => format!("<{}>", event.name()),
    }
}

pub fn address(name: &str) -> Address {
    format!("{name}@example.org").parse().unwrap()
}

pub fn chat(name: &str) -> Chat {
    Chat::Person(address(name))
}

/// Lets everybody sync often enough for any exchange of requests to finish.
pub fn settle<const N: usize>(mut people: [&mut Person; N]) {
    for _ in 0..5 {
        people.iter_mut().for_each(|person| drop(person.sync()));
    }
}

pub fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("message {number}")).collect()
}

type Forward<'a> = &'a dyn Fn(Request) -> Result<Reply, LinkError>;
type Hook = Arc<dyn Fn(Request, Forward<'_>) -> Result<Reply, LinkError> + Send + Sync>;

/// The real transport, with a place for a test to play the relay's operator or a bad network.
#[derive(Clone, Default)]
pub struct Tap {
    dial: Option<Endpoint>,
    hook: Arc<Mutex<Option<Hook>>>,
    last: Arc<Mutex<Option<Dialled>>>,
}

#[derive(Clone)]
pub struct Dialled {
    pub relay: RelayCard,
    pub key: Option<SecretKey>,
    pub connection: Arc<dyn Connection>,
}

impl Tap {
    pub fn set(
        &self,
        hook: impl Fn(Request, Forward<'_>) -> Result<Reply, LinkError> + Send + Sync + 'static,
    ) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub fn clear(&self) {
        *self.hook.lock().unwrap() = None;
    }

    /// Lets `edit` change the next mail that is fetched. The relay's own copies are deleted.
    pub fn edit_next_mail(&self, edit: impl FnOnce(&mut Vec<Mail>) + Send + 'static) {
        let edit = Mutex::new(Some(edit));
        self.set(move |request, forward| {
            let mut reply = forward(request.clone())?;
            if let (Request::Fetch(mut fetch), Reply::Fetch(fetched)) = (request, &mut reply)
                && let Some(edit) = edit.lock().unwrap().take_if(|_| !fetched.mail.is_empty())
            {
                fetch.delete = fetched.mail.iter().map(|mail| mail.id.clone()).collect();
                forward(fetch.into())?;
                edit(&mut fetched.mail);
            }
            Ok(reply)
        });
    }

    pub fn last(&self) -> Dialled {
        self.last.lock().unwrap().clone().unwrap()
    }
}

impl Transport for Tap {
    fn connect(
        &self,
        relay: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        let addresses = self.dial.clone().map_or(relay.addresses.clone(), |address| vec![address]);
        let relay = RelayCard { addresses, ..relay.clone() };
        let connection = Tcp.connect(&relay, key)?;
        let dialled = Dialled { relay, key: key.cloned(), connection: connection.clone() };
        *self.last.lock().unwrap() = Some(dialled);
        Ok(Arc::new(Tapped(self.clone(), connection)))
    }
}

struct Tapped(Tap, Arc<dyn Connection>);

impl Connection for Tapped {
    fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        let hook = self.0.hook.lock().unwrap().clone();
        match hook {
            Some(hook) => hook(request, &|request| self.1.exchange(request)),
            None => self.1.exchange(request),
        }
    }
}

pub fn broken() -> LinkError {
    LinkError::Broken("cut by the test".into())
}
