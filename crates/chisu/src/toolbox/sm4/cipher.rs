//! Each mode of SM4 over a stream.

use std::io::Read;

use anyhow::{anyhow, ensure};
use chisu_core::sealed::pipeline::{Batch, Pipeline};
use chisu_crypto::sm4::{
    BLOCK_LEN, Block, Ccm, Ctr, Decryptor, Encryptor, Error, Gcm, KEY_LEN, Mode, TAG_LEN, Xts,
};
use chisu_formats::{Bytes, envelope};
use zeroize::Zeroizing;

use crate::toolbox::files::{Output, Reader, Writer, read_start, release_verified};

/// A key, with all that its mode needs.
pub enum Cipher {
    Classic(Zeroizing<[u8; KEY_LEN]>, Mode),
    Gcm { key: Box<Gcm>, nonce: Vec<u8>, aad: Vec<u8> },
    Ccm { key: Ccm, nonce: Vec<u8>, aad: Vec<u8> },
    Xts { key: Box<Xts>, tweak: Block },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Encrypt,
    Decrypt,
}

impl From<envelope::Cipher> for Cipher {
    fn from(envelope::Cipher { key, mode }: envelope::Cipher) -> Self {
        match mode {
            envelope::Mode::Classic(mode) => Self::Classic(key, mode),
            envelope::Mode::Gcm { nonce } => {
                Self::Gcm { key: Box::new(Gcm::new(&key)), nonce, aad: Vec::new() }
            }
        }
    }
}

impl Cipher {
    /// Lets nothing out before the end, if the end can show a mistake.
    pub fn decrypt(
        &self,
        mut input: impl Read + Send,
        output: &mut Output,
        pipeline: Pipeline,
    ) -> anyhow::Result<()> {
        let run = |input: Reader, output: Writer| {
            self.run(Direction::Decrypt, input, output, pipeline).map(drop)
        };
        match self {
            Self::Classic(_, Mode::Ecb(_) | Mode::Cbc(..)) | Self::Gcm { .. } => {
                release_verified(input, output, run)
            }
            _ => run(&mut input, output),
        }
    }

    /// Returns how many bytes it wrote.
    pub fn run(
        &self,
        direction: Direction,
        input: Reader,
        output: Writer,
        pipeline: Pipeline,
    ) -> anyhow::Result<u64> {
        let stream = Stream { input, output, pipeline };
        match self {
            Self::Classic(key, Mode::Ctr(iv)) => stream.counter(&Ctr::new(key, iv), iv),
            Self::Classic(key, mode) => stream.classic(direction, key, *mode),
            Self::Gcm { key, nonce, aad } => stream.gcm(direction, key, nonce, aad),
            Self::Ccm { key, nonce, aad } => stream.ccm(direction, key, nonce, aad),
            Self::Xts { key, tweak } => stream.xts(direction, key, tweak),
        }
        .map_err(|error| match error.downcast_ref() {
            Some(&cause) => anyhow!("{cause}; {}", self.advice(cause, direction)),
            None => error,
        })
    }

    fn advice(&self, error: Error, direction: Direction) -> &'static str {
        match (error, direction, self) {
            (Error::PartialBlock, Direction::Encrypt, _) => "use --padding pkcs7",
            (Error::TooLong, _, Self::Ccm { .. }) => "use a shorter --iv, or --mode gcm",
            (_, Direction::Encrypt, _) => "use another mode, or `chisu seal`",
            (Error::Padding, ..) => {
                "check the key or passphrase, and the options, against the sender's"
            }
            (Error::TagMismatch, ..) => {
                "check the key, --iv and --aad, and that a 16-byte tag ends the input"
            }
            _ => "check that it was copied whole, and its mode and encoding",
        }
    }
}

struct Stream<'a, 'b> {
    input: Reader<'a>,
    output: Writer<'b>,
    pipeline: Pipeline,
}

impl Stream<'_, '_> {
    fn counter(self, keyed: &Ctr, iv: &Block) -> anyhow::Result<u64> {
        let blocks = (self.pipeline.batch_len / BLOCK_LEN) as u128;
        self.run(
            |_| Ok(()),
            |batch| {
                let first = u128::from_be_bytes(*iv).wrapping_add(u128::from(batch.index) * blocks);
                let mut ctr = keyed.clone();
                ctr.restart(&first.to_be_bytes());
                ctr.apply(batch.bytes_mut());
            },
        )
    }

    fn classic(self, direction: Direction, key: &[u8; KEY_LEN], mode: Mode) -> anyhow::Result<u64> {
        match direction {
            Direction::Encrypt => {
                self.copying(Encryptor::new(key, mode), Encryptor::update, Encryptor::finish)
            }
            Direction::Decrypt => {
                self.copying(Decryptor::new(key, mode), Decryptor::update, Decryptor::finish)
            }
        }
    }

    fn copying<C: Send>(
        self,
        cipher: C,
        update: fn(&mut C, &[u8], &mut Vec<u8>),
        finish: fn(C, &mut Vec<u8>) -> Result<(), Error>,
    ) -> anyhow::Result<u64> {
        self.in_order(
            0,
            (cipher, Bytes::default()),
            |(cipher, scratch), batch| {
                scratch.clear();
                // With room to spare, so that it never moves and leaves plaintext in freed memory.
                scratch.reserve(batch.bytes().len() + 2 * BLOCK_LEN);
                update(cipher, batch.bytes(), scratch);
                batch.set_len(0);
                batch.extend(scratch);
                Ok(())
            },
            |(cipher, _), batch| {
                let mut end = Bytes::default();
                finish(cipher, &mut end).map(|()| batch.extend(&end))
            },
        )
    }

    /// The tag follows the ciphertext.
    fn gcm(self, direction: Direction, key: &Gcm, nonce: &[u8], aad: &[u8]) -> anyhow::Result<u64> {
        let stream = key.stream(nonce, aad)?;
        match direction {
            Direction::Encrypt => self.in_order(
                0,
                stream,
                |stream, batch| stream.encrypt(batch.bytes_mut()),
                |stream, batch| {
                    batch.extend(&stream.tag());
                    Ok(())
                },
            ),
            Direction::Decrypt => self.in_order(
                TAG_LEN,
                (stream, [0; TAG_LEN]),
                |(stream, tag), batch| {
                    if batch.is_last {
                        *tag = *batch.bytes().last_chunk().ok_or(Error::TooShort)?;
                        batch.set_len(batch.bytes().len() - TAG_LEN);
                    }
                    stream.decrypt_unverified(batch.bytes_mut())
                },
                |(stream, tag), _| stream.verify(&tag),
            ),
        }
    }

    /// CCM starts with the message's length, which a pipe tells only at its end.
    fn ccm(self, direction: Direction, key: &Ccm, nonce: &[u8], aad: &[u8]) -> anyhow::Result<u64> {
        let limit = MAX_CCM_LEN + if direction == Direction::Decrypt { TAG_LEN } else { 0 };
        let input = read_start(self.input, limit + 1)?;
        ensure!(input.len() <= limit, "CCM is limited to 64 MiB here; use --mode gcm");
        let result = Bytes::new(match direction {
            Direction::Encrypt => key.seal(nonce, aad, &input),
            Direction::Decrypt => key.open(nonce, aad, &input),
        }?);
        self.output.write_all(&result)?;
        Ok(result.len() as u64)
    }

    /// The whole stream is one data unit.
    fn xts(self, direction: Direction, key: &Xts, tweak: &Block) -> anyhow::Result<u64> {
        let stream = match direction {
            Direction::Encrypt => key.encrypting(tweak),
            Direction::Decrypt => key.decrypting(tweak),
        };
        self.in_order(
            BLOCK_LEN,
            stream,
            |stream, batch| {
                if !batch.is_last {
                    stream.update(batch.bytes_mut().as_chunks_mut().0);
                }
                Ok(())
            },
            |stream, batch| stream.finish(batch.bytes_mut()),
        )
    }

    /// Gives every batch to `update`, and the last then to `finish`.
    fn in_order<S: Send>(
        mut self,
        tail_len: usize,
        state: S,
        update: impl Fn(&mut S, &mut Batch) -> Result<(), Error> + Sync,
        finish: impl Fn(S, &mut Batch) -> Result<(), Error> + Sync,
    ) -> anyhow::Result<u64> {
        self.pipeline.tail_len = tail_len;
        let mut state = Some(state);
        self.run(
            |batch| {
                state.iter_mut().try_for_each(|state| update(state, batch))?;
                state.take_if(|_| batch.is_last).map_or(Ok(()), |state| finish(state, batch))
            },
            |_| (),
        )
    }

    fn run(
        self,
        mut in_order: impl FnMut(&mut Batch) -> Result<(), Error> + Send,
        in_parallel: impl Fn(&mut Batch) + Sync,
    ) -> anyhow::Result<u64> {
        let mut written = 0;
        self.pipeline.run(
            self.input,
            |batch| anyhow::Ok(in_order(batch)?),
            |batch| {
                in_parallel(batch);
                Ok(())
            },
            |bytes, ()| {
                written += bytes.len() as u64;
                Ok(self.output.write_all(bytes)?)
            },
        )?;
        Ok(written)
    }
}

const MAX_CCM_LEN: usize = 64 << 20;
