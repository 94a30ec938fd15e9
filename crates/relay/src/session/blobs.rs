//! The calls that move blobs, and keep backups.

use chisu_core::ids::BlobId;
use chisu_core::keys::Purpose;
use chisu_core::limits::BLOB_PIECE_BYTES;
use chisu_core::payload::Bytes;
use chisu_crypto::sm2::Signature;
use chisu_link::Refusal;
use chisu_link::proto::{self, Done};
use tokio::sync::Mutex;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Caller, at_most, parse, parse_all};
use crate::Error;
use crate::content::Upload;

/// The blob that a connection is in the middle of. Each piece is written while the next is on its
/// way, and this is that write.
pub(super) type Uploading = Mutex<Option<(BlobId, Writing)>>;

/// Ends with the upload, and whether all of it so far is durable.
type Writing = JoinHandle<Result<(Upload, bool), Error>>;

impl Caller {
    pub(super) async fn put_blob(
        &self,
        request: proto::PutBlobRequest,
    ) -> Result<proto::PutBlobReply, Error> {
        let proto::PutBlobRequest { id, length, offset, data } = request;
        at_most(data.len(), BLOB_PIECE_BYTES)?;
        let id: BlobId = parse(&id)?;
        let device = self.device()?;
        if !self.is_here(id.route()) {
            return Err(Refusal::Malformed.into());
        }
        let mut uploading = device.uploading.lock().await;
        let mut upload = match uploading.take().filter(|(current, _)| *current == id) {
            Some((_, writing)) => self.written(writing).await?,
            None => {
                let owner = device.address.name.clone();
                let (key, stored) = self.run(move |tx| tx.begin_blob(id, &owner, length)).await?;
                self.relay.content.resume(key, stored, length)?
            }
        };
        let (_, before) = upload.progress();
        let data = Some(data).filter(|data| offset == before && !data.is_empty());
        let mut stored = before + data.as_ref().map_or(0, |data| data.len()) as u64;
        let writing = spawn_blocking(move || {
            data.map_or(Ok(false), |data| upload.append(&data)).map(|synced| (upload, synced))
        });
        if stored < length {
            *uploading = Some((id, writing));
        } else {
            stored = self.written(writing).await?.progress().1;
        }
        Ok(proto::PutBlobReply { stored })
    }

    async fn written(&self, writing: Writing) -> Result<Upload, Error> {
        let (upload, synced) = writing.await.map_err(Error::system)??;
        if let (true, (key, stored)) = (synced, upload.progress()) {
            self.run(move |tx| tx.note_stored(key, stored)).await?;
        }
        Ok(upload)
    }

    pub(super) async fn get_blob(
        &self,
        request: proto::GetBlobRequest,
    ) -> Result<proto::GetBlobReply, Error> {
        let id: BlobId = parse(&request.id)?;
        if !self.is_here(id.route()) {
            return self.ask(id.route(), request).await;
        }
        let (key, content) =
            (self.run(move |tx| tx.whole_blob(id)).await?, self.relay.content.clone());
        let reading = spawn_blocking(move || content.read_piece(key, request.offset));
        let data = reading.await.map_err(Error::system)??;
        Ok(proto::GetBlobReply { data: data.into() })
    }

    /// It takes the account key, so that the thief of a linked device cannot destroy the backup.
    pub(super) async fn keep_backup(
        &self,
        request: proto::KeepBackupRequest,
    ) -> Result<Done, Error> {
        at_most(request.backup.len(), MAX_BACKUP_BYTES)?;
        let blobs = parse_all(&request.blobs, MAX_BACKUP_BLOBS)?;
        let device = self.device()?;
        let signed = |by| Purpose::Backup.verifies(&device.account_key, &request.backup, &by);
        if !Signature::from_bytes(&request.signature).is_ok_and(signed) {
            return Err(Refusal::WrongCredential.into());
        }
        let name = device.address.name.clone();
        self.run(move |tx| tx.keep_backup(&name, (Bytes(request.backup), blobs))).await?;
        Ok(Done {})
    }
}

// Each of a backup's blobs is at least twice the next, so there are never this many.
const MAX_BACKUP_BLOBS: usize = 128;
const MAX_BACKUP_BYTES: usize = 32 << 10;
