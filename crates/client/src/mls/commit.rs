//! Making commits, and applying them.

use chisu_core::identity::DeviceKeys;
use chisu_core::ids::{ConversationId, DeviceId};
use chisu_core::payload::Bytes;
use chisu_core::secret::SecretBytes;
use mls_rs::MlsMessage;
use mls_rs::error::MlsError;
use mls_rs::group::proposal::Proposal;
use mls_rs::group::{
    CommitEffect, CommitMessageDescription, CommitOutput, CommitSecrets, ReceivedMessage,
};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Group, mls_time, rules};
use crate::Error;
use crate::device::Device;

/// A key package that bears the name and the signature key of the device that it was claimed for.
#[derive(Clone)]
pub(crate) struct Package {
    pub device: DeviceId,
    message: MlsMessage,
}

/// A commit of this device's, and all that follows from it if it wins its slot.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Prepared {
    pub commit: Bytes,
    pub welcome: Bytes,
    pub joiners: Vec<DeviceId>,
    /// It gives this device's leaf new keys.
    pub refreshes: bool,
    secrets: SecretBytes,
}

/// What a commit did.
pub(crate) enum Applied {
    NewEpoch {
        added: Vec<DeviceId>,
    },
    /// It removed this device's leaf.
    Removed,
    Invalid,
}

impl Package {
    pub fn read(bytes: &[u8], owner: &DeviceKeys) -> Option<Self> {
        let message = MlsMessage::from_bytes(bytes).ok()?;
        let identity = message.as_key_package()?.signing_identity();
        let fits = rules::device(identity).ok()? == owner.device
            && *identity.signature_key == owner.sign.to_bytes();
        fits.then_some(Self { device: owner.device, message })
    }

    /// Whether it can be added at all. `mls-rs` does not say which of many packages it refuses.
    fn is_valid(&self, device: &Device) -> Result<bool, Error> {
        let mut trial = Group::create(device, ConversationId([0; 16]), 0)?;
        Ok(trial.build(device, &[], std::slice::from_ref(self)).is_ok())
    }
}

impl Group {
    /// Makes a commit, without applying it. Packages that are not valid are left out.
    pub fn prepare(
        &mut self,
        device: &Device,
        remove: &[u32],
        mut add: Vec<Package>,
    ) -> Result<Prepared, Error> {
        let (mut output, secrets) = match self.build(device, remove, &add) {
            Ok(built) => built,
            Err(_) => {
                let verdicts: Result<Vec<_>, _> = add.iter().map(|p| p.is_valid(device)).collect();
                let mut verdicts = verdicts?.into_iter();
                add.retain(|_| verdicts.next() == Some(true));
                self.build(device, remove, &add).or_else(|_| {
                    // One is good alone, and shares a key with another leaf.
                    add.clear();
                    self.build(device, remove, &add)
                })?
            }
        };
        let welcome =
            output.welcome_messages.pop().map(|welcome| welcome.to_bytes()).transpose()?;
        Ok(Prepared {
            commit: Bytes(output.commit_message.to_bytes()?),
            welcome: Bytes(welcome.unwrap_or_default()),
            joiners: add.iter().map(|package| package.device).collect(),
            refreshes: output.contains_update_path,
            secrets: secrets.to_bytes()?.into(),
        })
    }

    pub fn apply_own(&mut self, prepared: &Prepared) -> Result<Applied, Error> {
        let commit =
            self.mls.apply_detached_commit(CommitSecrets::from_bytes(&prepared.secrets)?)?;
        self.advanced(commit)
    }

    /// Applies the commit that fills a new group. Nobody else was in the first epoch, so it needs no
    /// slot and its keys no keeping.
    pub fn apply_first(&mut self, prepared: &Prepared) -> Result<(), Error> {
        self.apply_own(prepared)?;
        self.staging.lock().past_epochs.clear();
        self.ages.own = self.mls.current_epoch();
        self.ages.later.clear();
        Ok(())
    }

    pub fn apply(&mut self, commit: &[u8]) -> Result<Applied, Error> {
        match self.process(commit) {
            Ok(ReceivedMessage::Commit(commit)) => self.advanced(commit),
            _ => self.rewind().map(|()| Applied::Invalid),
        }
    }

    fn advanced(&mut self, commit: CommitMessageDescription) -> Result<Applied, Error> {
        let CommitEffect::NewEpoch(epoch) = commit.effect else { return Ok(Applied::Removed) };
        let added = epoch.applied_proposals.iter().filter_map(|applied| match &applied.proposal {
            Proposal::Add(add) => rules::device(add.signing_identity()).ok(),
            _ => None,
        });
        let added: Vec<DeviceId> = added.collect();
        self.ages.later.extend(added.iter().map(|&device| (device, epoch.epoch)));
        (self.new_secrets, self.new_tree) = (true, true);
        self.stage().map(|()| Applied::NewEpoch { added })
    }

    fn build(
        &mut self,
        device: &Device,
        remove: &[u32],
        add: &[Package],
    ) -> Result<(CommitOutput, CommitSecrets), MlsError> {
        let commit = self.mls.commit_builder().commit_time(mls_time(device.now()));
        let commit = remove.iter().try_fold(commit, |commit, &leaf| commit.remove_member(leaf))?;
        add.iter()
            .try_fold(commit, |commit, new| commit.add_member(new.message.clone()))?
            .build_detached()
    }
}
