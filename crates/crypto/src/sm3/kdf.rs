//! The SM2 key derivation function (GB/T 32918.4, 5.4.3).

use super::{DIGEST_LEN, OutputTooLong, Sm3};
use zeroize::Zeroizing;

/// Fills `out` with `SM3(z || 1) || SM3(z || 2) || ...`, under a 32-bit counter.
pub fn kdf(z: &[u8], out: &mut [u8]) -> Result<(), OutputTooLong> {
    let count = u32::try_from(out.len().div_ceil(DIGEST_LEN)).map_err(|_| OutputTooLong)?;
    let prefix = Sm3::new().chain(z);
    for (chunk, counter) in out.chunks_mut(DIGEST_LEN).zip(1..=count) {
        let block = Zeroizing::new(prefix.clone().chain(counter.to_be_bytes()).finalize());
        chunk.copy_from_slice(&block[..chunk.len()]);
    }
    Ok(())
}
