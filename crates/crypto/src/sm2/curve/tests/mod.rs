//! Every back end against big integers.

mod arithmetic;
mod model;
mod points;
#[path = "../textbook.rs"]
mod textbook;

use super::limbs::Limbs;
use num_bigint::BigUint;
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// Runs a generic check on the portable words, the model of eight lanes, and what the processor adds.
macro_rules! on_every_back_end {
    ($check:ident) => {
        $check(crate::sm2::curve::field::Portable);
        $check(crate::sm2::curve::radix52::Radix52(super::model::Model));
        #[cfg(target_arch = "x86_64")]
        {
            if let Some(adx) = crate::backend::curve::Adx::detect() {
                $check(adx);
            }
            if let Some(avx2) = crate::backend::curve::Avx2::detect() {
                $check(crate::sm2::curve::radix29::Radix29(avx2));
            }
            if let Some(ifma) = crate::backend::curve::Ifma::detect() {
                $check(crate::sm2::curve::radix52::Radix52(ifma));
            }
        }
    };
}
use on_every_back_end;

fn big(limbs: &Limbs) -> BigUint {
    BigUint::from_bytes_be(&super::limbs::to_bytes(limbs))
}

/// Values below a modulus that make carries run: the neighbours of zero, of the modulus and of each
/// word and limb boundary; then `mixed` values whose words are each extreme or random.
fn awkward_values(modulus: &BigUint, mixed: usize) -> Vec<BigUint> {
    let one = BigUint::from(1_u8);
    let mut values = vec![BigUint::ZERO, modulus >> 1, (modulus >> 1) + 1_u8];
    for bit in
        [0, 1, 24, 32, 48, 52, 53, 60, 64, 82, 96, 100, 128, 152, 192, 198, 204, 224, 227, 255, 256]
    {
        let power = &one << bit;
        values.extend([&power - 1_u8, modulus * 2_u8 - &power, power].map(|value| value % modulus));
    }
    let mut rng = StdRng::seed_from_u64(32918);
    let extremes = [0, 1, 0xffff_ffff, 1 << 32, 1 << 63, !0xffff_ffff, !(1 << 32), !1, !0, !0];
    let mut word = || extremes.get(rng.random_range(0..13)).copied().unwrap_or(rng.random());
    values.extend((0..mixed).map(|_| big(&std::array::from_fn(|_| word())) % modulus));
    values
}
