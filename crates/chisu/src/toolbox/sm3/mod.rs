//! `chisu sm3`.

mod lanes;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use bstr::ByteSlice;
use chisu_crypto::sm3::{Hmac, Sm3};
use chisu_formats::checksums::{self, Line};
use subtle::ConstantTimeEq;

use super::Toolbox;
use super::files::{Content, Input, Output};
use crate::terminal;
use lanes::{Hasher, hash_files};

#[derive(clap::Args)]
pub struct Args {
    /// Read digests and names from each FILE, and check them
    #[arg(short, long)]
    check: bool,
    /// Use HMAC-SM3, with this file's exact bytes as the key
    #[arg(long, value_name = "KEYFILE")]
    hmac: Option<PathBuf>,
    /// The files to read; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
}

pub fn run(args: &Args, toolbox: &Toolbox) -> anyhow::Result<ExitCode> {
    let hasher = match &args.hmac {
        Some(path) => keyed(path, toolbox)?,
        None => Hasher::Plain(Sm3::new()),
    };
    let mut output = Output::create(None, Content::Text, &[])?;
    let mut failures = 0;
    if args.check {
        for list in &args.files {
            failures += check(list, &hasher, &mut output, toolbox)?;
        }
    } else {
        hash_files(&args.files, &hasher, toolbox.threads, |index, outcome| {
            match outcome {
                Ok(digest) => {
                    let name = args.files[index].as_os_str().as_encoded_bytes();
                    let digits = format!("{}  ", hex::encode(digest));
                    output.write_all(&checksums::format(&digits, name, ""))?;
                }
                Err(error) => {
                    terminal::say(format_args!("{error:#}"));
                    failures += 1;
                }
            }
            Ok(())
        })?;
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn keyed(path: &Path, toolbox: &Toolbox) -> anyhow::Result<Hasher> {
    let key = toolbox.read_key_file(path)?;
    ensure!(!key.is_empty(), "{} is empty; put the key in it", path.display());
    if key.ends_with(b"\n") && key.is_ascii() {
        terminal::say("the key file ends in a line break, which counts as part of the key");
    }
    Ok(Hasher::Keyed(Hmac::new(&key)))
}

/// Returns how many lines fail. One that cannot be read fails too, since its file goes unchecked.
fn check(
    list: &Path,
    hasher: &Hasher,
    output: &mut Output,
    toolbox: &Toolbox,
) -> anyhow::Result<usize> {
    let input = Input::open(Some(list))?;
    let name = input.name().to_owned();
    let listed = checksums::lines(&input.read_all(MAX_LIST_LEN)?);
    let (mut lines, mut unread) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(&listed) {
        match Line::parse(line) {
            Some(line) => lines.push(line),
            None if line.trim_ascii().is_empty() || line.starts_with(b"#") => {}
            None => unread.push(number),
        }
    }
    ensure!(
        !lines.is_empty(),
        "{name} has no line of the form `DIGEST  NAME`; is it the right file?"
    );
    let paths: Vec<_> = lines.iter().map(|line| listed_path(&line.name)).collect();
    let mut failures = 0;
    hash_files(&paths, hasher, toolbox.threads, |index, outcome| {
        let verdict = match outcome {
            Ok(digest) if digest.ct_eq(&lines[index].digest).into() => OK,
            Ok(_) => ": FAILED",
            Err(error) => {
                terminal::say(format_args!("{error:#}"));
                ": FAILED open or read"
            }
        };
        failures += usize::from(verdict != OK);
        Ok(output.write_all(&checksums::format("", &lines[index].name, verdict))?)
    })?;
    if failures > 0 {
        terminal::say(format_args!("{failures} of {} files failed the check", lines.len()));
    }
    if let Some(first) = unread.first() {
        let count = unread.len();
        terminal::say(format_args!(
            "line {first} of {name} is not `DIGEST  NAME` ({count} such in all)"
        ));
    }
    Ok(failures + unread.len())
}

/// Spaces after a name are an editor's, unless a file really has them.
fn listed_path(name: &[u8]) -> PathBuf {
    let (name, trimmed) = (name.to_path_lossy(), name.trim_ascii_end().to_path_lossy());
    if trimmed != name && name.exists() { name } else { trimmed }.into()
}

const OK: &str = ": OK";

/// About two million files.
const MAX_LIST_LEN: usize = 256 << 20;
