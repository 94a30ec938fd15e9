//! What one vault hands another: history, pins, ledgers and settings, and never a key of MLS's or
//! of the device's. A backup is a series of these, and a linked device gets one.

use std::io::{self, BufReader, BufWriter, Read, Write};

use chisu_core::codec::{V1, Wire};
use chisu_core::limits::MAX_PARCEL_BYTES;
use chisu_core::payload::Blob;
use chisu_core::private_files;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::files::blobs::{self, Sealing};
use crate::vault::{BLANK, Loose, Row, Tx};
use crate::{Client, Error, Failure, Meter, Status};

/// In the file, each follows its length as a `uint32`.
#[derive(MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[expect(clippy::large_enum_variant, reason = "one exists at a time")]
enum Part {
    Version(V1) = 1u8,
    Record(Loose) = 2u8,
    Entry(Row) = 3u8,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Heir {
    /// The device that wrote it lives on, and will send what is in its outbox.
    Sibling,
    /// It may be read long after its device has gone.
    Backup,
}

impl Client {
    /// Puts on the relay all that has changed since `revision`. Also returns the revision that it
    /// brings a vault to.
    pub(crate) fn export_archive(
        &mut self,
        revision: u64,
        heir: Heir,
        meter: Meter<'_>,
    ) -> Result<(Blob, u64), Error> {
        let (spool, sealing) = (self.spool()?, Sealing::new(&self.device));
        let (reader, writer) = io::pipe().map_err(broken)?;
        let (written, sealed) = std::thread::scope(|scope| {
            let sealed = scope.spawn(|| sealing.seal(reader, spool.as_file()));
            (
                self.vault.read(|tx| {
                    write(tx, revision, heir, BufWriter::with_capacity(BUFFER_BYTES, writer))
                }),
                sealed.join(),
            )
        });
        let (blob, revision) =
            (sealed.map_err(|_| broken(io::ErrorKind::Other.into()))??, written?);
        self.put_blob(&blob, spool.as_file(), meter).map(|()| (blob, revision))
    }

    /// Takes in an archive whole, together with whatever `then` writes, or takes in nothing.
    pub(crate) fn import_archive(
        &mut self,
        blob: &Blob,
        meter: Meter<'_>,
        then: impl FnOnce(&Tx<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // It is checked first, so that no transaction waits for the network or reads a forgery.
        let path = self.spool_path(blob.id);
        self.open_kept(blob, &path, io::sink(), meter)?;
        let file = std::fs::File::open(&path).map_err(Error::file(&path))?;
        let (reader, writer) = io::pipe().map_err(broken)?;
        let device = &self.device;
        std::thread::scope(|scope| {
            let opened = scope.spawn(|| blobs::open(device, blob, file, writer));
            self.vault.write(|tx| {
                read(tx, BufReader::with_capacity(BUFFER_BYTES, reader))?;
                opened.join().map_err(|_| broken(io::ErrorKind::Other.into()))??;
                then(tx)
            })
        })?;
        private_files::remove(&path).map_err(Error::file(&path))
    }
}

fn write(tx: &Tx<'_>, revision: u64, heir: Heir, mut output: impl Write) -> Result<u64, Error> {
    let mut put = |part: Part| {
        let bytes = Zeroizing::new(part.to_wire());
        let length = (bytes.len() as u32).to_be_bytes();
        output.write_all(&length).and_then(|()| output.write_all(&bytes)).map_err(broken)
    };
    put(Part::Version(V1))?;
    tx.portable_records(revision, |record| put(Part::Record(record)))?;
    tx.changed_entries(revision, |mut row| {
        let is_waiting = row.stored.origin.take().is_some_and(|origin| origin.departure.is_none());
        let entry = &mut row.stored.entry;
        match (heir, entry.status) {
            (_, Some(Status::Failed(_))) => {}
            (Heir::Sibling, _) if is_waiting => return Ok(()),
            (Heir::Backup, Some(Status::Queued)) => {
                entry.status = Some(Status::Failed(Failure::DeviceLost))
            }
            (Heir::Sibling, Some(Status::Queued)) => entry.status = Some(Status::Sent),
            _ => {}
        }
        if heir == Heir::Backup && entry.message().is_some_and(|message| message.post.timer > 0) {
            (entry.item, entry.unread) = (BLANK, false);
        }
        put(Part::Entry(row))
    })?;
    output.flush().map_err(broken)?;
    tx.revision()
}

fn read(tx: &Tx<'_>, mut input: impl io::BufRead) -> Result<(), Error> {
    while !input.fill_buf().map_err(broken)?.is_empty() {
        let (mut length, mut bytes) = ([0; 4], Zeroizing::new(Vec::new()));
        input.read_exact(&mut length).map_err(broken)?;
        let length = u64::from(u32::from_be_bytes(length)).min(MAX_PARCEL_BYTES);
        (&mut input).take(length).read_to_end(&mut bytes).map_err(broken)?;
        match Part::from_wire(&bytes).map_err(Error::Archive)? {
            Part::Record(record) if record.is_portable() => tx.put_loose(&record)?,
            Part::Entry(row) => tx.put_entry(&row).and_then(|()| tx.schedule_end(&row))?,
            _ => {}
        }
    }
    Ok(())
}

fn broken(error: io::Error) -> Error {
    Error::Internal(error.to_string())
}

const BUFFER_BYTES: usize = 64 << 10;
