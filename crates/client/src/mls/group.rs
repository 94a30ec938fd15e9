//! One MLS group, loaded for the length of one vault transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::header::{GroupRank, Standing};
use chisu_core::ids::{DeviceId, GroupId, SlotName};
use chisu_core::payload::Welcome;
use chisu_core::roster::{Charter, Roster};
use chisu_core::secret::SecretBytes;
use chisu_core::storage_key::StorageKey;
use chisu_crypto::sm3::Sm3;
use mls_rs::error::MlsError;
use mls_rs::group::{ExportedTree, ReceivedMessage};
use mls_rs::{Extension, ExtensionList, MlsMessage};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use super::packages::valid_from;
use super::{CHARTER, Config, KeyPackage, Staging, client, mls_time, rules};
use crate::Error;
use crate::device::Device;
use crate::vault::{Kind, Record, Tx};

pub(crate) struct Group {
    pub rank: GroupRank,
    mls: mls_rs::Group<Config>,
    client: mls_rs::Client<Config>,
    staging: Staging,
    roster: Arc<Roster>,
    /// The staged epoch's tree, and whether the vault lacks it.
    tree: Vec<u8>,
    tree_is_new: bool,
    /// The messages decrypted since the state was last staged.
    unstaged: Vec<Vec<u8>>,
    ended_at: BTreeMap<u64, Timestamp>,
    pending_slot: Option<Vec<u8>>,
}

/// Why a message did not open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unreadable {
    /// More than 1,024 of its sender's messages were skipped. Only a new epoch helps.
    TooFarAhead,
    Other,
}

/// What changes with every message.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Secrets {
    snapshot: SecretBytes,
    past_epochs: Vec<(u64, (Timestamp, SecretBytes))>,
    /// This device's commit, sealed for its slot, until the slot is known to be written.
    pending_slot: Option<Vec<u8>>,
}

impl Record for Secrets {
    const KIND: Kind = Kind::GroupSecrets;
    type Key = (Address, GroupId);
}

/// What changes only with the epoch.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Tree {
    roster: Roster,
    #[mls_codec(with = "mls_rs_codec::byte_vec")]
    tree: Vec<u8>,
}

impl Record for Tree {
    const KIND: Kind = Kind::GroupTree;
    type Key = (Address, GroupId);
}

impl Group {
    /// A new group of this device and those whose key packages are given. `None` if a package is
    /// not valid, or not from the device that it was claimed for.
    pub fn create(
        device: &Device,
        roster: Roster,
        charter: &Charter,
        packages: &[(DeviceId, Vec<u8>)],
    ) -> Result<Option<(Self, Welcome)>, Error> {
        let (roster, staging) = (Arc::new(roster), Staging::default());
        let client = client(device, Some(roster.clone()), &staging);
        let rank =
            GroupRank { generation: charter.generation, id: GroupId::random(&mut device.random()) };
        let context = vec![Extension::new(CHARTER, charter.to_wire())].into();
        let valid_from = Some(valid_from(device.now()));
        let mut mls = client.create_group_with_id(
            rank.id.to_wire(),
            context,
            ExtensionList::new(),
            valid_from,
        )?;

        let commit = packages.iter().try_fold(mls.commit_builder(), |commit, (owner, bytes)| {
            let package = MlsMessage::from_bytes(bytes).ok()?;
            let claim = rules::credential(package.as_key_package()?.signing_identity()).ok()?.claim;
            commit.add_member(package).ok().filter(|_| claim.device == *owner)
        });
        let built =
            commit.and_then(|commit| commit.commit_time(mls_time(device.now())).build().ok());
        let Some(welcome) = built.and_then(|mut built| built.welcome_messages.pop()) else {
            return Ok(None);
        };
        // Nobody else was in the first epoch, so this commit needs no slot.
        mls.apply_pending_commit()?;

        let group = Self::new(rank, mls, client, staging, roster)?;
        group.staging.lock().past_epochs.clear();
        let (tree, roster) = (group.tree.clone(), Roster::clone(&group.roster));
        Ok(Some((group, Welcome { welcome: welcome.to_bytes()?, tree, roster })))
    }

    /// Joins from a Welcome, and deletes the one-use key package that it spends. `None` unless the
    /// group's charter names the Welcome's roster and passes `accept`.
    pub fn join(
        tx: &Tx<'_>,
        device: &Device,
        welcome: Welcome,
        accept: impl FnOnce(&Charter) -> bool,
    ) -> Result<Option<Self>, Error> {
        let (Ok(message), Ok(tree)) =
            (MlsMessage::from_bytes(&welcome.welcome), ExportedTree::from_bytes(&welcome.tree))
        else {
            return Ok(None);
        };
        let references = message.welcome_key_package_references();
        let mut owned =
            references.iter().filter_map(|id| tx.get::<KeyPackage>(&id.to_vec()).transpose());
        let Some(package) = owned.next().transpose()? else { return Ok(None) };

        let (roster, staging) = (Arc::new(welcome.roster), Staging::default());
        staging.lock().packages.insert(package.id.clone(), package.secrets);
        let client = client(device, Some(roster.clone()), &staging);
        let joined = client.join_group(Some(tree), &message, None).ok().and_then(|(mls, _)| {
            let charter =
                Charter::from_wire(&mls.context().extensions.get(CHARTER)?.extension_data).ok()?;
            let id = GroupId::from_wire(mls.group_id()).ok()?;
            let rank = GroupRank { generation: charter.generation, id };
            (charter.roster == roster.hash() && accept(&charter)).then_some((rank, mls))
        });
        let Some((rank, mls)) = joined else { return Ok(None) };
        if !package.last_resort {
            tx.remove::<KeyPackage>(&package.id)?;
        }
        Self::new(rank, mls, client, staging, roster).map(Some)
    }

    fn new(
        rank: GroupRank,
        mls: mls_rs::Group<Config>,
        client: mls_rs::Client<Config>,
        staging: Staging,
        roster: Arc<Roster>,
    ) -> Result<Self, Error> {
        let mut group = Self {
            rank,
            tree: mls.export_tree().to_bytes()?,
            tree_is_new: true,
            mls,
            client,
            staging,
            roster,
            unstaged: Vec::new(),
            ended_at: BTreeMap::new(),
            pending_slot: None,
        };
        group.stage()?;
        Ok(group)
    }

    pub fn load(
        tx: &Tx<'_>,
        device: &Device,
        peer: &Address,
        rank: GroupRank,
    ) -> Result<Self, Error> {
        let key = (peer.clone(), rank.id);
        let (secrets, Tree { roster, tree }) =
            tx.get::<Secrets>(&key)?.zip(tx.get(&key)?).ok_or(MlsError::GroupNotFound)?;
        let (roster, staging, mut ended_at) =
            (Arc::new(roster), Staging::default(), BTreeMap::new());
        staging.lock().snapshot = secrets.snapshot;
        for (epoch, (ended, data)) in secrets.past_epochs {
            ended_at.insert(epoch, ended);
            staging.lock().past_epochs.insert(epoch, data);
        }
        let client = client(device, Some(roster.clone()), &staging);
        Ok(Self {
            rank,
            mls: client
                .load_group_with_ratchet_tree(&rank.id.0, ExportedTree::from_bytes(&tree)?)?,
            client,
            staging,
            roster,
            tree,
            tree_is_new: false,
            unstaged: Vec::new(),
            ended_at,
            pending_slot: secrets.pending_slot,
        })
    }

    pub fn save(mut self, tx: &Tx<'_>, peer: &Address, now: Timestamp) -> Result<(), Error> {
        self.stage()?;
        let key = (peer.clone(), self.rank.id);
        if self.tree_is_new {
            tx.put(&key, &Tree { roster: Roster::clone(&self.roster), tree: self.tree })?;
        }
        let staged = std::mem::take(&mut *self.staging.lock());
        let newest = staged.past_epochs.into_iter().rev().take(MAX_PAST_EPOCHS);
        let past_epochs =
            newest.map(|(epoch, data)| (epoch, (*self.ended_at.get(&epoch).unwrap_or(&now), data)));
        let (snapshot, pending_slot) = (staged.snapshot, self.pending_slot);
        tx.put(&key, &Secrets { snapshot, past_epochs: past_epochs.collect(), pending_slot })
    }

    pub fn delete(tx: &Tx<'_>, peer: &Address, id: GroupId) -> Result<(), Error> {
        tx.remove::<Secrets>(&(peer.clone(), id))?;
        tx.remove::<Tree>(&(peer.clone(), id))
    }

    /// Deletes the keys of the oldest epochs, as long as `is_over` accepts the time that they ended.
    pub fn forget_epochs(&mut self, is_over: impl Fn(Timestamp) -> bool) {
        for (epoch, _) in self.ended_at.iter().take_while(|(_, ended)| is_over(**ended)) {
            self.staging.lock().past_epochs.remove(epoch);
        }
    }

    pub fn standing(&self) -> Result<Standing, Error> {
        let hash = Sm3::new().chain("chisu/1 epoch").chain(&*self.mls.epoch_authenticator()?);
        Ok(Standing { group: self.rank, epoch: self.mls.current_epoch(), check: hash.finalize() })
    }

    /// The slot for the commit that ends this epoch.
    pub fn slot_name(&self) -> Result<SlotName, Error> {
        let name = self.mls.export_secret(b"chisu/1 slot name", &[], size_of::<SlotName>())?;
        SlotName::from_wire(&name).map_err(|error| Error::Internal(error.to_string()))
    }

    fn slot_key(&self) -> Result<StorageKey, Error> {
        Ok(StorageKey::new(&self.mls.export_secret(b"chisu/1 slot key", &[], 32)?))
    }

    /// A commit that refreshes this device's leaf, sealed for the slot. It stays the same until the
    /// epoch ends, so that writing it twice is harmless.
    pub fn refresh(&mut self, device: &Device) -> Result<Vec<u8>, Error> {
        if let Some(pending) = &self.pending_slot {
            return Ok(pending.clone());
        }
        let commit = self.mls.commit_builder().commit_time(mls_time(device.now())).build()?;
        let commit = commit.commit_message.to_bytes()?;
        let sealed = self.slot_key()?.seal(&self.slot_name()?, &commit, &mut device.random());
        self.stage()?;
        Ok(self.pending_slot.insert(sealed).clone())
    }

    /// Applies the commit in this epoch's slot. Returns whether it was this device's own, or `None`
    /// if the slot holds no valid commit.
    pub fn apply_slot(&mut self, content: &[u8]) -> Result<Option<bool>, Error> {
        let Ok(commit) = self.slot_key()?.open::<Vec<u8>>(&self.slot_name()?, content) else {
            return Ok(None);
        };
        let Ok(ReceivedMessage::Commit(commit)) = self.process(&commit) else {
            return self.rewind().map(|()| None);
        };
        self.mls.clear_pending_commit();
        (self.pending_slot, self.tree_is_new) = (None, true);
        self.tree = self.mls.export_tree().to_bytes()?;
        self.stage()?;
        Ok(Some(commit.committer == self.mls.current_member_index()))
    }

    /// Encrypts a batch. Staging afterwards keeps a later rewind from using their keys again.
    pub fn encrypt_all(
        &mut self,
        plaintexts: &[Zeroizing<Vec<u8>>],
    ) -> Result<Vec<Vec<u8>>, Error> {
        let messages = plaintexts
            .iter()
            .map(|plain| self.mls.encrypt_application_message(plain, Vec::new())?.to_bytes())
            .collect::<Result<_, MlsError>>()?;
        self.stage()?;
        Ok(messages)
    }

    /// The plaintext of an application message from `sender`.
    pub fn decrypt(
        &mut self,
        message: &[u8],
        sender: DeviceId,
    ) -> Result<Result<Zeroizing<Vec<u8>>, Unreadable>, Error> {
        let why = match self.process(message) {
            Ok(ReceivedMessage::ApplicationMessage(opened))
                if self.device_at(opened.sender_index) == Some(sender) =>
            {
                self.unstaged.push(message.into());
                return Ok(Ok(opened.data().to_vec().into()));
            }
            Err(MlsError::InvalidFutureGeneration(_)) => Unreadable::TooFarAhead,
            _ => Unreadable::Other,
        };
        self.rewind()?;
        Ok(Err(why))
    }

    fn device_at(&self, leaf: u32) -> Option<DeviceId> {
        let member = self.mls.member_at_index(leaf)?;
        Some(rules::credential(&member.signing_identity).ok()?.claim.device)
    }

    /// Passes no time, so that this device's clock never decides whether a commit is valid.
    fn process(&mut self, message: &[u8]) -> Result<ReceivedMessage, MlsError> {
        self.mls.process_incoming_message(MlsMessage::from_bytes(message)?)
    }

    /// Undoes a failed `process`, which may have spent the key of the genuine message. Replaying
    /// the good ones since the last staging is cheaper than staging after each.
    fn rewind(&mut self) -> Result<(), Error> {
        let tree = ExportedTree::from_bytes(&self.tree)?;
        self.mls = self.client.load_group_with_ratchet_tree(&self.rank.id.0, tree)?;
        for message in std::mem::take(&mut self.unstaged) {
            self.process(&message)?;
        }
        self.stage()
    }

    fn stage(&mut self) -> Result<(), Error> {
        self.unstaged.clear();
        Ok(self.mls.write_to_storage_without_ratchet_tree()?)
    }
}

/// Bounds what a member can make us store by committing without pause.
const MAX_PAST_EPOCHS: usize = 32;
