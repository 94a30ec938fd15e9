//! How other systems make a key from a passphrase.

use std::num::NonZeroU32;

use chisu_crypto::sm3;
use chisu_crypto::sm4::{BLOCK_LEN, Block, KEY_LEN};
use pbkdf2::pbkdf2_hmac;
use pkcs12::kdf::{Pkcs12KeyType, derive_key};
use zeroize::Zeroizing;

use crate::{Bytes, Error};

/// A hash that a foreign file can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the algorithms'")]
pub enum Digest {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    Sha512_224,
    Sha512_256,
    Sm3,
}

/// Calls a function that is generic over a hash.
macro_rules! with_hash {
    ($digest:expr, $function:ident $arguments:tt, sm3: $sm3:expr) => {
        match $digest {
            Digest::Md5 => $function::<md5::Md5> $arguments,
            Digest::Sha1 => $function::<sha1::Sha1> $arguments,
            Digest::Sha224 => $function::<sha2::Sha224> $arguments,
            Digest::Sha256 => $function::<sha2::Sha256> $arguments,
            Digest::Sha384 => $function::<sha2::Sha384> $arguments,
            Digest::Sha512 => $function::<sha2::Sha512> $arguments,
            Digest::Sha512_224 => $function::<sha2::Sha512_224> $arguments,
            Digest::Sha512_256 => $function::<sha2::Sha512_256> $arguments,
            Digest::Sm3 => $sm3,
        }
    };
}

impl Digest {
    /// Each hash, under OpenSSL's name for it.
    pub const NAMES: [(&str, Self); 9] = [
        ("md5", Self::Md5),
        ("sha1", Self::Sha1),
        ("sha224", Self::Sha224),
        ("sha256", Self::Sha256),
        ("sha384", Self::Sha384),
        ("sha512", Self::Sha512),
        ("sha512-224", Self::Sha512_224),
        ("sha512-256", Self::Sha512_256),
        ("sm3", Self::Sm3),
    ];

    /// PBKDF2 (RFC 8018).
    pub(crate) fn pbkdf2(
        self,
        passphrase: &[u8],
        salt: &[u8],
        iterations: u64,
        len: usize,
    ) -> Result<Bytes, Error> {
        let (iterations, mut key) = (checked_iterations(iterations)?, Bytes::new(vec![0; len]));
        with_hash!(
            self,
            pbkdf2_hmac(passphrase, salt, iterations.get(), &mut key),
            sm3: sm3::pbkdf2(passphrase, salt, iterations, &mut key).map_err(std::io::Error::other)?
        );
        Ok(key)
    }

    /// OpenSSL's `EVP_BytesToKey`, which within one digest's length is PBKDF1.
    pub(crate) fn bytes_to_key(
        self,
        passphrase: &[u8],
        salt: &[u8],
        iterations: u64,
        len: usize,
    ) -> Result<Bytes, Error> {
        let rounds = checked_iterations(iterations)?;
        Ok(with_hash!(
            self,
            chain(passphrase, salt, rounds, len),
            sm3: chain::<sm3::Sm3>(passphrase, salt, rounds, len)
        ))
    }
}

/// The SHA-1 derivation of PKCS#12 (RFC 7292, appendix B).
pub(crate) fn pkcs12(
    purpose: Pkcs12KeyType,
    passphrase: &str,
    salt: &[u8],
    iterations: u64,
    len: usize,
) -> Result<Bytes, Error> {
    let rounds = checked_iterations(iterations)?.get().cast_signed();
    // `pkcs12`'s own conversion refuses the surrogate pairs that OpenSSL and Java write.
    let mut wide = Bytes::new(Vec::with_capacity(2 * passphrase.len() + 2));
    wide.extend(passphrase.encode_utf16().chain([0]).flat_map(u16::to_be_bytes));
    Ok(derive_key::<sha1::Sha1>(&wide, salt, purpose, rounds, len)?.into())
}

/// The key derivation of `openssl enc`.
#[derive(Clone, Copy, Debug)]
pub struct OpensslEnc {
    /// Its `-md`.
    pub digest: Digest,
    /// Its `-iter`, or `None` without `-pbkdf2`.
    pub iterations: Option<u32>,
}

impl OpensslEnc {
    /// What a salted file starts with. The salt follows, and then the ciphertext.
    pub const MAGIC: [u8; 8] = *b"Salted__";

    /// The SM4 key and the IV.
    pub fn derive(
        self,
        passphrase: &[u8],
        salt: &[u8],
    ) -> Result<(Zeroizing<[u8; KEY_LEN]>, Block), Error> {
        let len = KEY_LEN + BLOCK_LEN;
        let both = match self.iterations {
            Some(iterations) => self.digest.pbkdf2(passphrase, salt, iterations.into(), len)?,
            None => self.digest.bytes_to_key(passphrase, salt, 1, len)?,
        };
        let halves = both.as_chunks().0;
        Ok((Zeroizing::new(halves[0]), halves[1]))
    }
}

/// Refuses a cost that no genuine file asks, before it is paid.
fn checked_iterations(iterations: u64) -> Result<NonZeroU32, Error> {
    let iterations = u32::try_from(iterations).ok().filter(|&count| count <= MAX_ITERATIONS);
    let limit = Error::Limit("a passphrase may be stretched by 1 to 10,000,000 iterations");
    iterations.and_then(NonZeroU32::new).ok_or(limit)
}

fn chain<D: sha2::Digest>(passphrase: &[u8], salt: &[u8], rounds: NonZeroU32, len: usize) -> Bytes {
    let link_len = <D as sha2::Digest>::output_size();
    let mut key = Bytes::new(Vec::with_capacity(len + link_len));
    while key.len() < len {
        let previous = &key[key.len().saturating_sub(link_len)..];
        let mut link =
            D::new().chain_update(previous).chain_update(passphrase).chain_update(salt).finalize();
        for _ in 1..rounds.get() {
            link = D::digest(&link);
        }
        key.extend_from_slice(&link);
        zeroize::Zeroize::zeroize(&mut link[..]);
    }
    key.truncate(len);
    key
}

const MAX_ITERATIONS: u32 = 10_000_000;
