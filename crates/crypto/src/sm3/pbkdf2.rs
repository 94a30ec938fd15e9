//! PBKDF2-HMAC-SM3 (RFC 8018, GM/T 0091).

use super::{DIGEST_LEN, Hmac, OutputTooLong};
use crate::wipe::Wiped;
use std::num::NonZeroU32;

/// Stretches a password into `out`.
pub fn pbkdf2(
    password: &[u8],
    salt: &[u8],
    iterations: NonZeroU32,
    out: &mut [u8],
) -> Result<(), OutputTooLong> {
    let count = u32::try_from(out.len().div_ceil(DIGEST_LEN)).map_err(|_| OutputTooLong)?;
    let keyed = Hmac::new(password);
    for (chunk, counter) in out.chunks_mut(DIGEST_LEN).zip(1..=count) {
        let mut link = Wiped(keyed.clone().chain(salt).chain(counter.to_be_bytes()).finalize());
        let mut sum = link.clone();
        for _ in 1..iterations.get() {
            *link = keyed.clone().chain(link.as_slice()).finalize();
            sum.iter_mut().zip(link.iter()).for_each(|(sum, link)| *sum ^= link);
        }
        chunk.copy_from_slice(&sum[..chunk.len()]);
    }
    Ok(())
}
