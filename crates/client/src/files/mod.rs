//! Attachments. Each lies sealed in the home's `files` folder, from when it is queued or first saved
//! until its message is erased.

pub(crate) mod blobs;
mod download;
mod names;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chisu_core::content::{Attachment, Post};
use chisu_core::ids::{BlobId, EntryId};
use chisu_core::limits::{MAX_FILE_BYTES, MAX_FILE_NAME_BYTES};
use chisu_core::page_cache::{self, WriteBehind};
use chisu_core::payload::Blob;
use chisu_core::private_files;
use chisu_link::{LinkError, Refusal};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use tempfile::NamedTempFile;

use self::blobs::{Sealing, smuggle};
use crate::thread::Thread;
use crate::vault::{Tx, record};
use crate::{Client, Error, Failure};

/// Is told how many bytes are done, and of how many.
pub type Meter<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// A sealed copy of a file, ready for a [`Draft`](crate::Draft). Dropping it deletes the copy.
pub struct Staged {
    attachment: Attachment,
    file: NamedTempFile,
}

/// A message whose file the relay may lack.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Upload(EntryId);
record!(Upload, Upload, EntryId);

/// An erased message's file, to be deleted once the transaction has committed.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Discard(EntryId);
record!(Discard, Discard, EntryId);

pub(crate) fn discard(tx: &Tx<'_>, message: EntryId) -> Result<(), Error> {
    tx.remove::<Upload>(&message)?;
    tx.put(&message, &Discard(message))
}

impl Upload {
    pub fn check(tx: &Tx<'_>, message: EntryId, post: &Post) -> Result<(), Error> {
        if post.file.is_some() { tx.put(&message, &Self(message)) } else { Ok(()) }
    }
}

impl Client {
    /// Seals all of `input` into the home, in flat memory, so that the original may change or go.
    pub fn stage(
        &self,
        name: &str,
        input: impl Read + Send,
        meter: Meter<'_>,
    ) -> Result<Staged, Error> {
        if name.len() > MAX_FILE_NAME_BYTES {
            return Err(Error::TooLong);
        }
        let (mut input, file) = (Counted { input, bytes: 0, meter }, self.spool()?);
        let blob = Sealing::new(&self.device).seal(&mut input, WriteBehind(file.as_file()))?;
        Ok(Staged { attachment: Attachment { name: name.into(), size: input.bytes, blob }, file })
    }

    /// As [`stage`](Self::stage), for a file under its own name.
    pub fn stage_file(&self, path: &Path, meter: Meter<'_>) -> Result<Staged, Error> {
        let file = File::open(path).map_err(Error::file(path))?;
        let size = file.metadata().map_err(Error::file(path))?.len();
        if size > MAX_FILE_BYTES {
            return Err(Error::FileTooLarge);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.stage(&name, file, &|done, _| meter(done, size.max(done)))
    }

    /// Puts a queued message's file on the relay, going on from where an earlier try stopped. A sync
    /// does the same, with no meter.
    pub fn upload(&mut self, message: EntryId, meter: Meter<'_>) -> Result<(), Error> {
        let found =
            self.vault.read(|tx| Ok(tx.get::<Upload>(&message)?.and(tx.entry(message)?)))?;
        let Some(file) = found.as_ref().and_then(|row| row.message()?.post.file.as_ref()) else {
            return Ok(());
        };
        let path = self.file_path(message);
        let uploaded = match File::open(&path) {
            // Another process is at it.
            Ok(source) if source.try_lock().is_err() => return Ok(()),
            Ok(source) => self.put_blob(&file.blob, &source, &|stored, length| {
                release_behind(&source, stored);
                meter(stored, length);
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::BadFile),
            Err(error) => Err(Error::file(&path)(error)),
        };
        let failure = match uploaded {
            Ok(()) => None,
            Err(Error::BadFile) => Some(Failure::FileLost),
            Err(Error::Link(LinkError::Refused(Refusal::Quota))) => Some(Failure::Quota),
            Err(error) => return Err(error),
        };
        self.vault.write(|tx| {
            tx.remove::<Upload>(&message)?;
            match tx.entry(message)?.filter(|row| row.departure().is_none()).zip(failure) {
                Some((row, why)) => {
                    let chat = row.stored.entry.conversation.clone();
                    Thread::update(tx, &self.device, &chat, |thread| thread.fail(row, why))
                }
                None => Ok(()),
            }
        })
    }

    /// Saves a message's file in `folder`, which it makes if need be, and returns its path. The name
    /// is the sender's, made safe, and numbered if it is taken. The file appears whole or not at all.
    pub fn save_file(
        &mut self,
        message: EntryId,
        folder: &Path,
        meter: Meter<'_>,
    ) -> Result<PathBuf, Error> {
        let name = self.attachment(message)?.name;
        private_files::create_dir(folder).map_err(Error::file(folder))?;
        let file = tempfile::Builder::new()
            .prefix(".chisu-")
            .tempfile_in(folder)
            .map_err(Error::file(folder))?;
        self.read_file(message, file.as_file(), meter)?;
        names::place(file, folder, &name).map_err(Error::file(folder))
    }

    /// Writes out a message's file, fetching what the home lacks of it. After an error, discard what
    /// was written; the next call goes on from where the download stopped.
    pub fn read_file(
        &mut self,
        message: EntryId,
        output: impl Write + Send,
        meter: Meter<'_>,
    ) -> Result<(), Error> {
        let (blob, path) = (self.attachment(message)?.blob, self.file_path(message));
        self.open_kept(&blob, &path, output, meter)
    }

    /// Opens a blob by way of a sealed copy at `path`, which it completes from the relay.
    pub(crate) fn open_kept(
        &mut self,
        blob: &Blob,
        path: &Path,
        output: impl Write + Send,
        meter: Meter<'_>,
    ) -> Result<(), Error> {
        let locked = || {
            private_files::create_dir(&self.files_folder())?;
            let part = private_files::open(path)?;
            part.lock().map(|()| part)
        };
        let part = locked().map_err(Error::file(path))?;
        let opened = self.download(blob, Some(&part), output, meter);
        if matches!(opened, Err(Error::BadFile)) {
            part.set_len(0).map_err(Error::file(path))?;
        }
        opened
    }

    /// A copy of a message's file, for another message.
    pub(crate) fn stage_again(
        &mut self,
        message: EntryId,
        meter: Meter<'_>,
    ) -> Result<Staged, Error> {
        let (attachment, file) = (self.attachment(message)?, self.spool()?);
        self.read_file(message, io::sink(), meter)?;
        fs::copy(self.file_path(message), file.path()).map_err(Error::file(file.path()))?;
        Ok(Staged { attachment, file })
    }

    /// Gives a staged file its message's name, durably.
    pub(crate) fn keep_file(&self, staged: &Staged, message: EntryId) -> Result<Attachment, Error> {
        let path = self.file_path(message);
        let keep = || {
            staged.file.as_file().sync_data()?;
            private_files::remove(&path)?;
            if fs::hard_link(staged.file.path(), &path).is_err() {
                fs::copy(staged.file.path(), &path)?;
                private_files::open(&path)?.sync_data()?;
            }
            private_files::sync_folder(&self.files_folder())
        };
        keep().map_err(Error::file(&path))?;
        let mut attachment = staged.attachment.clone();
        // Each message uploads its own, which so has its own 30 days on the relay.
        attachment.blob.id = BlobId::random(&mut self.device.random()).at(self.device.id().route());
        Ok(attachment)
    }

    pub(crate) fn upload_all(&mut self) -> Result<(), Error> {
        let uploads = self.vault.read(|tx| tx.all::<Upload>())?;
        uploads.into_iter().try_for_each(|Upload(message)| self.upload(message, &|_, _| ()))
    }

    pub(crate) fn discard_files(&self) -> Result<(), Error> {
        for Discard(message) in self.vault.read(|tx| tx.all())? {
            let path = self.file_path(message);
            private_files::remove(&path).map_err(Error::file(&path))?;
            self.vault.note(|tx| tx.remove::<Discard>(&message))?;
        }
        Ok(())
    }

    /// Deletes what killed processes left half-written.
    pub(crate) fn sweep_files(&self) -> Result<(), Error> {
        for file in fs::read_dir(self.files_folder()).into_iter().flatten().flatten() {
            let age =
                file.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if file.file_name().to_string_lossy().starts_with(SPOOL_PREFIX)
                && age > Some(SPOOL_LIFETIME)
            {
                private_files::remove(&file.path()).map_err(Error::file(&file.path()))?;
            }
        }
        Ok(())
    }

    pub(crate) fn spool(&self) -> Result<NamedTempFile, Error> {
        let folder = self.files_folder();
        private_files::create_dir(&folder).map_err(Error::file(&folder))?;
        tempfile::Builder::new()
            .prefix(SPOOL_PREFIX)
            .tempfile_in(&folder)
            .map_err(Error::file(&folder))
    }

    /// Where a blob that belongs to no message lies while it is being fetched.
    pub(crate) fn spool_path(&self, blob: BlobId) -> PathBuf {
        self.files_folder().join(format!("{SPOOL_PREFIX}{blob}"))
    }

    fn attachment(&self, message: EntryId) -> Result<Attachment, Error> {
        let file = self.entry(message)?.message().and_then(|message| message.post.file.clone());
        file.ok_or(Error::NoFile(message))
    }

    /// The name is blinded, so that the folder does not say which messages this device has.
    fn file_path(&self, message: EntryId) -> PathBuf {
        self.files_folder().join(BlobId(self.vault.blind("file", &message)).to_string())
    }

    fn files_folder(&self) -> PathBuf {
        self.vault.home().join("files")
    }
}

/// Frees the cache of the last stretch of a kept copy, which is unlikely to be read again soon.
fn release_behind(file: &File, end: u64) {
    page_cache::release(file, end.saturating_sub(RELEASED_BYTES)..end);
}

struct Counted<'a, R> {
    input: R,
    bytes: u64,
    meter: Meter<'a>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.input.read(buffer) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                Err(smuggle(Error::Input(error)))
            }
            read => read,
        }?;
        self.bytes += read as u64;
        (self.meter)(self.bytes, self.bytes);
        if self.bytes > MAX_FILE_BYTES { Err(smuggle(Error::FileTooLarge)) } else { Ok(read) }
    }
}

/// Longer than a disk lags behind, since what it has yet to write cannot be freed.
const RELEASED_BYTES: u64 = 32 << 20;

const SPOOL_PREFIX: &str = "spool-";
const SPOOL_LIFETIME: Duration = Duration::from_hours(24);
