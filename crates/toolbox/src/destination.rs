//! What a result may replace, and who may read it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use chisu_formats::key::{Key, MAX_FILE_LEN};
use chisu_formats::text::{self, Encoding};
use chisu_formats::{Bytes, Error};

use crate::Staged;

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

/// Opens `path` for `content`, unless that would destroy a key. A file comes with the [`Staged`] that
/// puts it in place; a device or a pipe is written as it is. `key_files` are canonical.
pub fn open(
    path: &Path,
    content: Content,
    key_files: &[PathBuf],
) -> io::Result<(File, Option<Staged>)> {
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
        ensure(!is_key, "it exists, and a key never replaces a file; choose another name")?;
        ensure(
            !key_files.contains(&path) && !holds_key(&path, content),
            "it holds a key, which is never overwritten; choose another name",
        )?;
        ensure(!existing.permissions().readonly(), "it is read-only; choose another name")?;
    }
    let (file, staged) = Staged::create(path, is_private, is_key, existing.as_ref())?;
    Ok((file, Some(staged)))
}

fn ensure(condition: bool, otherwise: &str) -> io::Result<()> {
    if condition { Ok(()) } else { Err(io::Error::new(io::ErrorKind::AlreadyExists, otherwise)) }
}

/// What a link points to is written, and not the link, even if that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        let target = path.read_link()?;
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its links go round in a circle; choose another name"))
}

/// A key that cannot be used counts too. Any 16, 32 or 33 bytes pass for a bare key, so those count
/// only where their name says so, or they cannot be an earlier result of the same command.
fn holds_key(path: &Path, content: Content) -> bool {
    let Ok(file) = read_key_sized(path) else { return false };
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

fn read_key_sized(path: &Path) -> io::Result<Bytes> {
    if fs::metadata(path)?.len() > MAX_FILE_LEN as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    fs::read(path).map(Bytes::new)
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
