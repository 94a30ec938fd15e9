//! HMAC-SM3 (RFC 2104, GB/T 15852.2).

use super::{BLOCK_LEN, DIGEST_LEN, Sm3, digest};
use crate::taint::reveal;
use crate::wipe::Wiped;
use subtle::ConstantTimeEq;

/// HMAC-SM3. Keying costs two compressions, so clone a keyed one for each message. Wiped on drop.
#[derive(Clone)]
pub struct Hmac {
    inner: Sm3,
    outer: Sm3,
}

/// The tag is not the message's MAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the message does not match its MAC")]
pub struct MacMismatch;

impl Hmac {
    /// Starts an empty message under a key of any length.
    pub fn new(key: &[u8]) -> Self {
        let mut block = Wiped([0; BLOCK_LEN]);
        if key.len() > BLOCK_LEN {
            block[..DIGEST_LEN].copy_from_slice(&*Wiped(digest(key)));
        } else {
            block[..key.len()].copy_from_slice(key);
        }
        let mut mac = Self { inner: Sm3::new(), outer: Sm3::new() };
        mac.inner.update(&*Wiped(block.map(|byte| byte ^ 0x36)));
        mac.outer.update(&*Wiped(block.map(|byte| byte ^ 0x5c)));
        mac
    }

    /// Appends to the message.
    pub fn update(&mut self, data: &[u8]) {
        self.inner.update(data);
    }

    /// Appends to the message, in a chain of calls.
    #[must_use]
    pub fn chain(mut self, data: impl AsRef<[u8]>) -> Self {
        self.update(data.as_ref());
        self
    }

    /// The MAC of all that was appended.
    pub fn finalize(mut self) -> [u8; DIGEST_LEN] {
        self.outer.update(&*Wiped(self.inner.finish()));
        self.outer.finish()
    }

    /// Compares the MAC with a whole 32-byte tag, in constant time.
    pub fn verify(self, tag: &[u8]) -> Result<(), MacMismatch> {
        let expected = Wiped(self.finalize());
        if reveal(expected.ct_eq(tag)).into() { Ok(()) } else { Err(MacMismatch) }
    }
}
