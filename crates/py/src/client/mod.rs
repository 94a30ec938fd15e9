//! The SDK. Every call here blocks; `chisu.Client` runs them on threads of its own, so that Ctrl-C
//! and asyncio's cancellation can stop waiting for them.

mod inbox;
mod names;
mod outbox;
mod records;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use chisu_client::{Client, ConversationId, Draft, Error, Options, RecoveryCode};
use chisu_core::environment::Random;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

pub use self::inbox::Inbox;
use self::names::{addresses, bare, parse, parse_role};
use self::outbox::{Attachment, seconds, see_through, with_news};
pub use self::records::{Contact, Found, Group, Message, Person};
use crate::batch::collect;
use crate::error::{ClientError, Result, invalid, raise};

/// One device, unlocked.
#[pyclass(module = "chisu._native", frozen)]
pub struct Device {
    /// `None` once it is closed.
    client: Mutex<Option<Client>>,
    #[pyo3(get)]
    address: String,
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (home, passphrase, link = None))]
    fn new(
        py: Python<'_>,
        home: PathBuf,
        passphrase: PyBackedStr,
        link: Option<String>,
    ) -> Result<Self> {
        let options =
            Options { threads: chisu_toolbox::threads().map_err(invalid)?, ..Options::default() };
        let invitation = link.as_deref().map(parse).transpose()?;
        let client = py.detach(|| match &invitation {
            Some(invitation) => Client::join(&home, invitation, &passphrase, options),
            None => Client::open(&home, &passphrase, options),
        })?;
        Ok(Self { address: client.address().to_string(), client: Mutex::new(Some(client)) })
    }

    /// Sends a message to a name, an address or "group:NAME", and returns its id once the relay
    /// holds it.
    ///
    /// `file` is a path, or a name with bytes. A repeated `key` sends nothing new. With `wait`, the
    /// call waits that many seconds for the recipients' receipts. `StillQueued` means that the
    /// message is safe in the outbox, and `SendFailed` that it will never go.
    #[pyo3(
        signature = (to, text = String::new(), *, file = None, reply_to = None, mentions = None, key = None, wait = None),
        text_signature = "($self, to, text='', *, file=None, reply_to=None, mentions=None, key=None, wait=None)"
    )]
    #[allow(clippy::too_many_arguments)]
    fn send(
        &self,
        py: Python<'_>,
        to: String,
        text: String,
        file: Option<Attachment>,
        reply_to: Option<String>,
        mentions: Option<Vec<String>>,
        key: Option<String>,
        wait: Option<f64>,
    ) -> Result<String> {
        let (reply_to, wait) =
            (reply_to.as_deref().map(parse).transpose()?, wait.map(seconds).transpose()?);
        self.with(py, |client| {
            let chat = with_news(client, |client| client.resolve_chat(&to))?;
            let mentions = &addresses(client, &mentions.unwrap_or_default())?;
            let file = file.map(|file| file.stage(client)).transpose()?;
            let draft =
                Draft { text: &text, key: key.as_deref(), file: file.as_ref(), reply_to, mentions };
            let ids = with_news(client, |client| client.queue_all(&chat, &[draft]))?;
            drop(file);
            Ok(see_through(client, &chat, &ids, wait)?.concat())
        })
    }

    /// Sends each text as a message, far faster than one by one. It queues all of them or none.
    #[pyo3(signature = (to, texts, *, wait = None))]
    fn send_many(
        &self,
        py: Python<'_>,
        to: String,
        texts: &Bound<'_, PyAny>,
        wait: Option<f64>,
    ) -> Result<Vec<String>> {
        if texts.is_instance_of::<pyo3::types::PyString>() {
            return Err(invalid("texts is one string; give a list, or use send").into());
        }
        let (texts, wait) = (collect::<String>(texts)?, wait.map(seconds).transpose()?);
        let drafts: Vec<_> = texts.iter().map(|text| Draft { text, ..Draft::default() }).collect();
        self.with(py, |client| {
            let chat = with_news(client, |client| client.resolve_chat(&to))?;
            let ids = with_news(client, |client| client.queue_all(&chat, &drafts))?;
            see_through(client, &chat, &ids, wait)
        })
    }

    /// Fetches mail, and sends what waits in the outbox.
    fn sync(&self, py: Python<'_>) -> Result<()> {
        self.with(py, |client| Ok(client.sync().map(drop)?))
    }

    /// "queued", "sent", "delivered", "read" or "failed", as of the last sync.
    fn status(&self, py: Python<'_>, id: String) -> Result<&'static str> {
        self.with(py, |client| Ok(client.status(parse(&id)?)?.name()))
    }

    /// Saves a message's file in `folder`, under a safe name that replaces nothing.
    fn save_file(&self, py: Python<'_>, id: String, folder: PathBuf) -> Result<PathBuf> {
        self.with(py, |client| Ok(client.save_file(parse(&id)?, &folder, &|_, _| ())?))
    }

    /// The content of a message's file.
    fn read_file(&self, py: Python<'_>, id: String) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.with(py, |client| Ok(client.read_file(parse(&id)?, &mut content, &|_, _| ())?))?;
        Ok(content)
    }

    /// The last `count` entries of a conversation, or those before the id `before`, oldest first.
    #[pyo3(signature = (conversation, count = 100, *, before = None))]
    fn history(
        &self,
        py: Python<'_>,
        conversation: String,
        count: usize,
        before: Option<String>,
    ) -> Result<Vec<Message>> {
        let before = before.as_deref().map(parse).transpose()?;
        self.with(py, |client| {
            Ok(Message::all(
                client,
                client.page(client.resolve_chat(&conversation)?, before, count)?,
            )?)
        })
    }

    /// Every message whose text or file name contains `text`, oldest first.
    fn search(&self, py: Python<'_>, text: String) -> Result<Vec<Message>> {
        self.with(py, |client| {
            Ok(Message::all(client, client.search(&text).collect::<std::result::Result<_, _>>()?)?)
        })
    }

    /// The groups that this account is in, as of the last sync.
    fn groups(&self, py: Python<'_>) -> Result<Vec<Group>> {
        self.with(py, |client| {
            Ok(client
                .groups()?
                .into_iter()
                .filter(|group| group.role.is_some())
                .map(Group::from)
                .collect())
        })
    }

    /// Makes a group, with this account as its admin.
    fn create_group(&self, py: Python<'_>, name: String, members: Vec<String>) -> Result<Group> {
        self.with(py, |client| {
            client.sync()?;
            let id = client.create_group(bare(&name), &addresses(client, &members)?)?;
            see_through(client, &id.into(), &[], None)?;
            Ok(client.group(id)?.into())
        })
    }

    /// Adds people as "admin", "member" or "reader". They will read nothing from before.
    #[pyo3(signature = (group, members, role = "member".into()), text_signature = "($self, group, members, role='member')")]
    fn add_members(
        &self,
        py: Python<'_>,
        group: String,
        members: Vec<String>,
        role: String,
    ) -> Result<Group> {
        let role = parse_role(&role)?;
        self.change(py, &group, |client, id| {
            client.add_members(id, &addresses(client, &members)?, role)
        })
    }

    /// Removes people, who will read nothing more.
    fn remove_members(&self, py: Python<'_>, group: String, members: Vec<String>) -> Result<Group> {
        self.change(py, &group, |client, id| {
            client.remove_members(id, &addresses(client, &members)?)
        })
    }

    /// Makes a member an "admin", a "member" or a "reader".
    fn set_role(
        &self,
        py: Python<'_>,
        group: String,
        member: String,
        role: String,
    ) -> Result<Group> {
        let role = parse_role(&role)?;
        self.change(py, &group, |client, id| client.set_role(id, &client.resolve(&member)?, role))
    }

    /// Leaves a group. Its history stays.
    fn leave_group(&self, py: Python<'_>, group: String) -> Result<()> {
        self.change(py, &group, Client::leave_group).map(drop)
    }

    /// Searches this domain's directory by name, display name or department, pinyin included.
    fn find(&self, py: Python<'_>, text: String) -> Result<Found> {
        self.with(py, |client| Ok(client.find(&text)?.into()))
    }

    /// What the directory last said of some people, offline. Strangers have only an address.
    fn people(&self, py: Python<'_>, names: Vec<String>) -> Result<Vec<Person>> {
        self.with(py, |client| Ok(Person::all(client.people(&addresses(client, &names)?)?)))
    }

    /// Somebody's safety number, and whether their key has changed.
    fn contact(&self, py: Python<'_>, name: String) -> Result<Contact> {
        self.with(py, |client| Ok(client.contact(&client.resolve(&name)?)?.into()))
    }

    /// Accepts somebody's changed key. Compare safety numbers with them first.
    fn accept_key(&self, py: Python<'_>, name: String) -> Result<Contact> {
        self.with(py, |client| Ok(client.accept_key(&client.resolve(&name)?)?.into()))
    }

    /// Starts a backup on the relay under a new recovery code, and returns the code. It voids any
    /// earlier one, and no device keeps it.
    fn new_recovery_code(&self, py: Python<'_>) -> Result<String> {
        self.with(py, |client| {
            let code = RecoveryCode::random(&mut Random::system());
            client.sync()?;
            client.set_recovery_code(&code)?;
            // The code counts now, so it must be returned. A later sync makes up for a failure.
            client.back_up().ok();
            Ok(code.to_string())
        })
    }

    /// A second connection, which can wait for mail while this one sends.
    fn inbox(&self, py: Python<'_>) -> Result<Inbox> {
        self.with(py, |client| Ok(client.try_clone()?.into()))
    }

    /// Locks the vault. Its backup, if it has one, is first brought up to date.
    fn close(&self, py: Python<'_>) -> Result<()> {
        py.detach(|| {
            let client = self.client.lock().unwrap_or_else(PoisonError::into_inner).take();
            match client.map(|mut client| client.back_up()) {
                None | Some(Ok(()) | Err(Error::NotPrimary | Error::NoRecoveryCode)) => Ok(()),
                Some(Err(error)) => Err(error.into()),
            }
        })
    }
}

impl Device {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Client) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| match &mut *self.client.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(client) => work(client),
            None => Err(raise::<ClientError>("the client is closed; open another")),
        })
    }

    /// Syncs first, since the group itself may be news, and so may one's role in it.
    fn change(
        &self,
        py: Python<'_>,
        group: &str,
        queue: impl FnOnce(&mut Client, ConversationId) -> std::result::Result<(), Error> + Send,
    ) -> Result<Group> {
        self.with(py, |client| {
            client.sync()?;
            let id = client.resolve_group(bare(group))?;
            queue(client, id)?;
            see_through(client, &id.into(), &[], None)?;
            Ok(client.group(id)?.into())
        })
    }
}
