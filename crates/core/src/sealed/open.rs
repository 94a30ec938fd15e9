//! Reading a sealed file's body.

use std::io::{Read, Write};
use std::num::NonZeroUsize;

use chisu_crypto::sm2::{PublicKey, Signature};

use super::chunks::{self, Chunks, PER_BATCH, SEALED_LEN, TRAILER_LEN};
use super::pipeline::Pipeline;
use super::{Digest, Error, SIGNER_ID};

/// Opens what follows an unlocked [`Header`](super::Header), any number of times.
///
/// Only chunks whose tags match are written. But that the file is whole, and who made it, is known
/// only at its end: discard the output after an error, or open it first into [`std::io::sink`].
pub struct Opener {
    chunks: Chunks,
    is_signed: bool,
    threads: NonZeroUsize,
}

impl Opener {
    pub(super) fn new(chunks: Chunks, is_signed: bool) -> Self {
        Self { chunks, is_signed, threads: NonZeroUsize::MIN }
    }

    /// Shares the work among threads. The default is the caller's alone.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Whether the file carries a signature, by anyone.
    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// Opens the file, whoever made it.
    pub fn open(&self, input: impl Read + Send, output: impl Write + Send) -> Result<(), Error> {
        self.read(false, input, output).map(drop)
    }

    /// Opens the file, and checks that `signer` signed it.
    pub fn open_signed(
        &self,
        signer: &PublicKey,
        input: impl Read + Send,
        output: impl Write + Send,
    ) -> Result<(), Error> {
        if !self.is_signed {
            return Err(Error::NotSigned);
        }
        let (digest, signature) = self.read(true, input, output)?;
        let signature = signature.ok_or(Error::NotSigned)?;
        signer.verify(SIGNER_ID, &digest, &signature).map_err(|_| Error::WrongSigner)
    }

    /// Opens the file, and checks it against what [`seal_digested`](super::Sealer::seal_digested)
    /// returned.
    pub fn open_digested(
        &self,
        expected: &Digest,
        input: impl Read + Send,
        output: impl Write + Send,
    ) -> Result<(), Error> {
        let (digest, _) = self.read(true, input, output)?;
        if digest == *expected { Ok(()) } else { Err(Error::WrongDigest) }
    }

    /// The digest means nothing unless `digesting`.
    fn read(
        &self,
        digesting: bool,
        input: impl Read + Send,
        mut output: impl Write + Send,
    ) -> Result<(Digest, Option<Signature>), Error> {
        let tail_len = if self.is_signed { TRAILER_LEN } else { 0 };
        let (mut tally, mut signature) = (self.chunks.tally(), None);
        let pipeline =
            Pipeline { batch_len: PER_BATCH * SEALED_LEN, tail_len, threads: self.threads };
        pipeline.run_watching(
            input,
            |batch| self.chunks.check_so_far(batch, tail_len),
            |batch| {
                if batch.is_last && self.is_signed {
                    signature = Some(self.chunks.open_trailer(batch)?);
                }
                Ok::<_, Error>(())
            },
            |batch| {
                let digests = if digesting { chunks::digests(batch) } else { Vec::new() };
                self.chunks.open(batch).map(|()| digests)
            },
            |plaintext, digests| {
                tally.add(&digests, plaintext.len());
                Ok(output.write_all(plaintext)?)
            },
        )?;
        Ok((tally.finish(), signature))
    }
}
