//! Private keys under a passphrase. The `pkcs5` crate knows neither SM3 nor SM4.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use chisu_crypto::{sm3, sm4};
use der::Sequence;
use der::asn1::{AnyRef, ObjectIdentifier, OctetStringRef};
use pkcs12::kdf::{Pkcs12KeyType, derive_key_utf8};
use spki::AlgorithmIdentifierRef;

use super::{Key, containers};
use crate::kdf::{Digest, checked_iterations};
use crate::text::Encoding;
use crate::{Bytes, Error, envelope, oids};

#[derive(Sequence)]
struct EncryptedPrivateKeyInfo<'a> {
    scheme: AlgorithmIdentifierRef<'a>,
    data: &'a OctetStringRef,
}

#[derive(Sequence)]
struct Pbes2<'a> {
    kdf: AlgorithmIdentifierRef<'a>,
    cipher: AlgorithmIdentifierRef<'a>,
}

/// PBKDF2's parameters. PKCS#12's are the first two.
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

/// A cipher in CBC.
struct Cipher {
    oid: ObjectIdentifier,
    pem_name: &'static str,
    key_len: usize,
    decrypt: Decrypt,
}

type Decrypt = fn(key: &[u8], iv: &[u8], data: &[u8]) -> Option<Bytes>;

pub fn open_pkcs8(value: AnyRef, passphrase: Option<&str>) -> Result<Key, Error> {
    let EncryptedPrivateKeyInfo { scheme, data } = value.decode_as().map_err(|_| Error::NotAKey)?;
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    read_decrypted(match scheme.oid {
        oids::PBES2 | oids::SM_PBES => {
            let Pbes2 { kdf, cipher } = parameters(scheme)?.decode_as()?;
            match CIPHERS.iter().find(|known| known.oid == cipher.oid) {
                Some(known) => {
                    let key = derive(kdf, passphrase, known.key_len)?;
                    (known.decrypt)(&key, parameters(cipher)?.value(), data.as_bytes())
                }
                None => {
                    let mode = envelope::mode(cipher)?;
                    let key = derive(kdf, passphrase, sm4::KEY_LEN)?;
                    sm4::decrypt(&key.as_chunks().0[0], mode, data.as_bytes()).ok().map(Bytes::new)
                }
            }
        }
        pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC => {
            let Pbkdf2 { salt, iterations, .. } = parameters(scheme)?.decode_as()?;
            let rounds = checked_iterations(iterations)?.get().cast_signed();
            let derive = |purpose, len| {
                derive_key_utf8::<sha1::Sha1>(passphrase, salt.as_bytes(), purpose, rounds, len)
                    .map(Bytes::new)
                    .map_err(|_| Error::WrongPassphrase)
            };
            let (key, iv) =
                (derive(Pkcs12KeyType::EncryptionKey, 24)?, derive(Pkcs12KeyType::Iv, 8)?);
            decrypt_cbc::<des::TdesEde3>(&key, &iv, data.as_bytes())
        }
        other => return Err(unsupported("the key encryption", other)),
    })
}

/// A PEM block with a `DEK-Info` header. The salt is the start of the IV.
pub fn open_pem(name: &str, iv: &str, data: &[u8], passphrase: Option<&str>) -> Result<Key, Error> {
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    // GmSSL 2 has SM4 under its older name.
    let name = name.to_ascii_uppercase().replace("SMS4", "SM4");
    let cipher = CIPHERS.iter().find(|cipher| cipher.pem_name == name);
    let cipher = cipher.ok_or_else(|| Error::Unsupported(format!("the cipher {name:.32?}")))?;
    let iv =
        Encoding::Hex.decode(iv).filter(|iv| iv.len() >= 8).ok_or(Error::Damaged("PEM text"))?;
    let key = Digest::Md5.bytes_to_key(passphrase.as_bytes(), &iv[..8], cipher.key_len);
    read_decrypted((cipher.decrypt)(&key, &iv, data))
}

/// CFCA takes the IV and the key from SM2's key derivation function, with no salt.
pub fn open_cfca(data: &[u8], passphrase: Option<&str>) -> Result<Bytes, Error> {
    let mut both = Bytes::new(vec![0; 32]);
    let passphrase = passphrase.ok_or(Error::NeedsPassphrase)?;
    sm3::kdf(passphrase.as_bytes(), &mut both).map_err(std::io::Error::other)?;
    decrypt_cbc::<sm4::Sm4>(&both[16..], &both[..16], data).ok_or(Error::WrongPassphrase)
}

/// One wrong passphrase in 256 gives good padding, but none gives a key.
fn read_decrypted(plain: Option<Bytes>) -> Result<Key, Error> {
    containers::read(&plain.ok_or(Error::WrongPassphrase)?, None).map_err(|error| match error {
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
                Some(oid) if oids::is_in(oid, oids::SM3) => Digest::Sm3,
                Some(other) => return Err(unsupported("the MAC", other)),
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
        other => Err(unsupported("the key derivation", other)),
    }
}

fn decrypt_cbc<C: BlockCipherDecrypt + KeyInit>(
    key: &[u8],
    iv: &[u8],
    data: &[u8],
) -> Option<Bytes> {
    let mut plain = Bytes::new(data.to_vec());
    let cipher = cbc::Decryptor::<C>::new_from_slices(key, iv).ok()?;
    let len = cipher.decrypt_padded::<Pkcs7>(&mut plain).ok()?.len();
    plain.truncate(len);
    Some(plain)
}

fn parameters(algorithm: AlgorithmIdentifierRef<'_>) -> Result<AnyRef<'_>, Error> {
    algorithm.parameters.ok_or(Error::Damaged("key"))
}

fn unsupported(what: &str, oid: ObjectIdentifier) -> Error {
    Error::Unsupported(format!("{what} {}", oids::name(oid)))
}

const CIPHERS: [Cipher; 5] = [
    cipher::<sm4::Sm4>(oids::SM4_CBC, "SM4-CBC", 16),
    cipher::<aes::Aes128>(oids::AES_128_CBC, "AES-128-CBC", 16),
    cipher::<aes::Aes192>(oids::AES_192_CBC, "AES-192-CBC", 24),
    cipher::<aes::Aes256>(oids::AES_256_CBC, "AES-256-CBC", 32),
    cipher::<des::TdesEde3>(oids::DES_EDE3_CBC, "DES-EDE3-CBC", 24),
];

const fn cipher<C: BlockCipherDecrypt + KeyInit>(
    oid: ObjectIdentifier,
    pem_name: &'static str,
    key_len: usize,
) -> Cipher {
    Cipher { oid, pem_name, key_len, decrypt: decrypt_cbc::<C> }
}

/// In blocks of 128 bytes.
const MAX_SCRYPT_WORK: u64 = 1 << 23;
