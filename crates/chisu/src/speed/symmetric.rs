//! The rows of SM3 and SM4.

use super::Op;
use super::timer::{Timer, pattern};
use anyhow::Result;
use chisu_crypto::sm3;
use chisu_crypto::sm4::{Cbc, Ctr, Gcm, Sm4};
use std::hint::black_box;

pub(super) const OPS: &[Op] = &[
    ("sm3", one_stream),
    ("sm3-x16", sixteen_streams),
    ("sm4-ecb", ecb),
    ("sm4-ctr", ctr),
    ("sm4-cbc-enc", cbc_encrypt),
    ("sm4-cbc-dec", cbc_decrypt),
    ("sm4-gcm", gcm),
    ("sm4-gcm-rekey", gcm_rekey),
];

const KEY: [u8; 16] = 0x0123456789abcdef_fedcba9876543210_u128.to_be_bytes();
const IV: [u8; 16] = 0x0001020304050607_08090a0b0c0d0e0f_u128.to_be_bytes();

/// A size to time, and the [`fingerprint`] of the output that OpenSSL gives at that size.
type Case = (usize, u64);

const DIGESTS: [Case; 3] =
    [(64, 0xd7a3892ef337cdec), (16 << 10, 0x217a0ff3b6ac1415), (1 << 20, 0x0f5646b6381bb6e4)];

fn one_stream(timer: &mut Timer) -> Result<()> {
    DIGESTS.into_iter().try_for_each(|(len, answer)| {
        let message = pattern(len);
        timer.check(fingerprint(&sm3::digest(&message)) == answer)?;
        timer.time(len, || sm3::digest(black_box(&message)))
    })
}

fn sixteen_streams(timer: &mut Timer) -> Result<()> {
    DIGESTS.into_iter().try_for_each(|(len, answer)| {
        let messages = vec![pattern(len); 16];
        timer.check(
            sm3::digest_many(&messages).iter().map(|digest| fingerprint(digest)).eq([answer; 16]),
        )?;
        timer.time_batch(len, 16, || sm3::digest_many(black_box(&messages)))
    })
}

fn ecb(timer: &mut Timer) -> Result<()> {
    let cipher = Sm4::new(&KEY);
    in_place(timer, [(16 << 10, 0x36e5380cd0e608f1), (1 << 20, 0x945306e7569554a5)], |data| {
        cipher.encrypt_blocks(data.as_chunks_mut().0);
        None
    })
}

fn ctr(timer: &mut Timer) -> Result<()> {
    let mut ctr = Ctr::new(&KEY, &IV);
    in_place(timer, [(16 << 10, 0xf4fc3a8ef34db383), (1 << 20, 0xdbb9fae387dc72c4)], |data| {
        ctr.restart(&IV);
        ctr.apply(data);
        None
    })
}

fn cbc_encrypt(timer: &mut Timer) -> Result<()> {
    let mut cbc = Cbc::new(&KEY, &IV);
    in_place(timer, [(16 << 10, 0x8b5683c3cea8cbca), (1 << 20, 0x6479b12319a4f27c)], |data| {
        cbc.restart(&IV);
        cbc.encrypt_blocks(data.as_chunks_mut().0);
        None
    })
}

fn cbc_decrypt(timer: &mut Timer) -> Result<()> {
    let mut cbc = Cbc::new(&KEY, &IV);
    in_place(timer, [(16 << 10, 0xdbdfe1370b1b06c1), (1 << 20, 0xbc25278bd823f535)], |data| {
        cbc.restart(&IV);
        cbc.decrypt_blocks(data.as_chunks_mut().0);
        None
    })
}

fn gcm(timer: &mut Timer) -> Result<()> {
    let gcm = Gcm::new(&KEY);
    in_place(timer, [(16 << 10, 0x34910b05f782057b), (1 << 20, 0xef0b369f444a98fd)], |data| {
        gcm.seal_in_place(&IV[..12], &[], data).ok()
    })
}

fn gcm_rekey(timer: &mut Timer) -> Result<()> {
    in_place(timer, [(64, 0xfd4f90bcc3ad12cb), (1024, 0x4e64d0ac756e2244)], |data| {
        Gcm::new(black_box(&KEY)).seal_in_place(&IV[..12], &[], data).ok()
    })
}

/// Times `apply`, which returns a tag if its mode has one, on a buffer that starts a cache line.
fn in_place(
    timer: &mut Timer,
    cases: [Case; 2],
    mut apply: impl FnMut(&mut [u8]) -> Option<[u8; 16]>,
) -> Result<()> {
    cases.into_iter().try_for_each(|(len, answer)| {
        let mut storage = vec![0; len + 64];
        let start = storage.as_ptr().addr().wrapping_neg() % 64;
        let data = &mut storage[start..][..len];
        data.copy_from_slice(&pattern(len));
        let tag = apply(data);
        timer.check(fingerprint(&[data, tag.as_slice().as_flattened()].concat()) == answer)?;
        timer.time(len, || apply(black_box(data)))
    })
}

/// FNV-1a, which owes nothing to the code that it checks.
fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf29ce484222325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100000001b3)
    })
}
