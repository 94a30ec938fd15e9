//! The ciphers that key files are encrypted with, under OpenSSL's names for them.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::consts::U16;
use cbc::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, InnerIvInit, KeyInit,
    StreamCipherCore,
};
use chisu_crypto::sm4::Sm4;

use crate::{Bytes, Error};

/// A block cipher in a mode.
pub struct Cipher {
    pub key_len: usize,
    decrypt: Decrypt,
}

/// Decrypts in place, and returns the length less any padding.
type Decrypt = fn(key: &[u8], iv: &[u8], data: &mut [u8]) -> Option<usize>;

impl Cipher {
    /// `name` is such as `AES-128-CBC`.
    pub fn named(name: &str) -> Result<Self, Error> {
        let unknown = || Error::KeyEncryption(format!("{:.32}", name.escape_debug().to_string()));
        let (algorithm, mode) = name.rsplit_once('-').ok_or_else(unknown)?;
        let (key_len, decrypt) = match algorithm {
            // GmSSL 2 has SM4 under its older name.
            "SM4" | "SMS4" => (16, wide_mode::<Sm4>(mode)),
            "AES-128" => (16, wide_mode::<aes::Aes128>(mode)),
            "AES-192" => (24, wide_mode::<aes::Aes192>(mode)),
            "AES-256" => (32, wide_mode::<aes::Aes256>(mode)),
            "DES" => (8, any_mode::<des::Des>(mode)),
            "DES-EDE" => (16, any_mode::<des::TdesEde2>(mode)),
            "DES-EDE3" => (24, any_mode::<des::TdesEde3>(mode)),
            "RC2-40" => (5, any_mode::<rc2::Rc2>(mode)),
            "RC2-64" => (8, any_mode::<rc2::Rc2>(mode)),
            "RC2" => (16, any_mode::<rc2::Rc2>(mode)),
            _ => return Err(unknown()),
        };
        Ok(Self { key_len, decrypt: decrypt.ok_or_else(unknown)? })
    }

    /// Only padding can show a wrong key here, so the caller must check the result.
    pub fn decrypt(&self, key: &[u8], iv: &[u8], data: &[u8]) -> Result<Bytes, Error> {
        let mut plain = Bytes::new(data.to_vec());
        let len = (self.decrypt)(key, iv, &mut plain).ok_or(Error::WrongPassphrase)?;
        plain.truncate(len);
        Ok(plain)
    }
}

/// OpenSSL has CTR only for blocks of 16 bytes.
fn wide_mode<C>(mode: &str) -> Option<Decrypt>
where
    C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit,
{
    match mode {
        "CTR" => Some(|key, iv, data| {
            stream(start::<ctr::CtrCore<C, ctr::flavors::Ctr128BE>>(key, iv)?, data)
        }),
        _ => any_mode::<C>(mode),
    }
}

fn any_mode<C: BlockCipherEncrypt + BlockCipherDecrypt + KeyInit>(mode: &str) -> Option<Decrypt> {
    Some(match mode {
        "ECB" => |key, _, data| padded(ecb::Decryptor::<C>::new_from_slice(key).ok()?, data),
        "CBC" => |key, iv, data| padded(start::<cbc::Decryptor<C>>(key, iv)?, data),
        "OFB" => |key, iv, data| stream(start::<ofb::OfbCore<C>>(key, iv)?, data),
        "CFB" => |key, iv, data| {
            start::<cfb_mode::Decryptor<C>>(key, iv)?.decrypt(data);
            Some(data.len())
        },
        _ => return None,
    })
}

/// The block cipher takes the key itself, because RC2's has no fixed length.
fn start<M: InnerIvInit<Inner: KeyInit>>(key: &[u8], iv: &[u8]) -> Option<M> {
    M::inner_iv_slice_init(M::Inner::new_from_slice(key).ok()?, iv).ok()
}

fn padded(mode: impl BlockModeDecrypt, data: &mut [u8]) -> Option<usize> {
    mode.decrypt_padded::<Pkcs7>(data).ok().map(<[u8]>::len)
}

fn stream(mode: impl StreamCipherCore, data: &mut [u8]) -> Option<usize> {
    mode.try_apply_keystream_partial(data.into()).ok().map(|()| data.len())
}
