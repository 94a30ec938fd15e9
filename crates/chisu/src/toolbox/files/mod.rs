//! A command's input and output, and the ways in which bytes get from one to the other.

mod input;
mod output;
mod screen;
mod watched;

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chisu_formats::text::{self, Encoder};
use chisu_toolbox::spool::{self, Named};
use same_file::Handle;

pub use chisu_toolbox::destination::Content;
pub use input::{Input, read_start};
pub use output::Output;

use super::Toolbox;

#[derive(clap::Args)]
pub struct Files {
    /// Write here, and only if all goes well [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The file to read [default: standard input]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,
}

/// How a ciphertext or a signature is spelt.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Encoding {
    #[default]
    Binary,
    Hex,
    Base64,
}

pub type Reader<'a> = &'a mut (dyn Read + Send);
pub type Writer<'a> = &'a mut (dyn Write + Send);

impl Files {
    pub fn input(&self) -> anyhow::Result<Input> {
        Ok(Input::open(self.input.as_deref())?.with_progress())
    }

    pub fn output(&self, content: Content, toolbox: &Toolbox) -> anyhow::Result<Output> {
        // `chisu seal f >> f` would read its own output until the disk is full.
        ensure!(
            named(self.output.as_deref()).is_some() || !self.output_is_input(),
            "standard output is the input file; use -o"
        );
        Output::create(self.output.as_deref(), content, &toolbox.key_files.borrow())
    }

    /// Whether both are one file, by any name or redirection.
    pub fn output_is_input(&self) -> bool {
        let file = |path: Option<&Path>, stream: fn() -> io::Result<Handle>| match named(path) {
            // Opening a named pipe would wait for its other end.
            Some(path) => path.is_file().then(|| Handle::from_path(path).ok())?,
            None => stream().ok().filter(|it| it.as_file().metadata().is_ok_and(|it| it.is_file())),
        };
        file(self.output.as_deref(), Handle::stdout)
            .is_some_and(|output| Some(output) == file(self.input.as_deref(), Handle::stdin))
    }
}

/// No path, or `-`, is a standard stream.
fn named(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

impl Encoding {
    pub fn text(self) -> Option<text::Encoding> {
        match self {
            Self::Binary => None,
            Self::Hex => Some(text::Encoding::Hex),
            Self::Base64 => Some(text::Encoding::Base64),
        }
    }

    pub fn content(self) -> Content {
        if self == Self::Binary { Content::Binary } else { Content::Text }
    }

    /// Encodes all that `write` writes, on one line unless it `wraps`.
    pub fn write(
        self,
        output: &mut Output,
        wraps: bool,
        write: impl FnOnce(Writer) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Some(encoding) = self.text() else { return write(output) };
        let mut encoder = Encoder::new(output, encoding, wraps);
        write(&mut encoder)?;
        Ok(encoder.finish()?)
    }

    /// Writes a ciphertext whose start depends on its whole body. `write_body` returns what goes
    /// before and after it. A file gets the body at once, if the start's length is known.
    pub fn write_framed(
        self,
        output: &mut Output,
        start_len: Option<usize>,
        write_body: impl FnOnce(Writer) -> anyhow::Result<(Vec<u8>, Vec<u8>)>,
    ) -> anyhow::Result<()> {
        if let (Self::Binary, Some(start_len), Some(file)) = (self, start_len, output.staged()) {
            file.seek(SeekFrom::Start(start_len as u64))?;
            let (start, end) = write_body(file)?;
            ensure!(start.len() == start_len, "the input changed while it was read; try again");
            file.write_all(&end)?;
            file.rewind()?;
            return Ok(file.write_all(&start)?);
        }
        let mut body = spool::new();
        let (start, end) = write_body(&mut body)?;
        body.rewind()?;
        self.write(output, false, |output| copy(start.chain(body).chain(&end[..]), output))
    }
}

/// Runs a decryption that is known to be good only at its end, and lets nothing out before then.
pub fn release_verified(
    mut ciphertext: impl Read + Send,
    output: &mut Output,
    decrypt: impl Fn(Reader, Writer) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if output.staged().is_some() {
        return decrypt(&mut ciphertext, output);
    }
    spool::verify_first(ciphertext, output, decrypt)
}

/// A copy that can be read twice, and that nobody can change in between. Never for plaintext.
pub fn spool(ciphertext: impl Read) -> anyhow::Result<impl Read + Seek + Send> {
    let mut spool = spool::new();
    copy(ciphertext, &mut spool)?;
    spool.rewind().context("cannot read a temporary file")?;
    Ok(spool)
}

fn copy(input: impl Read, output: Writer) -> anyhow::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(64 << 10, input), output)?;
    Ok(())
}

/// A standard stream as a file: with no buffer, which would split writes and keep secrets.
#[cfg(unix)]
fn unbuffered(stream: impl std::os::fd::AsFd) -> io::Result<std::fs::File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

#[cfg(windows)]
fn unbuffered(stream: impl std::os::windows::io::AsHandle) -> io::Result<std::fs::File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
