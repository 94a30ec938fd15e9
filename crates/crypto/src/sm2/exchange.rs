//! Authenticated key exchange, with confirmation (GB/T 32918.3).
//!
//! ```
//! use chisu_crypto::sm2::SecretKey;
//! use chisu_crypto::sm2::exchange::{Initiator, Parties, Responder};
//!
//! let rng = &mut rand::rng();
//! let (alice, bob) = (SecretKey::generate(rng), SecretKey::generate(rng));
//! let at_alice = Parties { key: &alice, id: b"alice", peer: bob.public_key(), peer_id: b"bob" };
//! let at_bob = Parties { key: &bob, id: b"bob", peer: alice.public_key(), peer_id: b"alice" };
//!
//! let (initiator, first) = Initiator::start(&at_alice, rng)?;
//! let (responder, second) = Responder::answer(&at_bob, &first, rng)?;
//! let (alices, third) = initiator.finish(&second)?;
//! let bobs = responder.finish(&third)?;
//!
//! let (mut a, mut b) = ([0; 16], [0; 16]);
//! alices.derive(&mut a)?;
//! bobs.derive(&mut b)?;
//! assert_eq!(a, b);
//! # Ok::<(), chisu_crypto::sm2::Error>(())
//! ```

use super::curve::{self, Scalar};
use super::scrub::scrubbed;
use super::{Error, PublicKey, SecretKey};
use crate::sm3::{Sm3, kdf};
use crate::taint::reveal;
use rand_core::CryptoRng;
use subtle::ConstantTimeEq;
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// The two ends of an exchange, as one of them sees them.
#[derive(Clone, Copy, Debug)]
pub struct Parties<'a> {
    /// This end's long-term key.
    pub key: &'a SecretKey,
    /// This end's id.
    pub id: &'a [u8],
    /// The other end's long-term key.
    pub peer: &'a PublicKey,
    /// The other end's id.
    pub peer_id: &'a [u8],
}

/// The responder's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The responder's one-time point, R_B.
    pub point: PublicKey,
    /// The proof that the responder has the shared secret, S_B.
    pub confirmation: [u8; 32],
}

/// The end that speaks first, waiting for the answer.
pub struct Initiator(Half);

impl Initiator {
    /// Also returns the one-time point to send, R_A.
    pub fn start(
        parties: &Parties,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, PublicKey), Error> {
        scrubbed(|| {
            let half = Half::new(parties, &Scalar::random(rng))?;
            let point = half.point;
            Ok((Self(half), point))
        })
    }

    /// Checks the answer. Also returns the confirmation to send, S_A.
    pub fn finish(self, answer: &Answer) -> Result<(SharedSecret, [u8; 32]), Error> {
        scrubbed(|| {
            let (secret, transcript) = self.0.agree(Role::Initiator, &answer.point)?;
            confirm(&secret.confirmation(Role::Responder, &transcript), &answer.confirmation)?;
            let confirmation = reveal(*secret.confirmation(Role::Initiator, &transcript));
            Ok((secret, confirmation))
        })
    }

    /// For a peer that leaves out the optional confirmations. Nothing shows that it has the same secret.
    pub fn finish_unconfirmed(self, point: &PublicKey) -> Result<SharedSecret, Error> {
        scrubbed(|| Ok(self.0.agree(Role::Initiator, point)?.0))
    }
}

/// The end that answers, waiting for the initiator's confirmation.
pub struct Responder {
    secret: SharedSecret,
    transcript: Box<Zeroizing<[u8; 32]>>,
}

impl Responder {
    /// Answers the initiator's one-time point.
    pub fn answer(
        parties: &Parties,
        point: &PublicKey,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Answer), Error> {
        scrubbed(|| {
            let half = Half::new(parties, &Scalar::random(rng))?;
            let (secret, transcript) = half.agree(Role::Responder, point)?;
            let confirmation = reveal(*secret.confirmation(Role::Responder, &transcript));
            Ok((
                Self { secret, transcript: Box::new(transcript) },
                Answer { point: half.point, confirmation },
            ))
        })
    }

    /// Checks the initiator's confirmation.
    pub fn finish(self, confirmation: &[u8; 32]) -> Result<SharedSecret, Error> {
        scrubbed(|| {
            confirm(&self.secret.confirmation(Role::Initiator, &self.transcript), confirmation)
        })?;
        Ok(self.secret)
    }

    /// For a peer that leaves out the optional confirmations. Nothing shows that it has the same secret.
    pub fn finish_unconfirmed(self) -> SharedSecret {
        self.secret
    }
}

/// What both ends arrive at: `x || y || Z_A || Z_B`. It is wiped on drop.
pub struct SharedSecret(Box<Zeroizing<[[u8; 32]; 4]>>);

impl SharedSecret {
    /// Fills `key` with the standard's shared key, of any length.
    pub fn derive(self, key: &mut [u8]) -> Result<(), Error> {
        scrubbed(|| Ok(kdf(self.0.as_flattened(), key)?))
    }

    fn confirmation(&self, from: Role, transcript: &[u8; 32]) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(
            Sm3::new().chain([from as u8]).chain(self.0[1].as_slice()).chain(transcript).finalize(),
        )
    }
}

impl ZeroizeOnDrop for SharedSecret {}

/// The value is the first byte hashed into that end's confirmation.
#[derive(Clone, Copy)]
enum Role {
    Responder = 2,
    Initiator = 3,
}

/// One end's share of the work, which is the same for both roles.
struct Half {
    /// d + x̄·r, for the long-term key d and the one-time key r.
    t: Box<Scalar>,
    point: PublicKey,
    identity: [u8; 32],
    peer: PublicKey,
    peer_identity: [u8; 32],
}

impl Half {
    fn new(parties: &Parties, r: &Scalar) -> Result<Self, Error> {
        let point = PublicKey::reveal(curve::mul_base(r).to_affine());
        Ok(Self {
            t: Box::new(parties.key.scalar() + &(&truncated_x(&point) * r)),
            point,
            identity: parties.key.public_key().identity_hash(parties.id)?,
            peer: *parties.peer,
            peer_identity: parties.peer.identity_hash(parties.peer_id)?,
        })
    }

    /// The shared secret, and the hash of it and of both one-time points that confirmations cover.
    fn agree(
        &self,
        role: Role,
        peer_point: &PublicKey,
    ) -> Result<(SharedSecret, Zeroizing<[u8; 32]>), Error> {
        let base = self
            .peer
            .add_vartime(&curve::mul_vartime(peer_point.point(), &truncated_x(peer_point)))?;
        if self.t.reveal_is_zero() {
            return Err(Error::Infinity);
        }
        let shared = curve::mul(base.point(), &self.t).to_affine();
        let (own, peer) = ((self.identity, &self.point), (self.peer_identity, peer_point));
        let [(z_a, r_a), (z_b, r_b)] = match role {
            Role::Initiator => [own, peer],
            Role::Responder => [peer, own],
        };
        let secret = Box::new(Zeroizing::new([shared.x.to_bytes(), shared.y.to_bytes(), z_a, z_b]));
        let hash = Sm3::new().chain(secret[0].as_slice()).chain(z_a).chain(z_b);
        let transcript =
            hash.chain(r_a.point().to_bytes()).chain(r_b.point().to_bytes()).finalize();
        Ok((SharedSecret(secret), Zeroizing::new(transcript)))
    }
}

/// x̄ = 2¹²⁷ + (x mod 2¹²⁷).
fn truncated_x(point: &PublicKey) -> Scalar {
    let mut x = point.point().x.to_bytes();
    x[..16].fill(0);
    x[16] |= 0x80;
    Scalar::reduce(&x)
}

fn confirm(expected: &[u8; 32], received: &[u8; 32]) -> Result<(), Error> {
    (reveal(expected.ct_eq(received).unwrap_u8()) == 1).then_some(()).ok_or(Error::BadConfirmation)
}

opaque_debug!(Initiator, Responder, SharedSecret);
