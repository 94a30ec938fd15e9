//! Each family of forms, built here from its description around seeded keys.
#![cfg(test)]

mod ciphertexts;
mod keys;
mod texts;

use base64ct::{Base64, Encoding};
use rand::SeedableRng;
use rand::rngs::StdRng;

fn rng() -> StdRng {
    StdRng::seed_from_u64(4)
}

fn hex(bytes: &[u8]) -> String {
    base16ct::lower::encode_string(bytes)
}

fn base64(bytes: &[u8]) -> String {
    Base64::encode_string(bytes)
}

/// A DER value around the parts.
fn tlv(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let len = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, short @ ..0x80] => vec![short],
        [0, low] => vec![0x81, low],
        [high, low] => vec![0x82, high, low],
    };
    [&[tag][..], &len, &content].concat()
}

fn oid(dotted: &str) -> Vec<u8> {
    tlv(6, &[der::oid::ObjectIdentifier::new(dotted).unwrap().as_bytes()])
}

/// As Java's `BigInteger.toByteArray` gives it.
fn signed(integer: &[u8]) -> Vec<u8> {
    let digits = &integer[integer.iter().take_while(|&&byte| byte == 0).count()..];
    [&[0][..usize::from(digits[0] >> 7)], digits].concat()
}

/// As `BigInteger.toString(16)` gives it, if that drops at most one digit.
fn short_hex(integer: &[u8]) -> String {
    let digits = hex(integer);
    digits.strip_prefix('0').unwrap_or(&digits).to_owned()
}

/// As hardware gives it.
fn wide(integer: &[u8]) -> Vec<u8> {
    [&[0; 32], integer].concat()
}

/// Whether a pair of integers is worth a test: every one that starts oddly, and a few more.
fn is_chosen(round: usize, pair: &[u8]) -> bool {
    let starts = [pair[0], pair[32]];
    round < 10
        || starts.iter().any(|start| matches!(start, 0 | 4 | 0x30))
        || starts[0] | starts[1] < 16
}
