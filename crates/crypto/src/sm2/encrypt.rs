//! Public-key encryption (GB/T 32918.4), laid out as `C1 || C3 || C2`.

use super::curve::{self, Affine, Jacobian, Scalar};
use super::scrub::scrubbed;
use super::{Error, PublicKey, SecretKey};
use crate::sm3::Mask;
use crate::taint::reveal;
use rand_core::CryptoRng;
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, Zeroizing};

/// What a ciphertext holds beside the masked message, C2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The sender's one-time point.
    pub c1: PublicKey,
    /// The hash that checks the message.
    pub c3: [u8; 32],
}

impl Header {
    /// The length of `04 || x || y || C3`, by which a ciphertext is longer than its message.
    pub const LEN: usize = 97;

    /// Splits a ciphertext into its header and C2.
    pub fn split(ciphertext: &[u8]) -> Result<(Self, &[u8]), Error> {
        let (c1, rest) = ciphertext.split_first_chunk::<65>().ok_or(Error::TruncatedCiphertext)?;
        let (&c3, c2) = rest.split_first_chunk().ok_or(Error::TruncatedCiphertext)?;
        Ok((Self { c1: PublicKey::from_bytes(c1)?, c3 }, c2))
    }

    /// `04 || x || y || C3`.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..65].copy_from_slice(&self.c1.to_bytes());
        bytes[65..].copy_from_slice(&self.c3);
        bytes
    }
}

impl PublicKey {
    /// Encrypts a message of at least one byte, as `04 || x || y || C3 || C2`.
    pub fn encrypt(
        &self,
        plaintext: &[u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Vec<u8>, Error> {
        with_header(plaintext, |data| self.encrypt_in_place(data, rng))
    }

    /// Turns a message of at least one byte into C2, and returns the rest of the ciphertext.
    pub fn encrypt_in_place(
        &self,
        data: &mut [u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Header, Error> {
        encrypt_with(|k| curve::mul(self.point(), k), data, rng)
    }
}

impl SecretKey {
    /// Decrypts `04 || x || y || C3 || C2`.
    pub fn decrypt(&self, ciphertext: &[u8]) -> Result<Zeroizing<Vec<u8>>, Error> {
        scrubbed(|| {
            let (header, c2) = Header::split(ciphertext)?;
            open_copy(&self.shared_point(&header.c1), &header, c2)
        })
    }

    /// Turns C2 into the message. On an error `data` is wiped.
    pub fn decrypt_in_place(&self, header: &Header, data: &mut [u8]) -> Result<(), Error> {
        scrubbed(|| open(&self.shared_point(&header.c1), header, data))
    }
}

/// Encrypts to the key that `mul_key` multiplies.
pub(super) fn encrypt_with(
    mul_key: impl Fn(&Scalar) -> Jacobian,
    data: &mut [u8],
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<Header, Error> {
    scrubbed(|| {
        loop {
            let points = one_time_points(&Scalar::random(rng), &mul_key);
            if let Some(header) = seal(&points[0], &points[1], data)? {
                return Ok(header);
            }
        }
    })
}

/// C1 and the shared point, for one inversion.
pub(super) fn one_time_points(
    k: &Scalar,
    mul_key: impl Fn(&Scalar) -> Jacobian,
) -> Zeroizing<[Affine; 2]> {
    let points = Jacobian::to_affine_each(&[curve::mul_base(k), mul_key(k)]);
    Zeroizing::new([points[0], points[1]])
}

/// Runs an in-place encryption on a copy of the plaintext, and puts its header in front.
pub(super) fn with_header(
    plaintext: &[u8],
    encrypt: impl FnOnce(&mut [u8]) -> Result<Header, Error>,
) -> Result<Vec<u8>, Error> {
    let mut ciphertext = Zeroizing::new([&[0; Header::LEN], plaintext].concat());
    let (header, data) = ciphertext.split_at_mut(Header::LEN);
    header.copy_from_slice(&encrypt(data)?.to_bytes());
    Ok(std::mem::take(&mut ciphertext))
}

/// Masks `data`, given `[k]G` and `[k]P`. `None` means that the mask was all zero, as it is for one
/// in 256 one-byte messages: `data` is as it was, and the standard asks for another k.
pub(super) fn seal(c1: &Affine, shared: &Affine, data: &mut [u8]) -> Result<Option<Header>, Error> {
    if data.is_empty() {
        return Err(Error::EmptyPlaintext);
    }
    let mut mask = mask(shared);
    mask.encrypt(data)?;
    let (c3, all_zero) = mask.finish();
    Ok((reveal(all_zero.unwrap_u8()) == 0)
        .then(|| Header { c1: PublicKey::reveal(*c1), c3: reveal(c3) }))
}

pub(super) fn open_copy(
    shared: &Affine,
    header: &Header,
    c2: &[u8],
) -> Result<Zeroizing<Vec<u8>>, Error> {
    let mut plaintext = Zeroizing::new(c2.to_vec());
    open(shared, header, &mut plaintext).map(|()| plaintext)
}

fn open(shared: &Affine, header: &Header, data: &mut [u8]) -> Result<(), Error> {
    if data.is_empty() {
        return Err(Error::TruncatedCiphertext);
    }
    let mut mask = mask(shared);
    let verdict = mask.decrypt(data).map_err(Error::from).and_then(|()| check(mask, &header.c3));
    verdict.inspect_err(|_| data.zeroize())
}

pub(super) fn mask(shared: &Affine) -> Mask {
    Mask::new(&Zeroizing::new(shared.to_bytes()))
}

/// Whether all that `mask` decrypted is the message that C3 was made for.
pub(super) fn check(mask: Mask, c3: &[u8; 32]) -> Result<(), Error> {
    let (computed, all_zero) = mask.finish();
    let is_valid = computed.ct_eq(c3) & !all_zero;
    (reveal(is_valid.unwrap_u8()) == 1).then_some(()).ok_or(Error::BadCiphertext)
}
