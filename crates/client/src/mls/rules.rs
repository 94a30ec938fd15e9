//! Hands the questions that `mls-rs` asks to the pure rules in `chisu-core`.

use std::sync::Arc;

use chisu_core::codec::Wire;
use chisu_core::identity::Credential;
use chisu_core::roster::{Commit, Roster, RuleError};
use mls_rs::error::IntoAnyError;
use mls_rs::group::GroupContext;
use mls_rs::identity::{CredentialType, SigningIdentity};
use mls_rs::mls_rules::{
    CommitDirection, CommitOptions, CommitSource, EncryptionOptions, ProposalBundle,
};
use mls_rs::time::MlsTime;
use mls_rs::{ExtensionList, IdentityProvider, MlsRules};
use mls_rs_core::identity::MemberValidationContext;

use super::CREDENTIAL;

/// A group's roster. Making a key package takes none.
#[derive(Clone)]
pub(super) struct Rules(pub Option<Arc<Roster>>);

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct Broken(#[from] RuleError);

impl IntoAnyError for Broken {}

pub(super) fn credential(identity: &SigningIdentity) -> Result<Credential, Broken> {
    let ours = identity.credential.as_custom().filter(|c| c.credential_type() == CREDENTIAL);
    ours.and_then(|c| Credential::from_wire(c.data()).ok()).ok_or(Broken(RuleError::NotAMember))
}

impl IdentityProvider for Rules {
    type Error = Broken;

    fn validate_member(
        &self,
        identity: &SigningIdentity,
        _: Option<MlsTime>,
        _: MemberValidationContext<'_>,
    ) -> Result<(), Broken> {
        let roster = self.0.as_ref().ok_or(RuleError::NotAMember)?;
        Ok(roster.check_leaf(&credential(identity)?, &identity.signature_key)?)
    }

    fn validate_external_sender(
        &self,
        _: &SigningIdentity,
        _: Option<MlsTime>,
        _: Option<&ExtensionList>,
    ) -> Result<(), Broken> {
        Err(RuleError::External.into())
    }

    fn identity(&self, identity: &SigningIdentity, _: &ExtensionList) -> Result<Vec<u8>, Broken> {
        let claim = credential(identity)?.claim;
        Ok((claim.address, claim.device).to_wire())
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
        vec![CREDENTIAL]
    }
}

impl MlsRules for Rules {
    type Error = Broken;

    fn filter_proposals(
        &self,
        _: CommitDirection,
        source: CommitSource,
        leaves: &mls_rs::group::Roster,
        _: &GroupContext,
        proposals: ProposalBundle,
    ) -> Result<ProposalBundle, Broken> {
        let adds = proposals.add_proposals();
        let added = adds.iter().map(|add| credential(add.proposal.signing_identity()));
        let commit = Commit {
            external: matches!(source, CommitSource::NewMember(_)),
            present: leaves.member_identities_iter().map(credential).collect::<Result<_, _>>()?,
            added: added.collect::<Result<_, _>>()?,
            other_proposals: proposals.length() - adds.len(),
        };
        commit.check()?;
        Ok(proposals)
    }

    /// The tree travels beside the Welcome, where it is not hashed once for each joiner.
    fn commit_options(
        &self,
        _: &mls_rs::group::Roster,
        _: &GroupContext,
        _: &ProposalBundle,
    ) -> Result<CommitOptions, Broken> {
        Ok(CommitOptions::new().with_ratchet_tree_extension(false))
    }

    /// Commits stay unencrypted here, because each is sealed for its slot.
    fn encryption_options(
        &self,
        _: &mls_rs::group::Roster,
        _: &GroupContext,
    ) -> Result<EncryptionOptions, Broken> {
        Ok(EncryptionOptions::default())
    }
}
