//! `chisu sm2 decrypt`: tries each reading of a ciphertext until C3 matches.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use chisu_crypto::sm2::SecretKey;
use chisu_crypto::sm2::stream::Checker;
use chisu_formats::ciphertext::{self, Reading};
use chisu_formats::text::{self, Decoder};
use chisu_formats::{Bytes, Error, envelope};

use crate::terminal;
use crate::toolbox::Toolbox;
use crate::toolbox::files::{Content, Files, Input, Output, read_start, spool};
use crate::toolbox::key_file::KeyFile;
use crate::toolbox::sm4::Cipher;

#[derive(clap::Args)]
pub struct Args {
    /// Your private key
    #[arg(short, long)]
    key: PathBuf,
    #[command(flatten)]
    files: Files,
}

pub fn run(args: &Args, toolbox: &Toolbox) -> anyhow::Result<()> {
    let file = KeyFile::read(&args.key, toolbox)?;
    let (key, input) = (file.private()?, args.files.input()?);
    let output = args.files.output(Content::Plaintext, toolbox)?;
    let mut job = Job { key, toolbox, output, failure: Error::NotACiphertext };
    if job.try_input(input)? {
        job.output.finish()
    } else {
        Err(anyhow::Error::from(job.failure).context("cannot decrypt"))
    }
}

/// Each `try` writes nothing unless it returns true.
struct Job<'a> {
    key: &'a SecretKey,
    toolbox: &'a Toolbox,
    output: Output,
    /// The best account so far of why nothing opens.
    failure: Error,
}

impl Job<'_> {
    fn try_input(&mut self, mut input: Input) -> anyhow::Result<bool> {
        let len = if input.known_len().is_some() { text::DETECTION_LEN } else { SMALL_LEN + 1 };
        let start = read_start(&mut input, len)?;
        if start.len() < len {
            for bytes in text::readings(&start) {
                if self.try_binary(Cursor::new(&bytes[..]))? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        anyhow::ensure!(
            !start.trim_ascii_start().starts_with(b"-----BEGIN"),
            "PEM is read only up to 1 MiB; remove its BEGIN and END lines, and try again"
        );
        match text::Encoding::detect(&start) {
            Some(encoding) => self.try_binary(spool(Decoder::new(start.chain(input), encoding))?),
            // A stream cannot take back what came of a file that changed between two passes.
            None if input.known_len().is_some() && self.output.staged().is_some() => {
                self.try_binary(input)
            }
            None => self.try_binary(spool(start.chain(input))?),
        }
    }

    fn try_binary(&mut self, mut file: impl Read + Seek + Send) -> anyhow::Result<bool> {
        file.rewind()?;
        if let Some(opened) = envelope::open(self.key, &mut file)? {
            return self.decrypt_envelope(opened).map(|()| true);
        }
        for reading in ciphertext::readings(&mut file)? {
            let opened = match reading.c2.end - reading.c2.start {
                len @ ..=ONE_PASS_LEN => self.try_in_memory(&reading, len as usize, &mut file)?,
                _ => self.try_in_two_passes(&reading, &mut file)?,
            };
            if opened {
                return Ok(true);
            }
            self.failure = Error::WrongKey;
        }
        Ok(false)
    }

    fn decrypt_envelope(
        &mut self,
        opened: envelope::Opened<impl Read + Send>,
    ) -> anyhow::Result<()> {
        let envelope::Opened { cipher, content, is_signed } = opened;
        let decrypted =
            Cipher::from(cipher).decrypt(content, &mut self.output, self.toolbox.pipeline());
        // C3 has proved the key, so advice about keys and options would mislead.
        decrypted.map_err(|error| match error.is::<io::Error>() {
            true => error,
            false => Error::Damaged("envelope").into(),
        })?;
        if is_signed {
            terminal::say("the envelope is signed, but its signature was not checked");
        }
        Ok(())
    }

    fn try_in_memory(
        &mut self,
        reading: &Reading,
        len: usize,
        file: &mut (impl Read + Seek),
    ) -> io::Result<bool> {
        let mut text = Bytes::new(vec![0; len]);
        c2(reading, file)?.read_exact(&mut text)?;
        if self.key.decrypt_in_place(&reading.header, &mut text).is_err() {
            return Ok(false);
        }
        self.output.write_all(&text).map(|()| true)
    }

    fn try_in_two_passes(
        &mut self,
        reading: &Reading,
        file: &mut (impl Read + Seek + Send),
    ) -> anyhow::Result<bool> {
        let (pipeline, mut checker) =
            (self.toolbox.pipeline(), Checker::new(self.key, &reading.header));
        pipeline.run(
            c2(reading, file)?,
            |batch| anyhow::Ok(checker.update(batch.bytes())?),
            |_| Ok(()),
            |_, ()| Ok(()),
        )?;
        let Ok(mut decryptor) = checker.finish() else { return Ok(false) };
        pipeline.run(
            c2(reading, file)?,
            |batch| anyhow::Ok(decryptor.update(batch.bytes_mut())?),
            |_| Ok(()),
            |bytes, ()| Ok(self.output.write_all(bytes)?),
        )?;
        decryptor.finish()?;
        Ok(true)
    }
}

fn c2<'a, F: Read + Seek>(reading: &Reading, file: &'a mut F) -> io::Result<io::Take<&'a mut F>> {
    file.seek(SeekFrom::Start(reading.c2.start))?;
    Ok(file.take(reading.c2.end - reading.c2.start))
}

/// Up to here a file is tried in every reading of its text. Beyond, its start tells the encoding.
const SMALL_LEN: usize = 1 << 20;

/// No plaintext leaves before C3 matches, so one pass must hold it all. Beyond this, two are made.
const ONE_PASS_LEN: u64 = 64 << 20;
