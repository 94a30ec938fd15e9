//! Lu's envelope, hardened: steps S1 to S6 in [`seal`], and R1 to R4 in [`open_all`].

use std::sync::OnceLock;

use chisu_crypto::sm2::{self, PublicKey, SecretKey, Signature};
use chisu_crypto::{sm3, sm4};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::codec::{self, Malformed, V1, Wire};
use crate::environment::Random;
use crate::header::Header;
use crate::identity::DeviceKeys;
use crate::ids::{DeviceId, MailId, MessageId};
use crate::keys::{KeyCache, Purpose};
use crate::limits::MAX_SC1_BYTES;
use crate::secret::Secret;

/// Lu's SC: one SC1, with an SC2 and an SC3 for each receiving device.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Envelope {
    /// The format.
    pub version: V1,
    /// `R || header || SM3(M) || signature || M` under SK.
    #[mls_codec(with = "mls_rs_codec::byte_vec")]
    pub sc1: Vec<u8>,
    /// One part for each device. A relay hands each device its own alone.
    pub recipients: Vec<Recipient>,
}

/// One device's part of an envelope.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Recipient {
    /// The device.
    pub device: DeviceId,
    /// `SK || Salt` under the device's SM2 key, as `C1 || C3 || C2`.
    pub sc2: [u8; SC2_LEN],
    /// `SM3(version || SM3(SC1) || SC2)`.
    pub sc3: [u8; 32],
}

impl Recipient {
    /// The part's id in its mailbox. A retry of one envelope keeps it, so the relay stores it once.
    pub fn mail_id(&self) -> MailId {
        MailId::from_digest(&self.sc3)
    }
}

/// A new envelope, with the secrets that went into it.
pub struct Sealed {
    /// What goes to the relay.
    pub envelope: Envelope,
    /// Lu's SK.
    pub key: Secret<16>,
    /// Each recipient's Salt, in order.
    pub salts: Vec<Secret<16>>,
}

/// A decrypted envelope whose sender is not yet proved.
pub struct Opened {
    /// Lu's SK.
    pub key: Secret<16>,
    /// This device's Salt.
    pub salt: Secret<16>,
    signed: SignedHeader,
    message: Vec<u8>,
    /// The key that the signature has been found to be of.
    signer: OnceLock<PublicKey>,
}

/// Proof that a header's sender signed it. Only [`Opened::verify`] makes one.
#[derive(Clone, Copy)]
pub struct Verified<'a>(&'a Opened);

/// Lu's ACK: SM3(Salt). Equality takes constant time.
#[derive(Clone, Copy, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Ack(pub [u8; 32]);

/// Why an envelope was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    /// It, or what it decrypts to, does not parse.
    #[error("cannot read the envelope: {0}")]
    Malformed(#[from] Malformed),
    /// SC1 is past its limit.
    #[error("the envelope is larger than {MAX_SC1_BYTES} bytes")]
    TooLarge,
    /// SC3 does not match.
    #[error("the envelope was changed on its way: SC3 does not match")]
    Changed,
    /// SC2 is absent or does not decrypt.
    #[error("the envelope is not for this device, or its SC2 was changed")]
    NotForThisDevice,
    /// SC3 matches, but SC1's tag does not.
    #[error("the envelope's SC1 was changed and its SC3 recomputed")]
    ContentChanged,
    /// SK is not the one that the content derives, or M is not the one that the header names.
    #[error("the envelope's content was swapped by somebody who knew its key")]
    ContentSwapped,
    /// The header's signature fails.
    #[error("the envelope is forged: the device that it names did not sign it")]
    Forged,
}

/// Signs `header` and `message`, and encrypts them for `recipients`.
pub fn seal(
    header: Header,
    message: &[u8],
    signer: &SecretKey,
    recipients: &[DeviceKeys],
    cache: &KeyCache,
    random: &mut Random,
) -> Result<Sealed, EnvelopeError> {
    let salts = salts(signer, header.id, recipients.iter().map(|to| to.device));
    let digest = sm3::digest(message);
    let signature = Purpose::Header.sign(signer, &signed_bytes(&header, &digest), random);
    let signed = SignedHeader { header, digest, signature }.to_wire();

    let random = &mut random.hedged(&signer.to_bytes(), &signature.to_bytes());
    let seed = Secret::<SEED_LEN>::random(random);
    let key = derive_key(&*seed, &signed);
    let sc1 = encrypt_sc1(&key, &Zeroizing::new([&seed[..], &signed, message].concat()))?;

    let wrapped = Zeroizing::new(salts.iter().map(|salt| [*key, **salt]).collect::<Vec<_>>());
    let jobs: Vec<(&PublicKey, &[u8])> =
        recipients.iter().zip(&*wrapped).map(|(to, w)| (&to.decrypt, w.as_flattened())).collect();
    let sc2s = cache.encrypt(&jobs, random).into_iter().map(|sc2| sc2.ok()?.try_into().ok());
    let sc2s: Vec<[u8; SC2_LEN]> = sc2s.collect::<Option<_>>().ok_or(Malformed::Encoding)?;
    let sc3s = sc3_prefix(&sm3::digest(&sc1)).finalize_many(&sc2s);
    let parts = recipients.iter().zip(sc2s).zip(sc3s);
    let recipients =
        parts.map(|((to, sc2), sc3)| Recipient { device: to.device, sc2, sc3 }).collect();
    Ok(Sealed { envelope: Envelope { version: V1, sc1, recipients }, key, salts })
}

/// Lu's Salt for one message and device. It is a keyed hash, so that a sender knows the ACKs of a
/// thousand devices without storing any.
pub fn salt(signer: &SecretKey, message: MessageId, recipient: DeviceId) -> Secret<16> {
    salts(signer, message, [recipient].into_iter()).remove(0)
}

fn salts(
    signer: &SecretKey,
    message: MessageId,
    recipients: impl Iterator<Item = DeviceId>,
) -> Vec<Secret<16>> {
    let hash = sm3::Sm3::new().chain("chisu/1 salt").chain(&signer.to_bytes()[..]).chain(message.0);
    let digests = Zeroizing::new(hash.finalize_many(&Vec::from_iter(recipients.map(|to| to.0))));
    digests.iter().map(|digest| std::array::from_fn(|index| digest[index]).into()).collect()
}

impl Envelope {
    /// Reads an envelope and checks every SC3, as both the relay and the receiver do.
    pub fn read_checked(bytes: &[u8]) -> Result<Self, EnvelopeError> {
        let envelope = Self::from_wire(bytes)?;
        if envelope.sc1.len() > MAX_SC1_BYTES {
            return Err(EnvelopeError::TooLarge);
        }
        let sc2s = Vec::from_iter(envelope.recipients.iter().map(|part| &part.sc2));
        let sc3s = sc3_prefix(&sm3::digest(&envelope.sc1)).finalize_many(&sc2s);
        if envelope.recipients.iter().map(|part| part.sc3).ne(sc3s) {
            return Err(EnvelopeError::Changed);
        }
        Ok(envelope)
    }
}

/// Decrypts envelopes for one device, with all their SC2s as one batch. One result for each.
pub fn open_all(
    envelopes: &[&Envelope],
    device: DeviceId,
    key: &SecretKey,
) -> Vec<Result<Opened, EnvelopeError>> {
    let jobs = envelopes.iter().map(|envelope| {
        let part = envelope.recipients.iter().find(|part| part.device == device);
        (key, part.map_or(&[][..], |part| &part.sc2))
    });
    let unwrapped = sm2::batch::decrypt(&jobs.collect::<Vec<_>>());
    let opened = envelopes.iter().zip(unwrapped).map(|(envelope, secrets)| {
        let secrets = secrets.map_err(|_| EnvelopeError::NotForThisDevice)?;
        let (key, salt) = Wire::from_wire(&secrets)?;
        open_sc1(&envelope.sc1, key, salt)
    });
    opened.collect()
}

fn open_sc1(sc1: &[u8], key: Secret<16>, salt: Secret<16>) -> Result<Opened, EnvelopeError> {
    let plain = sm4::Gcm::new(&key).open(&ZERO_NONCE, &[V1::BYTE], sc1);
    let plain = Zeroizing::new(plain.map_err(|_| EnvelopeError::ContentChanged)?);
    let (seed, rest) = plain.split_at_checked(SEED_LEN).ok_or(Malformed::Encoding)?;
    let mut message = rest;
    let signed = SignedHeader::mls_decode(&mut message).map_err(Malformed::from)?;
    // Every receiver knows SK. Deriving it again keeps one of them from putting other content
    // under it, which another receiver would then acknowledge.
    let derived = derive_key(seed, &rest[..rest.len() - message.len()]);
    if derived != key || sm3::digest(message) != signed.digest {
        return Err(EnvelopeError::ContentSwapped);
    }
    Ok(Opened { key, salt, signed, message: message.to_vec(), signer: OnceLock::new() })
}

impl Opened {
    /// The header, good only for finding the key to verify it with.
    pub fn unverified_header(&self) -> &Header {
        &self.signed.header
    }

    /// Checks the header's signature against the key of the device that it names. Asking again
    /// about the right key costs nothing.
    pub fn verify(&self, key: &PublicKey, cache: &KeyCache) -> Result<Verified<'_>, EnvelopeError> {
        let SignedHeader { header, digest, signature } = &self.signed;
        if self.signer.get() != Some(key)
            && !cache.verifies(Purpose::Header, key, &signed_bytes(header, digest), signature)
        {
            return Err(EnvelopeError::Forged);
        }
        self.signer.get_or_init(|| *key);
        Ok(Verified(self))
    }
}

impl<'a> Verified<'a> {
    /// The header.
    pub fn header(self) -> &'a Header {
        &self.0.signed.header
    }

    /// Lu's M.
    pub fn message(self) -> &'a [u8] {
        &self.0.message
    }

    /// What to return once M is safely in the vault.
    pub fn ack(self) -> Ack {
        Ack::of(&self.0.salt)
    }
}

impl Ack {
    /// The ACK that proves knowledge of `salt`.
    pub fn of(salt: &Secret<16>) -> Self {
        Self(sm3::digest(&**salt))
    }
}

impl PartialEq for Ack {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

/// SC3 has no key: it shows accidents, and SC1's tag and the signature show the rest.
pub fn sc3(sc1_digest: &[u8; 32], sc2: &[u8; SC2_LEN]) -> [u8; 32] {
    sc3_prefix(sc1_digest).chain(sc2).finalize()
}

fn sc3_prefix(sc1_digest: &[u8; 32]) -> sm3::Sm3 {
    sm3::Sm3::new().chain([V1::BYTE]).chain(sc1_digest)
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct SignedHeader {
    header: Header,
    digest: [u8; 32],
    #[mls_codec(with = "codec::signature")]
    signature: Signature,
}

fn signed_bytes(header: &Header, digest: &[u8; 32]) -> Vec<u8> {
    codec::encode(&(header, digest))
}

fn derive_key(seed: &[u8], signed_header: &[u8]) -> Secret<16> {
    Secret::derive("chisu/1 envelope key", seed, &[signed_header])
}

fn encrypt_sc1(key: &Secret<16>, plain: &[u8]) -> Result<Vec<u8>, EnvelopeError> {
    let sc1 = sm4::Gcm::new(key).seal(&ZERO_NONCE, &[V1::BYTE], plain).ok();
    sc1.filter(|sc1| sc1.len() <= MAX_SC1_BYTES).ok_or(EnvelopeError::TooLarge)
}

/// C1, C3 and 32 bytes of C2.
pub const SC2_LEN: usize = 65 + 32 + 32;

/// Lu's R.
const SEED_LEN: usize = 32;

/// Safe because each SK encrypts once.
const ZERO_NONCE: [u8; 12] = [0; 12];

#[cfg(test)]
mod tests;
