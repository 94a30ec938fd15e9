//! The invitation link and the partner card: all that is needed to find a relay and know it.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chisu_crypto::sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::codec::{Malformed, V1, Wire};
use crate::identity::RelayCard;
use crate::limits::MAX_RELAY_ADDRESSES;
use crate::secret::Secret;

/// A one-use, expiring right to enrol. `Display` writes the link, secret and all.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Invitation {
    /// The format.
    pub version: V1,
    /// The relay to enrol at.
    pub relay: RelayCard,
    /// The secret that the relay knows the invitation by.
    pub token: Token,
    /// When it links a device: the key of the channel to the primary, which the relay never sees.
    pub channel: Option<Secret<32>>,
}

/// An invitation's secret.
pub type Token = Secret<32>;

/// Why text is not an invitation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvitationError {
    /// It does not start as links do.
    #[error("this is not an invitation link, which starts with {PREFIX}; ask your admin for one")]
    NotALink,
    /// The checksum fails.
    #[error("the invitation link is cut short or mistyped; copy the whole of it again")]
    Damaged,
    /// The link is whole, but this release cannot read it.
    #[error("cannot read the invitation link: {0}")]
    Unreadable(Malformed),
}

impl fmt::Display for Invitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_link(f, PREFIX, self)
    }
}

impl FromStr for Invitation {
    type Err = InvitationError;

    fn from_str(link: &str) -> Result<Self, InvitationError> {
        read_link(PREFIX, link)
    }
}

/// What one domain's admin gives another's, so that they can be partners. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartnerCard(pub RelayCard);

/// Text that is not a partner card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "this is not a whole partner card; copy the line that starts with {CARD_PREFIX}, \
     which their `chisu admin partner card` prints"
)]
pub struct CardError;

impl fmt::Display for PartnerCard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_link(f, CARD_PREFIX, &(V1, self.0.clone()))
    }
}

impl FromStr for PartnerCard {
    type Err = CardError;

    fn from_str(text: &str) -> Result<Self, CardError> {
        let (V1, card): (V1, RelayCard) = read_link(CARD_PREFIX, text).map_err(|_| CardError)?;
        let is_sound = (1..=MAX_RELAY_ADDRESSES).contains(&card.addresses.len());
        (is_sound && card.public_key().is_ok()).then_some(Self(card)).ok_or(CardError)
    }
}

fn write_link(f: &mut fmt::Formatter<'_>, prefix: &str, value: &impl Wire) -> fmt::Result {
    let body = Zeroizing::new(value.to_wire());
    let checked = Zeroizing::new([&body, &sm3::digest(&body)[..CHECK_LEN]].concat());
    write!(f, "{prefix}{}", *Zeroizing::new(URL_SAFE_NO_PAD.encode(&*checked)))
}

/// White space is ignored, because mail programs wrap long lines.
fn read_link<T: Wire>(prefix: &str, link: &str) -> Result<T, InvitationError> {
    if link.len() > MAX_LINK_BYTES {
        return Err(InvitationError::NotALink);
    }
    let link = Zeroizing::new(link.split_whitespace().collect::<String>());
    let encoded = link.strip_prefix(prefix).ok_or(InvitationError::NotALink)?;
    let checked = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| InvitationError::Damaged)?;
    match Zeroizing::new(checked).split_last_chunk::<CHECK_LEN>() {
        Some((body, check)) if sm3::digest(body).starts_with(check) => {
            T::from_wire(body).map_err(InvitationError::Unreadable)
        }
        _ => Err(InvitationError::Damaged),
    }
}

const PREFIX: &str = "chisu://join/";
const CARD_PREFIX: &str = "chisu://partner/";

/// Tells a slip in copying from a wrong relay key or an unknown invitation.
const CHECK_LEN: usize = 4;

/// Room for the longest domain and the most addresses.
const MAX_LINK_BYTES: usize = 8 << 10;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    fn invitation() -> Invitation {
        let mut world = World::new(1);
        let addresses = vec!["127.0.0.1:7443".parse().unwrap()];
        let relay = RelayCard { w: world.domain.master, domain: world.domain, addresses };
        Invitation { version: V1, relay, token: Token::random(&mut world.random), channel: None }
    }

    #[test]
    fn a_wrapped_link_reads_as_the_clean_one() {
        let link = invitation().to_string();
        let wrapped = format!(" {}\r\n  {}\n", &link[..72], &link[72..]);
        assert_eq!(link.parse(), Ok(invitation()));
        assert_eq!(wrapped.parse(), Ok(invitation()));
    }

    #[test]
    fn every_cut_and_slip_is_caught() {
        let link = invitation().to_string();
        for at in PREFIX.len()..link.len() {
            assert_eq!(link[..at].parse::<Invitation>(), Err(InvitationError::Damaged));
            let slip = if &link[at..=at] == "A" { "B" } else { "A" };
            let mistyped = [&link[..at], slip, &link[at + 1..]].concat();
            assert_eq!(mistyped.parse::<Invitation>(), Err(InvitationError::Damaged));
        }
        assert_eq!("alice".parse::<Invitation>(), Err(InvitationError::NotALink));
    }
}
