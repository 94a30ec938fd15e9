//! A bot that answers every direct message with its own text.
//!
//! ```text
//! chisu --home echo-home join LINK
//! CHISU_PASSPHRASE=... cargo run --release -p chisu-client --example echo_bot -- echo-home
//! ```

use std::path::PathBuf;
use std::time::Duration;

use chisu_client::{Chat, Client, Draft, Error, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: echo_bot HOME")?);
    let passphrase = std::env::var("CHISU_PASSPHRASE").map_err(|_| "set CHISU_PASSPHRASE")?;
    let mut bot =
        Client::open(&home, &passphrase, Options::default()).map_err(|e| e.to_string())?;
    println!("answering as {}", bot.address());
    loop {
        match take_turn(&mut bot) {
            Ok(()) => {}
            Err(Error::Link(error)) => {
                eprintln!("{error}");
                std::thread::sleep(Duration::from_secs(2));
            }
            Err(error) => return Err(error.to_string().into()),
        }
    }
}

fn take_turn(bot: &mut Client) -> Result<(), Error> {
    let report = bot.receive()?;
    while let Some(batch) = bot.unshown()? {
        for entry in &batch.entries {
            // In a group it would answer everybody, and two bots would answer each other for ever.
            let is_direct = entry.conversation == Chat::Person(entry.from.clone());
            let Some(text) = entry.text().filter(|_| is_direct && entry.status.is_none()) else {
                continue;
            };
            // After a crash the batch comes again. The key keeps the bot from answering twice.
            let answer = Draft { text, key: Some(&entry.id.to_string()), ..Draft::default() };
            match bot.queue_all(&entry.conversation, &[answer]) {
                Ok(_) => {}
                Err(error @ (Error::KeyChanged(_) | Error::Blocked(_))) => eprintln!("{error}"),
                Err(error) => return Err(error),
            }
        }
        bot.mark_shown(batch)?;
    }
    // The next turn sends the answers, with the receipts.
    if report.more { Ok(()) } else { bot.wait(Duration::MAX) }
}
