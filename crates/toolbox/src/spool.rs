//! Copies of a ciphertext that can be read twice, and that nobody can change in between.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

/// Runs a decryption that is known to be good only at its end, and lets nothing out before then.
pub fn verify_first<E: From<io::Error>>(
    ciphertext: impl Read + Send,
    output: &mut (dyn Write + Send),
    decrypt: impl Fn(&mut (dyn Read + Send), &mut (dyn Write + Send)) -> Result<(), E>,
) -> Result<(), E> {
    let mut first_pass = Tee { input: ciphertext, copy: new() };
    decrypt(&mut first_pass, &mut io::sink())?;
    first_pass.copy.rewind()?;
    decrypt(&mut first_pass.copy, output)
}

/// An empty spool. Never give it plaintext, as it may reach the disk.
pub fn new() -> Named<SpooledTempFile> {
    Named { name: "a temporary file (TMPDIR moves it)".into(), file: SpooledTempFile::new(MEMORY) }
}

/// Keeps a copy of all that is read.
struct Tee<R> {
    input: R,
    copy: Named<SpooledTempFile>,
}

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.input.read(buffer)?;
        self.copy.write_all(&buffer[..len]).map(|()| len)
    }
}

/// A file whose errors say which file it is.
pub struct Named<F> {
    /// As the user knows it.
    pub name: String,
    /// The file itself.
    pub file: F,
}

impl<F> Named<F> {
    /// `error`, with what was tried on which file.
    pub fn explain(&self, verb: &str, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", self.name))
    }
}

impl<F: Read> Read for Named<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|error| self.explain("read", &error))
    }
}

impl<F: Write> Write for Named<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.explain("write", &error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| self.explain("write", &error))
    }
}

impl<F: Seek> Seek for Named<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).map_err(|error| self.explain("seek in", &error))
    }
}

/// A longer spool moves to a file that has no name.
const MEMORY: usize = 4 << 20;
