//! A throw-away relay and its people. The relay has a process of its own, so that the processor time
//! and the memory of this one are the clients'.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use chisu_client::{Address, Client, Entry, Options};
use chisu_core::passphrase::Cost;
use chisu_relay::Relay;
use tempfile::TempDir;

use crate::domain::{PASSPHRASE, Running};

pub struct Site {
    /// Only makes invitations.
    admin: Relay,
    _relay: Running,
    enrolled: AtomicUsize,
    crowd: Vec<Address>,
    folder: TempDir,
}

/// Serves until standard input closes, so that it ends with its parent however that ends.
pub fn serve(folder: &Path) -> anyhow::Result<()> {
    let relay = Relay::found_or_open(folder, &"example.org".parse()?, Default::default())?;
    let server = relay.listen(Some("127.0.0.1:0"), &[])?;
    println!("listening on {}", server.address());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

impl Site {
    pub fn start(parent: &Path) -> anyhow::Result<Self> {
        let folder = std::fs::create_dir_all(parent)
            .and_then(|()| TempDir::with_prefix_in("chisu-scale-", parent))
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        let data = folder.path().join("relay");
        let mut command = Command::new(std::env::current_exe()?);
        let mut relay = Running::start(command.arg("relay").arg(&data).stdin(Stdio::piped()))?;
        relay.lines.next().context("the relay did not start")??;
        let admin = Relay::open(&data, Default::default())?;
        Ok(Self { admin, _relay: relay, enrolled: AtomicUsize::new(0), crowd: Vec::new(), folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A new person, who knows nobody's key yet.
    pub fn enrol(&self) -> anyhow::Result<Client> {
        let name = format!("person{}", self.enrolled.fetch_add(1, Ordering::Relaxed));
        let invitation = self.admin.invite(&name.parse()?, Duration::from_hours(1))?;
        let mut client = Client::join(&self.path(&name), &invitation, PASSPHRASE, options())?;
        sync(&mut client).map(|()| client)
    }

    pub fn open(&self, person: &Address) -> anyhow::Result<Client> {
        Ok(Client::open(&self.path(&person.name.to_string()), PASSPHRASE, options())?)
    }

    /// People to fill a group with. Every job gets the same ones, and their clients are closed.
    pub fn crowd(&mut self, count: usize) -> anyhow::Result<Vec<Address>> {
        let missing = vec![(); count.saturating_sub(self.crowd.len())];
        let new = on_every_core(&missing, |()| Ok(self.enrol()?.address().clone()))?;
        self.crowd.extend(new);
        Ok(self.crowd[..count].into())
    }
}

/// A sync that refuses nothing and leaves nothing unsent.
pub fn sync(client: &mut Client) -> anyhow::Result<()> {
    let report = client.sync()?;
    ensure!(report.rejected.is_empty() && report.delayed.is_empty(), "a sync gave {report:?}");
    Ok(())
}

/// Syncs, and takes the new messages.
pub fn receive(client: &mut Client) -> anyhow::Result<Vec<Entry>> {
    sync(client)?;
    let mut messages = Vec::new();
    while let Some(mut batch) = client.unshown()? {
        messages.extend(batch.entries.drain(..).filter(|entry| entry.message().is_some()));
        client.mark_shown(batch)?;
    }
    Ok(messages)
}

pub fn check_texts(entries: &[Entry], texts: &[String]) -> anyhow::Result<()> {
    let same = entries.iter().map(Entry::text).eq(texts.iter().map(|text| Some(text.as_str())));
    ensure!(same, "{} messages were read, and not the {} expected", entries.len(), texts.len());
    Ok(())
}

/// For the set-up, which takes far longer than what is timed.
pub fn on_every_core<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> anyhow::Result<U> + Sync,
) -> anyhow::Result<Vec<U>> {
    let share = items.len().div_ceil(options().threads.get()).max(1);
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .chunks(share)
            .map(|some| scope.spawn(|| some.iter().map(&work).collect::<Vec<_>>()))
            .collect();
        let results = threads.into_iter().flat_map(|thread| {
            thread.join().unwrap_or_else(|_| vec![Err(anyhow!("a thread panicked"))])
        });
        results.collect()
    })
}

/// No job counts unlocking, and thousands of real unlocks would take minutes.
fn options() -> Options {
    Options { passphrase_cost: Cost { memory_kib: 8, passes: 1, lanes: 1 }, ..Options::default() }
}
