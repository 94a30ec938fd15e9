//! Sealed files on the relay: making and opening one, and uploading it a piece at a time.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::num::NonZeroUsize;

use chisu_core::codec::Wire;
use chisu_core::ids::BlobId;
use chisu_core::limits::{BLOB_PIECE_BYTES, MAX_PARCEL_BYTES};
use chisu_core::payload::{Blob, Bytes, Parcel};
use chisu_core::sealed::{self, FileKey, Header, Sealer};
use chisu_link::proto::PutBlobRequest;
use chisu_link::{LinkError, Refusal};

use super::Meter;
use crate::device::Device;
use crate::{Client, Error};

/// A blob that is about to be sealed.
pub(crate) struct Sealing {
    id: BlobId,
    key: FileKey,
    sealer: Sealer,
}

impl Sealing {
    pub fn new(device: &Device) -> Self {
        let random = &mut device.random();
        let (id, key) = (BlobId::random(random).at(device.id().route()), FileKey::random(random));
        Self { id, sealer: Sealer::with_key(key.clone(), random).threads(threads(device)), key }
    }

    pub fn seal(
        self,
        input: impl Read + Send,
        mut output: impl Write + Seek + Send,
    ) -> Result<Blob, Error> {
        let digest = self.sealer.seal_digested(input, &mut output).map_err(explain)?;
        let length = output.stream_position().map_err(|error| explain(error.into()))?;
        Ok(Blob { id: self.id, length, key: self.key, digest })
    }
}

/// Nothing that it writes can be trusted unless it succeeds.
pub(crate) fn open(
    device: &Device,
    blob: &Blob,
    mut input: impl Read + Send,
    output: impl Write + Send,
) -> Result<(), Error> {
    let opener = Header::read(&mut input).and_then(|header| header.unlock_with_key(&blob.key));
    opener
        .and_then(|it| it.threads(threads(device)).open_digested(&blob.digest, input, output))
        .map_err(explain)
}

/// An error of ours that must pass through a reader or a writer.
pub(crate) fn smuggle(error: impl Into<Error>) -> io::Error {
    io::Error::other(error.into())
}

fn explain(error: sealed::Error) -> Error {
    match error {
        sealed::Error::Io(error) => {
            error.downcast().unwrap_or_else(Error::file("the file".as_ref()))
        }
        _ => Error::BadFile,
    }
}

fn threads(device: &Device) -> NonZeroUsize {
    // More would wait for the link, and each holds a few mebibytes.
    device.options.threads.min(NonZeroUsize::MIN.saturating_add(3))
}

impl Client {
    /// Goes on from wherever the relay has got to.
    pub(crate) fn put_blob(
        &mut self,
        blob: &Blob,
        mut source: impl Read + Seek,
        meter: Meter<'_>,
    ) -> Result<(), Error> {
        let (mut offset, mut furthest, mut setbacks) = (0, 0, 0);
        // A long one may be there in part, which an empty piece finds out.
        let mut size = if blob.length > BLOB_PIECE_BYTES as u64 { 0 } else { blob.length };
        loop {
            let mut data = Vec::with_capacity(size as usize);
            let read = source
                .seek(SeekFrom::Start(offset))
                .and_then(|_| (&mut source).take(size).read_to_end(&mut data));
            if read.map_err(Error::file(self.vault.home()))? < size as usize {
                return Err(Error::BadFile);
            }
            let data = data.into();
            offset = self
                .relay
                .call(PutBlobRequest { id: blob.id.to_wire(), length: blob.length, offset, data })?
                .stored;
            meter(offset.min(blob.length), blob.length);
            if offset >= blob.length {
                return Ok(());
            }
            // A new connection goes on from the relay's last sync.
            setbacks = if offset > furthest { 0 } else { setbacks + 1 };
            furthest = furthest.max(offset);
            if setbacks > MAX_SETBACKS {
                return Err(LinkError::Broken("the upload makes no headway".into()).into());
            }
            size = (blob.length - offset).min(BLOB_PIECE_BYTES as u64);
        }
    }

    pub(crate) fn pack(&mut self, bytes: Vec<u8>) -> Result<Parcel, Error> {
        if bytes.len() <= MAX_INLINE_BYTES {
            return Ok(Parcel::Inline(Bytes(bytes)));
        }
        let mut sealed = Cursor::new(Vec::with_capacity(bytes.len() + bytes.len() / 1024));
        let blob = Sealing::new(&self.device).seal(&bytes[..], &mut sealed)?;
        self.put_blob(&blob, sealed, &|_, _| ()).map(|()| Parcel::Stored(blob))
    }

    /// `None` if the parcel is too large, gone, or not what its sender said.
    pub(crate) fn unpack(&mut self, parcel: Parcel) -> Result<Option<Vec<u8>>, Error> {
        let (blob, mut bytes) = match parcel {
            Parcel::Inline(bytes) => return Ok(Some(bytes.0)),
            Parcel::Stored(blob) if blob.length > MAX_PARCEL_BYTES => return Ok(None),
            Parcel::Stored(blob) => (blob, Vec::new()),
        };
        match self.download(&blob, None, &mut bytes, &|_, _| ()) {
            Ok(()) => Ok(Some(bytes)),
            Err(error) if is_gone(&error) => Ok(None),
            // Waiting for one partner would hold up everybody's mail. The group's own repair makes up.
            Err(Error::Link(LinkError::Refused(refusal))) if refusal.is_about_partner() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Whether trying a download again would not help.
pub(crate) fn is_gone(error: &Error) -> bool {
    matches!(
        error,
        Error::BadFile
            | Error::Link(LinkError::Refused(Refusal::NoSuchBlob | Refusal::NotAPartner))
    )
}

/// Fits an envelope or a slot with room to spare.
const MAX_INLINE_BYTES: usize = 128 << 10;

/// Enough pieces to get back to where a broken connection was, twice.
const MAX_SETBACKS: u32 = 40;
