//! The storage that `mls-rs` sees. It is memory, which we fill from the vault and write back within
//! our own transaction.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chisu_core::secret::SecretBytes;
use mls_rs::{GroupStateStorage, KeyPackageStorage};
use mls_rs_core::group::{EpochRecord, GroupState};
use mls_rs_core::key_package::KeyPackageData;
use zeroize::Zeroizing;

/// One group's state, and the key packages in play.
#[derive(Clone, Default)]
pub(super) struct Staging(Arc<Mutex<Staged>>);

#[derive(Default)]
pub(super) struct Staged {
    pub snapshot: SecretBytes,
    pub past_epochs: BTreeMap<u64, SecretBytes>,
    /// The past epochs differ from the vault's.
    pub past_changed: bool,
    pub packages: BTreeMap<Vec<u8>, KeyPackageData>,
}

impl Staging {
    pub fn lock(&self) -> MutexGuard<'_, Staged> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl GroupStateStorage for Staging {
    type Error = Infallible;

    fn state(&self, _: &[u8]) -> Result<Option<Zeroizing<Vec<u8>>>, Infallible> {
        Ok(Some(self.lock().snapshot.to_vec().into()))
    }

    fn epoch(&self, _: &[u8], epoch: u64) -> Result<Option<Zeroizing<Vec<u8>>>, Infallible> {
        Ok(self.lock().past_epochs.get(&epoch).map(|data| data.to_vec().into()))
    }

    fn write(
        &mut self,
        state: GroupState,
        inserts: Vec<EpochRecord>,
        updates: Vec<EpochRecord>,
    ) -> Result<(), Infallible> {
        let mut staged = self.lock();
        staged.snapshot = state.data.as_slice().into();
        staged.past_changed |= inserts.len() + updates.len() > 0;
        let epochs = inserts.iter().chain(&updates);
        staged.past_epochs.extend(epochs.map(|epoch| (epoch.id, epoch.data.as_slice().into())));
        Ok(())
    }

    fn max_epoch_id(&self, _: &[u8]) -> Result<Option<u64>, Infallible> {
        Ok(self.lock().past_epochs.keys().next_back().copied())
    }
}

impl KeyPackageStorage for Staging {
    type Error = Infallible;

    fn delete(&mut self, id: &[u8]) -> Result<(), Infallible> {
        self.lock().packages.remove(id);
        Ok(())
    }

    fn insert(&mut self, id: Vec<u8>, package: KeyPackageData) -> Result<(), Infallible> {
        self.lock().packages.insert(id, package);
        Ok(())
    }

    fn get(&self, id: &[u8]) -> Result<Option<KeyPackageData>, Infallible> {
        Ok(self.lock().packages.get(id).cloned())
    }
}
