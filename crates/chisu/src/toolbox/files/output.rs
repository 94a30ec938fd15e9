//! Where a result goes: a file that appears when it is whole, or a stream.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use chisu_formats::Error;
use chisu_formats::key::{Key, MAX_FILE_LEN};
use chisu_formats::text::{self, Encoding};

use super::screen::Screen;
use super::staged::Staged;
use super::{Input, Named, named, unbuffered};

/// Dropping it before [`finish`](Self::finish) leaves no file behind.
pub struct Output {
    target: Named<File>,
    staged: Option<Staged>,
    /// Present if the target is a terminal.
    screen: Option<Screen>,
}

/// What is written, which decides who may read it and what it may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// A ciphertext or a signature, of no use on a terminal.
    Binary,
    /// The same as text.
    Text,
    /// Raw SM4, which can look like a key. As text if true.
    Raw(bool),
    /// For its owner only.
    Plaintext,
    /// Replaces nothing.
    PublicKey,
    /// For its owner only, and replaces nothing.
    PrivateKey,
}

impl Output {
    /// No path, or `-`, is standard output. `key_files` are canonical.
    pub fn create(
        path: Option<&Path>,
        content: Content,
        key_files: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let path = named(path);
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let (file, staged) = match path {
            None => (unbuffered(io::stdout())?, None),
            Some(path) => {
                open(path, content, key_files).with_context(|| format!("cannot write {name}"))?
            }
        };
        let screen = file.is_terminal().then(Screen::default);
        let output = Self { target: Named { name, file }, staged, screen };
        if matches!(content, Content::Binary | Content::Raw(false)) {
            output.expect_binary()?;
        }
        Ok(output)
    }

    /// Refuses a terminal.
    pub fn expect_binary(&self) -> anyhow::Result<()> {
        ensure!(
            self.screen.is_none(),
            "the result is binary, which a terminal cannot show; add -o FILE"
        );
        Ok(())
    }

    /// The file, if nobody sees it before [`finish`](Self::finish).
    pub fn staged(&mut self) -> Option<&mut Named<File>> {
        self.staged.is_some().then_some(&mut self.target)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        if let Some(screen) = self.screen {
            self.target.write_all(screen.finish().as_bytes())?;
        }
        let Named { name, file } = self.target;
        let Some(staged) = self.staged else { return Ok(()) };
        staged.publish(&file).with_context(|| format!("cannot write {name}"))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(screen) = &mut self.screen else { return self.target.write(bytes) };
        self.target.write_all(screen.show(bytes).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.flush()
    }
}

fn open(
    path: &Path,
    content: Content,
    key_files: &[PathBuf],
) -> anyhow::Result<(File, Option<Staged>)> {
    let existing = fs::metadata(path).ok();
    let is_stream =
        ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    if is_stream || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device, a pipe or a file that the shell has opened must stay what it is.
        return Ok((File::options().write(true).append(is_stream).open(path)?, None));
    }
    let is_key = matches!(content, Content::PublicKey | Content::PrivateKey);
    let is_private = matches!(content, Content::Plaintext | Content::PrivateKey);
    let mut path = follow_links(path)?;
    if let Some(existing) = &existing {
        path = path.canonicalize()?;
        ensure!(!is_key, "it exists, and a key never replaces a file; choose another name");
        ensure!(
            !key_files.contains(&path) && !holds_key(&path, content),
            "it holds a key, which is never overwritten; choose another name"
        );
        ensure!(!existing.permissions().readonly(), "it is read-only; choose another name");
    }
    let (file, staged) = Staged::create(path, is_private, is_key, existing.as_ref())?;
    Ok((file, Some(staged)))
}

/// What a link points to is written, and not the link, even if that does not exist yet.
fn follow_links(path: &Path) -> anyhow::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        let target = path.read_link()?;
        path.pop();
        path.push(target);
    }
    bail!("its links go round in a circle; choose another name")
}

/// A key that cannot be used counts too. Any 16, 32 or 33 bytes pass for a bare key, so those count
/// only where their name says so, or they cannot be an earlier result of the same command.
fn holds_key(path: &Path, content: Content) -> bool {
    let Ok(file) = Input::open(Some(path)).and_then(|file| file.read_all(MAX_FILE_LEN)) else {
        return false;
    };
    let text = text::decode(&file);
    let spelt = Encoding::detect(&file).and_then(|encoding| encoding.decode(&text));
    let could_be_ours = match content {
        Content::Raw(as_text) => as_text || spelt.is_none(),
        Content::Plaintext => spelt.is_none(),
        _ => false,
    };
    let could_be_ours = could_be_ours && !is_named_as_key(path);
    let lengths = [file.len(), text.trim_end().len(), spelt.map_or(0, |bytes| bytes.len())];
    let is_bare = lengths.iter().any(|length| matches!(length, 16 | 32 | 33));
    match Key::read(&file, None) {
        _ if is_bare => !could_be_ours,
        Ok(Key::Integer(_)) => !could_be_ours,
        Ok(_)
        | Err(
            Error::NeedsPassphrase
            | Error::Enveloped
            | Error::OtherAlgorithm(_)
            | Error::Limit(_)
            | Error::KeyMismatch
            | Error::SeveralKeys,
        ) => true,
        Err(_) => text.contains("PRIVATE KEY-----") || is_key_store(path),
    }
}

fn is_named_as_key(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    ["key", "priv", "secret", "钥"].iter().any(|word| name.contains(word))
}

/// These are known by name, as some of their forms cannot be read.
fn is_key_store(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["pfx", "p12", "jks", "p8"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
