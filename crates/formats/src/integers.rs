//! 256-bit integers, as big-number libraries and hardware write them.

use chisu_crypto::sm2::PublicKey;
use zeroize::Zeroizing;

/// An integer of any length as 32 bytes, if it fits: lost zeros are put back and added ones go.
pub fn fit(bytes: &[u8]) -> Option<Zeroizing<[u8; 32]>> {
    let (excess, low) = bytes.split_at(bytes.len().saturating_sub(32));
    let mut fitted = Zeroizing::new([0; 32]);
    fitted[32 - low.len()..].copy_from_slice(low);
    (excess.iter().fold(0, |any, byte| any | byte) == 0).then_some(fitted)
}

/// The point with these coordinates, if it is on the curve.
pub fn point(x: &[u8], y: &[u8]) -> Option<PublicKey> {
    PublicKey::from_bytes(&[&[4], &fit(x)?[..], &fit(y)?[..]].concat()).ok()
}

/// Each way in which `bytes` can start with two bare integers: those, and what follows.
pub fn pairs(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8], &[u8])> {
    let widths = LOOSE_WIDTHS.into_iter().flat_map(|a| LOOSE_WIDTHS.map(|b| (a, b)));
    widths.chain([(64, 64)]).filter_map(|(first, second)| {
        let (first, rest) = bytes.split_at_checked(first)?;
        let (second, rest) = rest.split_at_checked(second)?;
        Some((first, second, rest))
    })
}

/// Each point on the curve that `bytes` can start with, and what follows it.
///
/// Half of all x are on the curve, so a compressed reading proves little: it comes last.
pub fn points(bytes: &[u8]) -> impl Iterator<Item = (PublicKey, &[u8])> {
    // 06 and 07 mark X9.62's hybrid form. A second 04 comes from those who were told to add one.
    let marks = bytes.iter().take(2).take_while(|byte| matches!(byte, 4 | 6 | 7)).count();
    let whole = (0..=marks).rev().flat_map(|skipped| pairs(&bytes[skipped..]));
    let compressed = bytes.split_at_checked(33).into_iter();
    whole
        .filter_map(|(x, y, rest)| Some((point(x, y)?, rest)))
        .chain(compressed.filter_map(|(c1, rest)| Some((PublicKey::from_bytes(c1).ok()?, rest))))
}

/// The true width; with Java's sign byte; and with one or two leading zeros lost.
const LOOSE_WIDTHS: [usize; 4] = [32, 33, 31, 30];
