//! Where cliffs hide: short and ragged lengths at an odd address, and streams in small pieces.

use super::Op;
use super::timer::{Timer, pattern};
use anyhow::Result;
use chisu_crypto::sm3::{self, Hmac, Sm3};
use chisu_crypto::sm4::{Cbc, Ccm, Cfb, Ctr, Gcm, Xts, XtsStandard};
use std::hint::black_box;

pub(super) const OPS: &[Op] = &[
    ("odd-sm3", |timer| odd(timer, |data| sm3::digest(data))),
    ("odd-hmac", |timer| odd(timer, |data| Hmac::new(black_box(&KEY)).chain(data).finalize())),
    ("odd-hkdf", |timer| {
        odd(timer, |data| {
            let mut key = [0; 32];
            sm3::hkdf_expand(&*sm3::hkdf_extract(&IV, data), &[b"info"], &mut key).map(|()| key)
        })
    }),
    ("odd-ctr", |timer| {
        let mut ctr = Ctr::new(&KEY, &IV);
        odd(timer, |data| {
            ctr.restart(&IV);
            ctr.apply(data);
        })
    }),
    ("odd-cbc-dec", |timer| {
        let mut cbc = Cbc::new(&KEY, &IV);
        odd_from(timer, 16, |data| {
            cbc.restart(&IV);
            cbc.decrypt_blocks(data.as_chunks_mut().0);
        })
    }),
    ("odd-cfb-dec-rekey", |timer| odd(timer, |data| Cfb::new(&KEY, &IV).decrypt(data))),
    ("odd-xts", |timer| {
        let xts = Xts::new(&std::array::from_fn(|i| i as u8), XtsStandard::Gb);
        odd_from(timer, 16, |data| xts.encrypt(&IV, data))
    }),
    ("odd-ccm", |timer| {
        let ccm = Ccm::new(&KEY);
        odd(timer, |data| ccm.seal_in_place(NONCE, AAD, data))
    }),
    ("odd-gcm-seal-rekey", |timer| {
        odd(timer, |data| Gcm::new(black_box(&KEY)).seal_in_place(NONCE, AAD, data))
    }),
    ("odd-gcm-open-rekey", gcm_open),
    ("pieces-sm3", |timer| {
        let mut hasher = Sm3::new();
        odd(timer, |data| hasher.update(data))
    }),
    ("pieces-ctr", |timer| {
        let mut ctr = Ctr::new(&KEY, &IV);
        odd(timer, |data| ctr.apply(data))
    }),
    ("pieces-gcm", |timer| {
        let mut stream = Gcm::new(&KEY).stream(NONCE, AAD)?;
        odd(timer, |data| stream.encrypt(data))
    }),
];

/// Includes a copy of the ciphertext, which opening consumes.
fn gcm_open(timer: &mut Timer) -> Result<()> {
    SIZES.into_iter().try_for_each(|len| {
        let mut ciphertext = pattern(len);
        let tag = Gcm::new(&KEY).seal_in_place(NONCE, AAD, &mut ciphertext)?;
        let open = |data: &mut [u8]| {
            data.copy_from_slice(&ciphertext);
            Gcm::new(black_box(&KEY)).open_in_place(NONCE, AAD, data, &tag)
        };
        // Far enough from the source, modulo a page, to avoid Zen 3's slow case of `memcpy`.
        let data = &mut vec![0; len + 129][129..];
        timer.check(open(data).is_ok() && *data == pattern(len))?;
        timer.time(len, || open(black_box(data)))
    })
}

fn odd<T>(timer: &mut Timer, call: impl FnMut(&mut [u8]) -> T) -> Result<()> {
    odd_from(timer, 1, call)
}

/// Times `call` at each size from `least`, one byte into an allocation.
fn odd_from<T>(
    timer: &mut Timer,
    least: usize,
    mut call: impl FnMut(&mut [u8]) -> T,
) -> Result<()> {
    SIZES.into_iter().filter(|&len| len >= least).try_for_each(|len| {
        let data = &mut pattern(len + 1)[1..];
        timer.time(len, || call(black_box(data)))
    })
}

const SIZES: [usize; 6] = [1, 17, 100, 600, 1500, 16 << 10];
const KEY: [u8; 16] = [0x4b; 16];
const IV: [u8; 16] = [0x49; 16];
const NONCE: &[u8] = &[0x4e; 12];
const AAD: &[u8] = &[1];
