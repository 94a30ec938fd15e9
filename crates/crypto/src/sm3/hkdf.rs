//! HKDF-SM3 (RFC 5869).

use super::{DIGEST_LEN, Hmac, OutputTooLong};
use zeroize::Zeroizing;

/// Concentrates input keying material into a pseudorandom key.
pub fn hkdf_extract(salt: &[u8], ikm: &[u8]) -> Zeroizing<[u8; DIGEST_LEN]> {
    Zeroizing::new(Hmac::new(salt).chain(ikm).finalize())
}

/// Fills `out`, at most 8,160 bytes, from a pseudorandom key. The parts of `info` are concatenated.
pub fn hkdf_expand(prk: &[u8], info: &[&[u8]], out: &mut [u8]) -> Result<(), OutputTooLong> {
    if out.len() > 255 * DIGEST_LEN {
        return Err(OutputTooLong);
    }
    let keyed = Hmac::new(prk);
    let mut block = Zeroizing::new([0; DIGEST_LEN]);
    for (chunk, counter) in out.chunks_mut(DIGEST_LEN).zip(1..=u8::MAX) {
        let mut mac = keyed.clone();
        if counter > 1 {
            mac.update(&*block);
        }
        info.iter().for_each(|part| mac.update(part));
        *block = mac.chain([counter]).finalize();
        chunk.copy_from_slice(&block[..chunk.len()]);
    }
    Ok(())
}
