//! Fetching a blob and opening it as it comes.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::sync::mpsc;

use chisu_core::codec::Wire;
use chisu_core::limits::BLOB_PIECE_BYTES;
use chisu_core::payload::Blob;
use chisu_link::Bytes;
use chisu_link::proto::GetBlobRequest;

use super::blobs::{open, smuggle};
use super::{Meter, release_behind};
use crate::relay::Relay;
use crate::{Client, Error};

/// A blob's bytes in order: first from a part that was kept, then from the relay and into that part.
struct Download<'a> {
    part: Option<&'a File>,
    kept: u64,
    pieces: &'a mut (dyn Iterator<Item = Result<Bytes, Error>> + Send),
    piece: Cursor<Bytes>,
    offset: u64,
    meter: &'a (dyn Fn(u64) + Sync),
}

impl Client {
    /// Nothing that it writes to `output` can be trusted unless it succeeds.
    pub(super) fn download(
        &mut self,
        blob: &Blob,
        part: Option<&File>,
        output: impl Write + Send,
        meter: Meter<'_>,
    ) -> Result<(), Error> {
        let kept = part.map_or(Ok(0), |part| part.metadata().map(|it| it.len().min(blob.length)));
        let (kept, device) = (kept.map_err(Error::file(self.vault.home()))?, &self.device);
        let mut pieces = pieces(&mut self.relay, blob, kept);
        let meter = &|done| meter(done, blob.length);
        let read = |pieces: &mut (dyn Iterator<Item = _> + Send)| {
            let piece = Cursor::default();
            open(device, blob, Download { part, kept, pieces, piece, offset: 0, meter }, output)
        };
        if blob.length - kept <= BLOB_PIECE_BYTES as u64 || device.options.threads.get() == 1 {
            return read(&mut pieces);
        }
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(PIECES_AHEAD);
            let fetch = move || pieces.try_for_each(|piece| sender.send(piece)).is_ok();
            let spawned = std::thread::Builder::new().spawn_scoped(scope, fetch);
            spawned.map_err(|error| Error::Internal(error.to_string()))?;
            read(&mut receiver.into_iter())
        })
    }
}

/// They end with the blob, at an error, or where the relay has no more.
fn pieces(
    relay: &mut Relay,
    blob: &Blob,
    start: u64,
) -> impl Iterator<Item = Result<Bytes, Error>> {
    let mut next = Some(start);
    std::iter::from_fn(move || {
        let offset = next.take().filter(|offset| *offset < blob.length)?;
        let reply = relay.call(GetBlobRequest { id: blob.id.to_wire(), offset });
        Some(reply.map_err(Error::from).map(|reply| {
            let mut piece = reply.data;
            piece.truncate((blob.length - offset).min(BLOB_PIECE_BYTES as u64) as usize);
            next = (!piece.is_empty()).then(|| offset + piece.len() as u64);
            piece
        }))
    })
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.part.filter(|_| self.offset < self.kept) {
            Some(part) => part.take(self.kept - self.offset).read(buffer)?,
            None => {
                if self.piece.position() == self.piece.get_ref().len() as u64 {
                    let piece =
                        self.pieces.next().transpose().map_err(smuggle)?.unwrap_or_default();
                    if let Some(mut part) = self.part {
                        part.write_all(&piece)?;
                        release_behind(part, self.offset);
                    }
                    self.piece = Cursor::new(piece);
                }
                self.piece.read(buffer)?
            }
        };
        self.offset += read as u64;
        (self.meter)(self.offset);
        Ok(read)
    }
}

/// Keeps the link busy while the disk and the cipher are.
const PIECES_AHEAD: usize = 2;
