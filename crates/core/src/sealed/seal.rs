//! Writing a sealed file.

use std::io::{Read, Write};
use std::num::NonZeroUsize;

use chisu_crypto::sm2::SecretKey;

use super::chunks::{self, Chunks, PER_BATCH, PLAIN_LEN};
use super::header::{Fields, SIGNED, check_counts};
use super::pipeline::Pipeline;
use super::recipient::Entry;
use super::{Digest, Error, FileKey, Header, Recipient, SIGNER_ID};
use crate::environment::Random;

/// Seals one file.
pub struct Sealer {
    key: FileKey,
    fields: Fields,
    threads: NonZeroUsize,
}

impl Sealer {
    /// A file that each of `recipients` can open.
    pub fn new(recipients: &[Recipient], random: &mut Random) -> Result<Self, Error> {
        if recipients.is_empty() {
            return Err(Error::Recipients);
        }
        let passphrases = recipients.iter().filter(|to| matches!(to, Recipient::Passphrase(..)));
        check_counts(recipients.len(), passphrases.count())?;
        let mut sealer = Self::with_key(FileKey::random(random), random);
        for &recipient in recipients {
            sealer.fields.entries.push(Entry::wrap(&sealer.key, recipient, random)?);
        }
        Ok(sealer)
    }

    /// A file with no recipients, whose key travels by another way, as an attachment's does.
    pub fn with_key(key: FileKey, random: &mut Random) -> Self {
        let fields = Fields { flags: 0, salt: random.bytes(), entries: Vec::new() };
        Self { key, fields, threads: NonZeroUsize::MIN }
    }

    /// Shares the work among threads. The default is the caller's alone.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Seals all of `input`.
    pub fn seal(self, input: impl Read + Send, output: impl Write + Send) -> Result<(), Error> {
        self.write(false, input, output).map(drop)
    }

    /// Seals all of `input`, and returns the file's digest.
    pub fn seal_digested(
        self,
        input: impl Read + Send,
        output: impl Write + Send,
    ) -> Result<Digest, Error> {
        Ok(self.write(true, input, output)?.1)
    }

    /// Seals all of `input`, and signs the file.
    pub fn seal_signed(
        mut self,
        signer: &SecretKey,
        input: impl Read + Send,
        mut output: impl Write + Send,
        random: &mut Random,
    ) -> Result<(), Error> {
        self.fields.flags = SIGNED;
        let (chunks, digest) = self.write(true, input, &mut output)?;
        let signature = signer.sign(SIGNER_ID, &digest, random).map_err(|_| Error::WrongSigner)?;
        Ok(output.write_all(&chunks.seal_trailer(&signature)?)?)
    }

    /// The digest means nothing unless `digesting`.
    fn write(
        self,
        digesting: bool,
        input: impl Read + Send,
        mut output: impl Write + Send,
    ) -> Result<(Chunks, Digest), Error> {
        let header = Header::new(self.fields, &self.key);
        output.write_all(&header.to_bytes())?;
        let chunks = header.chunks(&self.key);
        let mut tally = chunks.tally();
        Pipeline { batch_len: PER_BATCH * PLAIN_LEN, tail_len: 0, threads: self.threads }.run(
            input,
            |_| Ok(()),
            |batch| {
                let len = batch.bytes().len();
                chunks.seal(batch)?;
                Ok::<_, Error>((if digesting { chunks::digests(batch) } else { Vec::new() }, len))
            },
            |sealed, (digests, len)| {
                tally.add(&digests, len);
                Ok(output.write_all(sealed)?)
            },
        )?;
        Ok((chunks, tally.finish()))
    }
}
