//! One MLS group: its state in the vault, and its messages.

use std::collections::BTreeMap;

use chisu_core::codec::{V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::header::{GroupRank, Standing};
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::{ConversationId, DeviceId, GroupId, SlotName};
use chisu_core::payload::{Bytes, Charter, Welcome};
use chisu_core::secret::{Secret, SecretBytes};
use chisu_crypto::sm3::Sm3;
use mls_rs::error::MlsError;
use mls_rs::group::{ExportedTree, ReceivedMessage};
use mls_rs::{Extension, ExtensionList, MlsMessage};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use super::packages::valid_from;
use super::{CHARTER, Config, KeyPackage, Staging, client, rules};
use crate::device::Device;
use crate::vault::{Tx, record};
use crate::{Chat, Error};

pub(crate) struct Group {
    pub rank: GroupRank,
    pub(super) mls: mls_rs::Group<Config>,
    client: mls_rs::Client<Config>,
    pub(super) staging: Staging,
    pub(super) ages: Ages,
    ended_at: BTreeMap<u64, Timestamp>,
    /// The messages decrypted since the state was last staged.
    unstaged: Vec<Vec<u8>>,
    /// What the vault lacks.
    pub(super) new_secrets: bool,
    pub(super) new_tree: bool,
}

/// Why a message did not open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unreadable {
    /// More than 1,024 of its sender's messages were skipped. Only a new epoch helps.
    TooFarAhead,
    Other,
}

/// The epoch in which each leaf came, as far as this device knows.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Ages {
    pub own: u64,
    pub later: BTreeMap<DeviceId, u64>,
}

/// What changes with every message.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Secrets(SecretBytes);
record!(Secrets, GroupSecrets, (Chat, GroupId));

/// What changes only with the epoch.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Tree(Bytes, Ages);
record!(Tree, GroupTree, (Chat, GroupId));

/// Each with the time that it ended.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct PastEpochs(Vec<(u64, (Timestamp, SecretBytes))>);
record!(PastEpochs, PastEpochs, (Chat, GroupId));

impl Group {
    /// A new group of this device alone.
    pub fn create(
        device: &Device,
        conversation: ConversationId,
        generation: u32,
    ) -> Result<Self, Error> {
        let staging = Staging::default();
        let client = client(device, &staging);
        let id = GroupId::random(&mut device.random()).at(device.id().route());
        let rank = GroupRank { generation, id };
        let charter = Charter { rules: V1, conversation, generation };
        let mls = client.create_group_with_id(
            rank.id.to_wire(),
            vec![Extension::new(CHARTER, charter.to_wire())].into(),
            ExtensionList::new(),
            Some(valid_from(device.now())),
        )?;
        Self::new(rank, mls, client, staging)
    }

    /// Joins from a Welcome, and deletes the one-use key package that it spends. `None` unless it
    /// opens, and is for `conversation`.
    pub fn join(
        tx: &Tx<'_>,
        device: &Device,
        welcome: &Welcome,
        conversation: ConversationId,
    ) -> Result<Option<Self>, Error> {
        let (Ok(message), Ok(tree)) =
            (MlsMessage::from_bytes(&welcome.welcome.0), ExportedTree::from_bytes(&welcome.tree.0))
        else {
            return Ok(None);
        };
        let references = message.welcome_key_package_references();
        let mut owned =
            references.iter().filter_map(|id| tx.get::<KeyPackage>(&id.to_vec()).transpose());
        let Some(package) = owned.next().transpose()? else { return Ok(None) };

        let staging = Staging::default();
        staging.lock().packages.insert(package.id.clone(), package.secrets);
        let client = client(device, &staging);
        let joined = client.join_group(Some(tree), &message, None).ok().and_then(|(mls, _)| {
            let charter =
                Charter::from_wire(&mls.context().extensions.get(CHARTER)?.extension_data).ok()?;
            let id = GroupId::from_wire(mls.group_id()).ok()?;
            let rank = GroupRank { generation: charter.generation, id };
            (charter.conversation == conversation).then_some((rank, mls))
        });
        let Some((rank, mls)) = joined else { return Ok(None) };
        if !package.last_resort {
            tx.remove::<KeyPackage>(&package.id)?;
        }
        Self::new(rank, mls, client, staging).map(Some)
    }

    fn new(
        rank: GroupRank,
        mls: mls_rs::Group<Config>,
        client: mls_rs::Client<Config>,
        staging: Staging,
    ) -> Result<Self, Error> {
        let ages = Ages { own: mls.current_epoch(), later: BTreeMap::new() };
        let (ended_at, unstaged, new_secrets, new_tree) = (BTreeMap::new(), Vec::new(), true, true);
        let mut group =
            Self { rank, mls, client, staging, ages, ended_at, unstaged, new_secrets, new_tree };
        group.stage().map(|()| group)
    }

    pub fn load(tx: &Tx<'_>, device: &Device, chat: &Chat, rank: GroupRank) -> Result<Self, Error> {
        let key = (chat.clone(), rank.id);
        if let Some(group) = tx.recall::<Secrets, Self>(&key)? {
            return Ok(group);
        }
        let (Secrets(snapshot), Tree(tree, ages)) =
            tx.get(&key)?.zip(tx.get(&key)?).ok_or(MlsError::GroupNotFound)?;
        let (staging, mut ended_at) = (Staging::default(), BTreeMap::new());
        staging.lock().snapshot = snapshot;
        for (epoch, (ended, data)) in tx.get::<PastEpochs>(&key)?.unwrap_or_default().0 {
            ended_at.insert(epoch, ended);
            staging.lock().past_epochs.insert(epoch, data);
        }
        let client = client(device, &staging);
        let mls =
            client.load_group_with_ratchet_tree(&rank.id.0, ExportedTree::from_bytes(&tree.0)?)?;
        let (unstaged, new_secrets, new_tree) = (Vec::new(), false, false);
        Ok(Self { rank, mls, client, staging, ages, ended_at, unstaged, new_secrets, new_tree })
    }

    pub fn save(mut self, tx: &Tx<'_>, chat: &Chat, now: Timestamp) -> Result<(), Error> {
        let key = (chat.clone(), self.rank.id);
        if std::mem::take(&mut self.new_tree) {
            tx.put(&key, &Tree(self.tree()?, self.ages.clone()))?;
        }
        if std::mem::take(&mut self.new_secrets) {
            self.stage()?;
            let mut staged = self.staging.lock();
            if std::mem::take(&mut staged.past_changed) {
                while staged.past_epochs.len() > MAX_PAST_EPOCHS {
                    staged.past_epochs.pop_first();
                }
                self.ended_at.retain(|epoch, _| staged.past_epochs.contains_key(epoch));
                let epochs = staged.past_epochs.iter().map(|(&epoch, data)| {
                    (epoch, (*self.ended_at.entry(epoch).or_insert(now), data.clone()))
                });
                tx.put(&key, &PastEpochs(epochs.collect()))?;
            }
            tx.put(&key, &Secrets(staged.snapshot.clone()))?;
        }
        tx.remember::<Secrets>(&key, self)
    }

    pub fn delete(tx: &Tx<'_>, chat: &Chat, id: GroupId) -> Result<(), Error> {
        let key = (chat.clone(), id);
        tx.remove::<Secrets>(&key)?;
        tx.remove::<PastEpochs>(&key)?;
        tx.remove::<Tree>(&key)
    }

    /// Deletes the keys of the oldest epochs, as long as `is_over` accepts the time that they ended.
    pub fn forget_epochs(&mut self, is_over: impl Fn(Timestamp) -> bool) {
        for (epoch, _) in self.ended_at.iter().take_while(|(_, ended)| is_over(**ended)) {
            let mut staged = self.staging.lock();
            staged.past_epochs.remove(epoch);
            (staged.past_changed, self.new_secrets) = (true, true);
        }
    }

    pub fn standing(&self) -> Result<Standing, Error> {
        let hash = Sm3::new().chain("chisu/1 epoch").chain(&*self.mls.epoch_authenticator()?);
        Ok(Standing { group: self.rank, epoch: self.mls.current_epoch(), check: hash.finalize() })
    }

    /// The slot for the commit that ends this epoch, and the key of its content.
    pub fn slot(&self) -> Result<(SlotName, Secret<32>), Error> {
        let name = self.mls.export_secret(b"chisu/1 slot name", &[], size_of::<SlotName>())?;
        let key = self.mls.export_secret(b"chisu/1 slot key", &[], 32)?;
        let slot = SlotName::from_wire(&name).ok().map(|name| name.at(self.rank.id.route()));
        let slot = slot.zip(Secret::from_slice(&key));
        slot.ok_or_else(|| Error::Internal("MLS exported too little".into()))
    }

    pub fn tree(&self) -> Result<Bytes, Error> {
        Ok(Bytes(self.mls.export_tree().to_bytes()?))
    }

    /// The other leaves: each one's index, the device that it claims to be, and its signature key.
    pub fn leaves(&self) -> Vec<(u32, DeviceId, Vec<u8>)> {
        let own = self.mls.current_member_index();
        let others = self.mls.roster().members_iter().filter(|member| member.index != own);
        let leaf = |mls_rs::group::Member { index, signing_identity: identity, .. }| {
            Some((index, rules::device(&identity).ok()?, identity.signature_key.to_vec()))
        };
        others.filter_map(leaf).collect()
    }

    /// The latest epoch in which `device` can have been added.
    pub fn added_in(&self, device: DeviceId) -> u64 {
        *self.ages.later.get(&device).unwrap_or(&self.ages.own)
    }

    /// A transaction that encrypts must not also decrypt, whose failure would rewind these keys.
    pub fn encrypt(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, Error> {
        self.new_secrets = true;
        Ok(self.mls.encrypt_application_message(plaintext, Vec::new())?.to_bytes()?)
    }

    /// The plaintext of an application message from `sender`.
    pub fn decrypt(
        &mut self,
        message: &[u8],
        sender: &DeviceKeys,
    ) -> Result<Result<Zeroizing<Vec<u8>>, Unreadable>, Error> {
        let why = match self.process(message) {
            Ok(ReceivedMessage::ApplicationMessage(opened))
                if self.mls.member_at_index(opened.sender_index).is_some_and(|member| {
                    *member.signing_identity.signature_key == sender.sign.to_bytes()
                }) =>
            {
                self.unstaged.push(message.into());
                self.new_secrets = true;
                return Ok(Ok(opened.data().to_vec().into()));
            }
            // No key was touched.
            Err(MlsError::EpochNotFound) => return Ok(Err(Unreadable::Other)),
            Err(MlsError::InvalidFutureGeneration(_)) => Unreadable::TooFarAhead,
            _ => Unreadable::Other,
        };
        self.rewind()?;
        Ok(Err(why))
    }

    /// Passes no time, so that this device's clock never decides whether a commit is valid.
    pub(super) fn process(&mut self, message: &[u8]) -> Result<ReceivedMessage, MlsError> {
        let message = MlsMessage::from_bytes(message)?;
        self.mls.process_incoming_message(message)
    }

    /// Undoes a failed `process`, which may have spent the key of the genuine message. Replaying
    /// the good ones since the last staging is cheaper than staging after each.
    pub(super) fn rewind(&mut self) -> Result<(), Error> {
        self.mls =
            self.client.load_group_with_ratchet_tree(&self.rank.id.0, self.mls.export_tree())?;
        for message in std::mem::take(&mut self.unstaged) {
            self.process(&message)?;
        }
        self.stage()
    }

    pub(super) fn stage(&mut self) -> Result<(), Error> {
        self.unstaged.clear();
        Ok(self.mls.write_to_storage_without_ratchet_tree()?)
    }
}

/// Bounds what a member can make us store by committing without pause.
const MAX_PAST_EPOCHS: usize = 32;
