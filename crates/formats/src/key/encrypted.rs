//! Private keys under a passphrase. The `pkcs5` crate knows neither SM3 nor SM4.

use chisu_crypto::{sm3, sm4};
use der::Sequence;
use der::asn1::{AnyRef, ObjectIdentifier, OctetStringRef};
use pkcs12::kdf::Pkcs12KeyType;
use spki::AlgorithmIdentifierRef;

use super::ciphers::Cipher;
use super::{Key, containers};
use crate::envelope::Mode;
use crate::kdf::{self, Digest};
use crate::text::Encoding;
use crate::{Bytes, Error, asn1, oids};

#[derive(Sequence)]
struct EncryptedPrivateKeyInfo<'a> {
    scheme: AlgorithmIdentifierRef<'a>,
    data: &'a OctetStringRef,
}

#[derive(Sequence)]
struct Pbes2<'a> {
    kdf: AlgorithmIdentifierRef<'a>,
    cipher: AnyRef<'a>,
}

/// PBKDF2's parameters. Those of PBES1 and PKCS#12 are the first two.
#[derive(Sequence)]
struct Pbkdf2<'a> {
    salt: &'a OctetStringRef,
    iterations: u64,
    key_len: Option<u16>,
    prf: Option<AlgorithmIdentifierRef<'a>>,
}

#[derive(Sequence)]
struct Scrypt<'a> {
    salt: &'a OctetStringRef,
    cost: u64,
    block_size: u32,
    parallelism: u32,
    key_len: Option<u16>,
}

#[derive(Sequence)]
struct Rc2<'a> {
    /// Stands for the key's length (RFC 8018, B.2.3).
    version: u16,
    iv: &'a OctetStringRef,
}

pub fn open_pkcs8(value: AnyRef, passphrase: Option<&str>) -> Result<Key, Error> {
    let EncryptedPrivateKeyInfo { scheme, data } = value.decode_as().map_err(|_| Error::NotAKey)?;
    read_decrypted(&decrypt(scheme, data.as_bytes(), passphrase)?)
}

/// Undoes a scheme of PKCS#5 or PKCS#12. A wrong passphrase may give garbage.
pub fn decrypt(
    scheme: AlgorithmIdentifierRef,
    data: &[u8],
    passphrase: Option<&str>,
) -> Result<Bytes, Error> {
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    let pbes1 = |digest: Digest, cipher| {
        let Pbkdf2 { salt, iterations, .. } = parameters(scheme)?.decode_as()?;
        let both = digest.bytes_to_key(passphrase.as_bytes(), salt.as_bytes(), iterations, 16)?;
        Cipher::named(cipher)?.decrypt(&both[..8], &both[8..], data)
    };
    let pkcs12 = |cipher| {
        let Pbkdf2 { salt, iterations, .. } = parameters(scheme)?.decode_as()?;
        let derive =
            |purpose, len| kdf::pkcs12(purpose, passphrase, salt.as_bytes(), iterations, len);
        let cipher = Cipher::named(cipher)?;
        let key = derive(Pkcs12KeyType::EncryptionKey, cipher.key_len)?;
        cipher.decrypt(&key, &derive(Pkcs12KeyType::Iv, 8)?, data)
    };
    match scheme.oid {
        oids::PBES2 | oids::SM_PBES => pbes2(parameters(scheme)?.decode_as()?, data, passphrase),
        oids::PBE_MD5_DES => pbes1(Digest::Md5, "DES-CBC"),
        oids::PBE_MD5_RC2 => pbes1(Digest::Md5, "RC2-64-CBC"),
        oids::PBE_SHA1_DES => pbes1(Digest::Sha1, "DES-CBC"),
        oids::PBE_SHA1_RC2 => pbes1(Digest::Sha1, "RC2-64-CBC"),
        pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC => pkcs12("DES-EDE3-CBC"),
        pkcs12::PKCS_12_PBE_WITH_SHAAND2_KEY_TRIPLE_DES_CBC => pkcs12("DES-EDE-CBC"),
        pkcs12::PKCS_12_PBE_WITH_SHAAND128_BIT_RC2_CBC => pkcs12("RC2-CBC"),
        pkcs12::PKCS_12_PBEWITH_SHAAND40_BIT_RC2_CBC => pkcs12("RC2-40-CBC"),
        other => Err(unsupported(other)),
    }
}

fn pbes2(Pbes2 { kdf, cipher }: Pbes2, data: &[u8], passphrase: &str) -> Result<Bytes, Error> {
    // For key wrap, OpenSSL writes parameters that are not DER.
    let oid = asn1::first(cipher.value())?.decode_as()?;
    let cipher: AlgorithmIdentifierRef = cipher.decode_as().map_err(|_| unsupported(oid))?;
    let (name, iv) = match oids::CIPHERS.iter().find(|(oid, _)| *oid == cipher.oid) {
        Some(&(_, name)) => (name, cipher.parameters.map(AnyRef::value).unwrap_or_default()),
        None if cipher.oid == oids::RC2_CBC => {
            let Rc2 { version, iv } = parameters(cipher)?.decode_as()?;
            let name = match version {
                160 => "RC2-40-CBC",
                120 => "RC2-64-CBC",
                58 => "RC2-CBC",
                _ => return Err(Error::KeyEncryption("RC2 with a rare length of key".into())),
            };
            (name, iv.as_bytes())
        }
        // The modes of SM4 that envelopes have too.
        None => {
            let mode = Mode::read(cipher).map_err(|_| unsupported(cipher.oid))?;
            let key = derive(kdf, passphrase, sm4::KEY_LEN)?;
            let key = &key.as_chunks().0[0];
            let plain = match mode {
                Mode::Classic(mode) => sm4::decrypt(key, mode, data),
                Mode::Gcm { nonce } => sm4::Gcm::new(key).open(&nonce, &[], data),
            };
            return plain.map(Bytes::new).map_err(|_| Error::WrongPassphrase);
        }
    };
    let cipher = Cipher::named(name)?;
    cipher.decrypt(&derive(kdf, passphrase, cipher.key_len)?, iv, data)
}

/// A PEM block with a `DEK-Info` header. The salt is the start of the IV.
pub fn open_pem(name: &str, iv: &str, data: &[u8], passphrase: Option<&str>) -> Result<Key, Error> {
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    let cipher = Cipher::named(&name.to_ascii_uppercase())?;
    let iv =
        Encoding::Hex.decode(iv).filter(|iv| iv.len() >= 8).ok_or(Error::Damaged("PEM text"))?;
    let key = Digest::Md5.bytes_to_key(passphrase.as_bytes(), &iv[..8], 1, cipher.key_len)?;
    read_decrypted(&cipher.decrypt(&key, &iv, data)?)
}

/// CFCA takes the IV and the key from SM2's key derivation function, with no salt.
pub fn open_cfca(data: &[u8], passphrase: Option<&str>) -> Result<Bytes, Error> {
    let mut both = Bytes::new(vec![0; 32]);
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    sm3::kdf(passphrase.as_bytes(), &mut both).map_err(std::io::Error::other)?;
    Cipher::named("SM4-CBC")?.decrypt(&both[16..], &both[..16], data)
}

/// A wrong passphrase may give good padding, but never a key.
fn read_decrypted(plain: &[u8]) -> Result<Key, Error> {
    containers::read(plain, None).map_err(|error| match error {
        Error::OtherAlgorithm(_) | Error::KeyMismatch => error,
        _ => Error::WrongPassphrase,
    })
}

fn derive(kdf: AlgorithmIdentifierRef, passphrase: &str, len: usize) -> Result<Bytes, Error> {
    match kdf.oid {
        oids::PBKDF2 | oids::SM_PBKDF => {
            let Pbkdf2 { salt, iterations, prf, .. } = parameters(kdf)?.decode_as()?;
            let digest = match prf.map(|prf| prf.oid) {
                None if kdf.oid == oids::SM_PBKDF => Digest::Sm3,
                None | Some(oids::HMAC_SHA1) => Digest::Sha1,
                Some(oids::HMAC_SHA224) => Digest::Sha224,
                Some(oids::HMAC_SHA256) => Digest::Sha256,
                Some(oids::HMAC_SHA384) => Digest::Sha384,
                Some(oids::HMAC_SHA512) => Digest::Sha512,
                Some(oids::HMAC_SHA512_224) => Digest::Sha512_224,
                Some(oids::HMAC_SHA512_256) => Digest::Sha512_256,
                Some(oids::HMAC_MD5) => Digest::Md5,
                Some(oid) if oids::is_in(oid, oids::SM3) => Digest::Sm3,
                Some(other) => return Err(unsupported(other)),
            };
            digest.pbkdf2(passphrase.as_bytes(), salt.as_bytes(), iterations, len)
        }
        oids::SCRYPT => {
            let Scrypt { salt, cost, block_size, parallelism, .. } =
                parameters(kdf)?.decode_as()?;
            let work = cost.saturating_mul(block_size.into()).saturating_mul(parallelism.into());
            if work > MAX_SCRYPT_WORK {
                return Err(Error::Limit("scrypt's N × r × p may be at most 2^23, or 1 GiB"));
            }
            let params = cost
                .is_power_of_two()
                .then(|| scrypt::Params::new(cost.ilog2() as u8, block_size, parallelism).ok());
            let params = params.flatten().ok_or(Error::Damaged("key"))?;
            let mut key = Bytes::new(vec![0; len]);
            let derived = scrypt::scrypt(passphrase.as_bytes(), salt.as_bytes(), &params, &mut key);
            derived.map(|()| key).map_err(|_| Error::Damaged("key"))
        }
        other => Err(unsupported(other)),
    }
}

fn parameters(algorithm: AlgorithmIdentifierRef<'_>) -> Result<AnyRef<'_>, Error> {
    algorithm.parameters.ok_or(Error::Damaged("key"))
}

fn unsupported(oid: ObjectIdentifier) -> Error {
    Error::KeyEncryption(oids::name(oid))
}

/// In blocks of 128 bytes.
const MAX_SCRYPT_WORK: u64 = 1 << 23;
