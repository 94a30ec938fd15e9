//! A file or standard input, with a progress bar on a terminal.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, ensure};
use chisu_formats::Bytes;
use indicatif::{HumanBytes, ProgressBar};

use super::watched::Watched;
use super::{Named, named, unbuffered};

pub struct Input {
    source: Named<File>,
    /// Reads in place of `source`.
    watched: Option<Watched>,
    len: Option<u64>,
    position: u64,
    progress: Option<ProgressBar>,
}

impl Input {
    /// No path, or `-`, is standard input.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let (name, file) = match named(path) {
            Some(path) => (path.display().to_string(), File::open(path)),
            None => ("standard input".into(), unbuffered(crate::stdin::claim()?)),
        };
        let mut file = file.with_context(|| format!("cannot open {name}"))?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "{name} is a folder; name a file, or pack it with tar");
        let is_whole_file = metadata.is_file() && file.stream_position()? == 0;
        let len = Some(metadata.len()).filter(|&len| is_whole_file && len > SMALL_LEN);
        Ok(Self { source: Named { name, file }, watched: None, len, position: 0, progress: None })
    }

    /// The bar appears only on a terminal, and only once the input has proved long.
    pub fn with_progress(self) -> Self {
        Self { progress: Some(crate::progress::bar(self.len)), ..self }
    }

    /// Lets a pipeline give up on a pipe that has stalled. Never for plaintext.
    pub fn watched(self) -> io::Result<Self> {
        let file = &self.source.file;
        if file.metadata()?.is_file() {
            return Ok(self);
        }
        Ok(Self { watched: Some(Watched::new(file.try_clone()?)?), ..self })
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The length, if this is a large file that can seek.
    pub fn known_len(&self) -> Option<u64> {
        self.len
    }

    pub fn read_all(mut self, limit: usize) -> anyhow::Result<Bytes> {
        let bytes = read_start(&mut self, limit + 1)?;
        let (name, size) = (self.name(), HumanBytes(limit as u64));
        ensure!(bytes.len() <= limit, "{name} is over the limit of {size}; is it the right file?");
        Ok(bytes)
    }
}

/// The next `len` bytes, or all that remain, with no copy left in freed memory.
pub fn read_start(mut input: impl Read, len: usize) -> io::Result<Bytes> {
    let mut bytes = Bytes::default();
    loop {
        let room = (8 * bytes.len()).max(4096).min(len);
        let mut larger = Bytes::new(Vec::with_capacity(room));
        larger.extend_from_slice(&bytes);
        (&mut input).take((room - bytes.len()) as u64).read_to_end(&mut larger)?;
        bytes = larger;
        if bytes.len() < room || room == len {
            return Ok(bytes);
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match &mut self.watched {
            Some(pipe) => pipe.read(buffer).map_err(|error| self.source.explain("read", &error)),
            None => self.source.read(buffer),
        }?;
        self.position += len as u64;
        if let Some(bar) = self.progress.as_ref().filter(|_| self.position > QUIET_LEN) {
            bar.set_position(self.position);
        }
        Ok(len)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.source.seek(to)?;
        Ok(self.position)
    }
}

/// The files of `/proc` and `/sys` give false lengths, all of them smaller than this.
const SMALL_LEN: u64 = 1 << 20;

const QUIET_LEN: u64 = 16 << 20;
