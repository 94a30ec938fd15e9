//! The calls that move blobs, and keep backups.

use chisu_core::ids::BlobId;
use chisu_core::keys::Purpose;
use chisu_core::limits::BLOB_PIECE_BYTES;
use chisu_core::payload::Bytes;
use chisu_crypto::sm2::Signature;
use chisu_link::Refusal;
use chisu_link::proto::{self, Done};
use tokio::sync::Mutex;

use super::{Caller, at_most, parse, parse_all};
use crate::Error;
use crate::blob_files::Upload;

/// The blob that a connection is in the middle of.
pub(super) type Uploading = Mutex<Option<(BlobId, Upload)>>;

impl Caller {
    pub(super) async fn put_blob(
        &self,
        request: proto::PutBlobRequest,
    ) -> Result<proto::PutBlobReply, Error> {
        let proto::PutBlobRequest { id, length, offset, data } = request;
        at_most(data.len(), BLOB_PIECE_BYTES)?;
        let id: BlobId = parse(&id)?;
        let mut uploading = self.uploading.lock().await;
        let mut upload = match uploading.take().filter(|(current, _)| *current == id) {
            Some((_, upload)) => upload,
            None => {
                let (owner, quota) = (self.address.name.clone(), self.relay.options.blob_bytes);
                let begun = self.run(move |tx| tx.begin_blob(id, &owner, length, quota));
                let (key, stored) = begun.await?;
                self.relay.blobs.resume(key, stored, length)?
            }
        };
        if offset == upload.stored && !data.is_empty() {
            let synced;
            (synced, upload) = blocking(move || Ok((upload.append(&data)?, upload))).await?;
            let Upload { key, stored, .. } = upload;
            if synced {
                self.run(move |tx| tx.note_stored(key, stored)).await?;
            }
        }
        let stored = upload.stored;
        *uploading = (stored < length).then_some((id, upload));
        Ok(proto::PutBlobReply { stored })
    }

    pub(super) async fn get_blob(
        &self,
        request: proto::GetBlobRequest,
    ) -> Result<proto::GetBlobReply, Error> {
        let id = parse(&request.id)?;
        let (key, files) = (self.run(move |tx| tx.whole_blob(id)).await?, self.relay.blobs.clone());
        let data = blocking(move || files.read_piece(key, request.offset)).await?;
        Ok(proto::GetBlobReply { data })
    }

    /// It takes the account key, so that the thief of a linked device cannot destroy the backup.
    pub(super) async fn keep_backup(
        &self,
        request: proto::KeepBackupRequest,
    ) -> Result<Done, Error> {
        at_most(request.backup.len(), MAX_BACKUP_BYTES)?;
        let blobs = parse_all(&request.blobs, MAX_BACKUP_BLOBS)?;
        let signed = |by| Purpose::Backup.verifies(&self.account_key, &request.backup, &by);
        if !Signature::from_bytes(&request.signature).is_ok_and(signed) {
            return Err(Refusal::WrongCredential.into());
        }
        let name = self.address.name.clone();
        self.run(move |tx| tx.keep_backup(&name, (Bytes(request.backup), blobs))).await?;
        Ok(Done {})
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::system)?
}

// Each of a backup's blobs is at least twice the next, so there are never this many.
const MAX_BACKUP_BLOBS: usize = 128;
const MAX_BACKUP_BYTES: usize = 32 << 10;
