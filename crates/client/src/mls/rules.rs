//! The answers to what `mls-rs` asks. They depend on the commit alone, so that members never fork.
//!
//! MLS only agrees on keys. Who may hold a leaf is for the roster to say, and no device sends
//! while the group has a leaf that its roster does not allow.

use chisu_core::codec::Wire;
use chisu_core::ids::DeviceId;
use chisu_core::limits::{MAX_DEVICES, MAX_MEMBERS};
use mls_rs::error::IntoAnyError;
use mls_rs::group::{GroupContext, Roster};
use mls_rs::identity::basic::BasicCredential;
use mls_rs::identity::{CredentialType, SigningIdentity};
use mls_rs::mls_rules::{
    CommitDirection, CommitOptions, CommitSource, EncryptionOptions, ProposalBundle,
};
use mls_rs::time::MlsTime;
use mls_rs::{ExtensionList, IdentityProvider, MlsRules};
use mls_rs_core::identity::MemberValidationContext;

#[derive(Clone)]
pub(super) struct Rules;

#[derive(Debug, thiserror::Error)]
pub(super) enum Broken {
    #[error("a leaf names no device")]
    NoDevice,
    #[error("a commit comes from outside the group")]
    External,
    #[error("a commit does more than add and remove leaves")]
    ForbiddenProposal,
    #[error("the group would have too many leaves")]
    TooLarge,
}

impl IntoAnyError for Broken {}

/// The device that a leaf claims to be. Its signature key says whether it is.
pub(super) fn device(identity: &SigningIdentity) -> Result<DeviceId, Broken> {
    let basic = identity.credential.as_basic().ok_or(Broken::NoDevice)?;
    DeviceId::from_wire(&basic.identifier).map_err(|_| Broken::NoDevice)
}

impl IdentityProvider for Rules {
    type Error = Broken;

    fn validate_member(
        &self,
        identity: &SigningIdentity,
        _: Option<MlsTime>,
        _: MemberValidationContext<'_>,
    ) -> Result<(), Broken> {
        device(identity).map(drop)
    }

    fn validate_external_sender(
        &self,
        _: &SigningIdentity,
        _: Option<MlsTime>,
        _: Option<&ExtensionList>,
    ) -> Result<(), Broken> {
        Err(Broken::External)
    }

    fn identity(&self, identity: &SigningIdentity, _: &ExtensionList) -> Result<Vec<u8>, Broken> {
        Ok(identity.credential.as_basic().ok_or(Broken::NoDevice)?.identifier.clone())
    }

    fn valid_successor(
        &self,
        before: &SigningIdentity,
        after: &SigningIdentity,
        _: &ExtensionList,
    ) -> Result<bool, Broken> {
        Ok(before == after)
    }

    fn supported_types(&self) -> Vec<CredentialType> {
        vec![BasicCredential::credential_type()]
    }
}

impl MlsRules for Rules {
    type Error = Broken;

    fn filter_proposals(
        &self,
        _: CommitDirection,
        source: CommitSource,
        leaves: &Roster,
        _: &GroupContext,
        proposals: ProposalBundle,
    ) -> Result<ProposalBundle, Broken> {
        let (adds, removes) = (proposals.add_proposals().len(), proposals.remove_proposals().len());
        if matches!(source, CommitSource::NewMember(_)) {
            Err(Broken::External)
        } else if proposals.length() > adds + removes {
            Err(Broken::ForbiddenProposal)
        } else if leaves.member_identities_iter().count() + adds
            > MAX_MEMBERS * MAX_DEVICES + removes
        {
            Err(Broken::TooLarge)
        } else {
            Ok(proposals)
        }
    }

    /// The tree travels beside the Welcome, where it is not hashed once for each joiner.
    fn commit_options(
        &self,
        _: &Roster,
        _: &GroupContext,
        _: &ProposalBundle,
    ) -> Result<CommitOptions, Broken> {
        Ok(CommitOptions::new().with_ratchet_tree_extension(false))
    }

    /// Commits stay unencrypted here, because each is sealed for its slot.
    fn encryption_options(
        &self,
        _: &Roster,
        _: &GroupContext,
    ) -> Result<EncryptionOptions, Broken> {
        Ok(EncryptionOptions::default())
    }
}
