//! Leaks of each kind that the checks exist to find.

use crate::{Operation, Secret};
use chisu_crypto::sm2::SecretKey;
use chisu_crypto::sm4::Sm4;
use std::hint::black_box;

/// These leak results, and so also show that a secret's mark survives the arithmetic.
pub const FLOWS: &[Operation] = &[
    Operation {
        name: "planted-branch",
        run: |secret| {
            let key = SecretKey::from_bytes(&secret[..32]).unwrap();
            if key.diffie_hellman(key.public_key())[31] & 1 == 1 {
                black_box(secret);
            }
        },
    },
    Operation {
        name: "planted-index",
        run: |secret| {
            let mut block = [0; 16];
            Sm4::new(secret.first_chunk().unwrap()).encrypt_block(&mut block);
            black_box(black_box([0_u8; 256])[usize::from(block[0])]);
        },
    },
];

pub const DELAYS: &[Operation] = &[Operation {
    // Skips a few cycles for each zero bit, as a careless multiplication would skip far more.
    name: "planted-shortcut",
    run: |secret| {
        black_box(SecretKey::from_bytes(&secret[..32]).unwrap());
        for _ in 0..secret[..32].iter().map(|byte| byte.count_ones()).sum() {
            black_box(secret);
        }
    },
}];

pub const REMAINS: &[Operation] = &[
    Operation { name: "planted-heap", run: |secret| drop(black_box(secret.to_vec())) },
    Operation { name: "sm2-planted-stack", run: |secret| _ = black_box(*secret) },
    Operation { name: "sm2-planted-depth", run: deep_derived_values },
];

fn deep_derived_values(secret: &Secret) {
    black_box([secret[0] | 1; 100 << 10]);
}
