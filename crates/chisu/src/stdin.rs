//! Standard input, which can serve one purpose in a run.

use std::fs::File;
use std::io::{self, IsTerminal, Stdin};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::ensure;
use same_file::Handle;

use crate::{terminal, text};

/// Fails the second time. Two readers would lose data, or take a passphrase for a message.
pub fn claim() -> anyhow::Result<Stdin> {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    ensure!(
        !CLAIMED.swap(true, Ordering::Relaxed),
        "standard input cannot hold both of two things, such as a passphrase and data; use a file"
    );
    Ok(io::stdin())
}

/// Claims standard input if `file` is another name for it.
pub fn claim_if_same(file: &File) -> anyhow::Result<()> {
    let same = Handle::from_file(file.try_clone()?).ok() == Some(Handle::stdin()?);
    if same { claim().map(drop) } else { Ok(()) }
}

/// All of it as text, with a hint if somebody is typing.
pub fn whole(what: &str) -> anyhow::Result<String> {
    let input = claim()?;
    if input.is_terminal() {
        terminal::say(format_args!("type {what}, then press Ctrl-D on a line of its own"));
    }
    text::whole(input)
}
