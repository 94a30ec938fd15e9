//! `demo`: a throw-away domain and two people, on the real relay, link and client.

mod page;
mod steps;
#[cfg(feature = "app")]
mod windows;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chisu_client::{Client, Draft, Options, Status};
use chisu_relay::{Relay, Value};

use self::page::{field, heading, line};
use self::steps::Recorder;
use crate::terminal::Safe;
use crate::{process, text};

#[derive(clap::Args)]
pub struct Args {
    /// Send this file's lines in place of the sample conversation
    file: Option<PathBuf>,
    /// At a terminal, print the two windows' addresses, and do not open a browser
    #[cfg(feature = "app")]
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let texts = args.file.as_deref().map_or_else(|| Ok(SAMPLE.map(String::from).into()), read)?;
    let folder = tempfile::Builder::new().prefix("chisu-demo-").tempdir();
    let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
    let path = folder.path().to_owned();
    // The demonstration goes on writing meanwhile, which can make one try fail.
    process::on_interrupt(move || {
        (0..10).find(|_| std::fs::remove_dir_all(&path).is_ok());
    })?;

    heading("Found a domain")?;
    let relay_folder = folder.path().join("relay");
    let relay = Relay::found_or_open(&relay_folder, &"example.org".parse()?, Default::default())?;
    let server = relay.listen(Some("127.0.0.1:0"), &[])?;
    let blank = database(&relay_folder)?;
    field("relay", format_args!("{} on {}", relay.domain(), server.address()))?;
    field("link", "TLS 1.3, TLS_SM4_GCM_SM3, curveSM2MLKEM768, raw SM2 keys")?;
    let engine = chisu_crypto::cpu::back_ends().into_iter().map(|(a, b)| format!("{a} on {b}"));
    field("engine", engine.collect::<Vec<_>>().join(", "))?;

    heading("Enrol two people: each makes half of a key, and the authority the other half")?;
    let recorder = Recorder::default();
    let passphrase = hex::encode(rand::random::<[u8; 8]>());
    let [alice, bob] =
        PEOPLE.map(|name| enrol(&relay, &folder.path().join(name), name, &passphrase, &recorder));
    let (mut alice, mut bob) = (alice?, bob?);
    let number = alice.contact(&bob.address().clone())?.safety_number;
    bob.verify(&alice.address().clone(), &number)?;
    field("safety", format_args!("{number}\nis the same on both devices"))?;

    heading("Alice sends while Bob is offline: Lu's steps for the first message")?;
    let start = Instant::now();
    let drafts: Vec<_> = texts.iter().map(|text| Draft { text, ..Draft::default() }).collect();
    let ids = alice.queue_all(&bob.address().clone(), &drafts)?;
    alice.sync()?;
    let mut elapsed = start.elapsed();
    field("text", &texts[0])?;
    recorder.show()?;

    heading("What the relay stored")?;
    show_tables(&relay)?;
    search(&database(&relay_folder)?, &blank, &texts)?;

    heading("Bob comes online")?;
    let start = Instant::now();
    bob.sync()?;
    alice.sync()?;
    elapsed += start.elapsed();
    recorder.show()?;
    for id in ids {
        ensure!(
            alice.status(id)? == Status::Delivered,
            "a message got no receipt; please report this"
        );
    }

    heading("The conversation, from Bob's vault")?;
    bob.queue(&alice.address().clone(), "收到，谢谢！")?;
    for client in [&mut bob, &mut alice] {
        client.sync()?;
    }
    bob.sync()?;
    show_history(&bob, &alice, &texts)?;
    line(format_args!(
        "\nBob has all {} of Alice's messages, and she has a receipt for each: {} ms in all.",
        texts.len(),
        elapsed.as_millis()
    ))?;
    #[cfg(feature = "app")]
    if windows::has_audience() {
        windows::serve([alice, bob], folder.path(), &passphrase, !args.no_open)?;
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<Vec<String>> {
    let read = || -> anyhow::Result<Vec<String>> {
        let lines = text::lines(File::open(path)?).take(MAX_LINES + 1);
        let texts: Vec<String> = lines.collect::<Result<_, _>>()?;
        ensure!(!texts.is_empty(), "it is empty; give a file with a message on each line");
        ensure!(texts.len() <= MAX_LINES, "it has more than {MAX_LINES} lines; give a shorter one");
        Ok(texts)
    };
    read().with_context(|| format!("cannot send {}", path.display()))
}

fn enrol(
    relay: &Relay,
    home: &Path,
    name: &str,
    passphrase: &str,
    recorder: &Recorder,
) -> anyhow::Result<Client> {
    let invitation = relay.invite(&name.parse()?, Duration::from_hours(1))?;
    let (observer, threads) = (Some(recorder.observer()), process::threads()?);
    let options = Options { observer, threads, ..Options::default() };
    let client = Client::join(home, &invitation, passphrase, options)?;
    field(
        name,
        format_args!("{:.44}… makes device {}", invitation.to_string(), client.device_id()),
    )?;
    Ok(client)
}

fn show_tables(relay: &Relay) -> anyhow::Result<()> {
    for table in relay.dump()? {
        let Some(row) = table.rows.last() else { continue };
        let cells = table.columns.iter().zip(row).map(|(column, value)| match value {
            Value::Blob(bytes) => format!("{column}={}", page::brief(bytes, 4)),
            Value::Integer(number) => format!("{column}={number}"),
        });
        let (count, cells) = (table.rows.len(), cells.collect::<Vec<_>>());
        field(&table.name, format_args!("row {count} of {count}: {}", cells.join(" ")))?;
    }
    Ok(())
}

fn database(folder: &Path) -> std::io::Result<Vec<u8>> {
    Ok([std::fs::read(folder.join("relay.db"))?, std::fs::read(folder.join("relay.db-wal"))?]
        .concat())
}

/// Leaves out texts so short that random bytes hold them, and words of the `blank` database's schema.
fn search(stored: &[u8], blank: &[u8], texts: &[String]) -> anyhow::Result<()> {
    let (bytes, stored, blank) =
        (stored.len(), String::from_utf8_lossy(stored), String::from_utf8_lossy(blank));
    let telling =
        texts.iter().map(String::as_str).filter(|text| text.len() >= 8 && !blank.contains(text));
    let texts: Vec<&str> = telling.take(SHOWN).collect();
    let leaked =
        texts.iter().chain(&["alice", "example.org"]).any(|needle| stored.contains(needle));
    ensure!(!leaked, "the relay's database holds readable text; please report this");
    let count = texts.len();
    Ok(field(
        "search",
        format_args!("no address, and none of {count} texts, is in its {bytes} bytes"),
    )?)
}

fn show_history(bob: &Client, alice: &Client, sent: &[String]) -> anyhow::Result<()> {
    let entries: Vec<_> = bob.history(alice.address()).collect::<Result<_, _>>()?;
    let from_alice = entries.iter().filter(|entry| entry.from == *alice.address());
    let intact =
        from_alice.map(|entry| entry.text()).eq(sent.iter().map(|text| Some(text.as_str())));
    ensure!(intact, "Bob's history is not what Alice sent; please report this");
    for (index, entry) in entries.iter().enumerate() {
        let status = entry.status.map(|status| format!(" ({})", status.name())).unwrap_or_default();
        if index < SHOWN || index + 1 == entries.len() {
            let text = Safe(entry.text().unwrap_or_default());
            line(format_args!("  {}{status}: {text}", entry.from))?;
        } else if index == SHOWN {
            line(format_args!("  … and {} more", entries.len() - SHOWN - 1))?;
        }
    }
    Ok(())
}

const PEOPLE: [&str; 2] = ["alice", "bob"];

const SAMPLE: [&str; 3] = [
    "客从远方来，遗我双鲤鱼。呼儿烹鲤鱼，中有尺素书。",
    "The relay cannot read this 🔒",
    "Two lines,\nin one message.",
];

/// The messages that are printed.
const SHOWN: usize = 50;

/// All of them wait in one mailbox, which holds twice as many.
const MAX_LINES: usize = 100_000;
