//! The SM2 key derivation function (GB/T 32918.4, 5.4.3).

use super::kernel::{Counters, Engine, MAX_LANES, STRIDE};
use super::{BLOCK_LEN, DIGEST_LEN, OutputTooLong, Sm3};
use crate::wipe::{Wiped, wipe};

/// The most that a 32-bit counter from 1 can number.
pub(super) const MAX_OUTPUT: u64 = u32::MAX as u64 * DIGEST_LEN as u64;

/// Fills `out` with `SM3(z || 1) || SM3(z || 2) || ...`, under a 32-bit counter.
pub fn kdf(z: &[u8], out: &mut [u8]) -> Result<(), OutputTooLong> {
    if out.len() as u64 > MAX_OUTPUT {
        return Err(OutputTooLong);
    }
    let mut prefix = Sm3::new();
    prefix.update(z);
    if z.len() == BLOCK_LEN && out.len() > 2 * DIGEST_LEN {
        from_point(&prefix, out);
    } else {
        from_any(&prefix, out);
    }
    Ok(())
}

/// Z is one block, as a point's coordinates are, so the counter blocks need no expansion.
fn from_point(prefix: &Sm3, mut out: &mut [u8]) {
    let mut counters = Counters::new(&prefix.state);
    let mut stride = Wiped([0; STRIDE]);
    let mut skip = DIGEST_LEN; // Counter 0.
    while !out.is_empty() {
        Engine::best().derive(&mut counters, &mut stride);
        let piece;
        (piece, out) = out.split_at_mut(out.len().min(STRIDE - skip));
        piece.copy_from_slice(&stride[skip..][..piece.len()]);
        skip = 0;
    }
}

fn from_any(prefix: &Sm3, out: &mut [u8]) {
    let mut counter = 0u32;
    for piece in out.chunks_mut(STRIDE) {
        let counters: [_; MAX_LANES] = std::array::from_fn(|_| {
            counter = counter.wrapping_add(1);
            counter.to_be_bytes()
        });
        let mut digests = prefix.finalize_many(&counters[..piece.len().div_ceil(DIGEST_LEN)]);
        piece.copy_from_slice(&digests.as_flattened()[..piece.len()]);
        wipe(digests.as_flattened_mut(), 0);
    }
}
