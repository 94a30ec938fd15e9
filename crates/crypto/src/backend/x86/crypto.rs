//! AES-NI, GFNI and carry-less multiplication at each width.

use super::X86;
use super::vector::{Xmm, Ymm, Zmm, proven};
use crate::backend::vector::{Aes, Clmul, Gfni, Shuffle, Vector};
use std::arch::x86_64::*;

/// Applies an instruction to 256 bits: at once with VAES and VPCLMULQDQ, else a half at a time.
macro_rules! whole_or_halves {
    ($whole:expr, $half:expr, $a:expr, $b:expr) => {
        if C::VAES {
            $whole($a, $b)
        } else {
            _mm256_set_m128i(
                $half(_mm256_extracti128_si256::<1>($a), _mm256_extracti128_si256::<1>($b)),
                $half(_mm256_castsi256_si128($a), _mm256_castsi256_si128($b)),
            )
        }
    };
}

impl<C: X86> Aes for Xmm<C> {
    #[inline(always)]
    fn aes_last(self) -> Self {
        self.with(proven!(_mm_aesenclast_si128(self.0, _mm_setzero_si128())))
    }

    #[inline(always)]
    fn aes_full(self) -> Self {
        self.with(proven!(_mm_aesenc_si128(self.0, _mm_setzero_si128())))
    }

    #[inline(always)]
    fn nibbles(self) -> [Self; 2] {
        let mask = Self::splat(self.cpu(), 0x0f0f0f0f);
        [self & mask, self.with(proven!(_mm_srli_epi16::<4>(self.0))) & mask]
    }
}

impl<C: X86> Aes for Ymm<C> {
    #[inline(always)]
    fn aes_last(self) -> Self {
        let key = Self::splat(self.cpu(), 0).0;
        self.with(proven!(whole_or_halves!(
            _mm256_aesenclast_epi128,
            _mm_aesenclast_si128,
            self.0,
            key
        )))
    }

    #[inline(always)]
    fn aes_full(self) -> Self {
        let key = Self::splat(self.cpu(), 0).0;
        self.with(proven!(whole_or_halves!(_mm256_aesenc_epi128, _mm_aesenc_si128, self.0, key)))
    }

    #[inline(always)]
    fn nibbles(self) -> [Self; 2] {
        let mask = Self::splat(self.cpu(), 0x0f0f0f0f);
        [self & mask, self.with(proven!(_mm256_srli_epi16::<4>(self.0))) & mask]
    }
}

macro_rules! gfni {
    ($vector:ident, $splat:ident, $affine:ident, $affine_of_inverse:ident) => {
        impl<C: X86> Gfni for $vector<C> {
            #[inline(always)]
            fn linear(self, matrix: u64) -> Self {
                const { assert!(C::GFNI) };
                as_specified(self.with(proven!($affine::<0>(self.0, $splat(matrix.cast_signed())))))
            }

            #[inline(always)]
            fn affine_of_inverse<const CONSTANT: i32>(self, matrix: u64) -> Self {
                const { assert!(C::GFNI) };
                let matrix = proven!($splat(matrix.cast_signed()));
                as_specified(self.with(proven!($affine_of_inverse::<CONSTANT>(self.0, matrix))))
            }
        }
    };
}
gfni!(Xmm, _mm_set1_epi64x, _mm_gf2p8affine_epi64_epi8, _mm_gf2p8affineinv_epi64_epi8);
gfni!(Ymm, _mm256_set1_epi64x, _mm256_gf2p8affine_epi64_epi8, _mm256_gf2p8affineinv_epi64_epi8);
gfni!(Zmm, _mm512_set1_epi64, _mm512_gf2p8affine_epi64_epi8, _mm512_gf2p8affineinv_epi64_epi8);

/// Bochs 2.7 complements the result of both affine instructions. Only `scripts/test-avx512` sets
/// this `cfg`, for the tests that it runs there.
#[inline(always)]
#[allow(unexpected_cfgs)]
fn as_specified<V: Vector>(result: V) -> V {
    if cfg!(bochs_complements_gfni) { result ^ V::splat(result.cpu(), u32::MAX) } else { result }
}

macro_rules! clmul {
    ($vector:ident if $proof:expr, |$a:ident, $b:ident| $product:expr) => {
        impl<C: X86> $vector<C> {
            #[inline(always)]
            fn clmul<const HALVES: i32>(self, other: Self) -> Self {
                const { assert!($proof) };
                let ($a, $b) = (self.0, other.0);
                self.with(proven!($product))
            }
        }

        impl<C: X86> Clmul for $vector<C> {
            #[inline(always)]
            fn clmul_low(self, other: Self) -> Self {
                self.clmul::<0x00>(other)
            }

            #[inline(always)]
            fn clmul_high(self, other: Self) -> Self {
                self.clmul::<0x11>(other)
            }

            #[inline(always)]
            fn clmul_cross(self, other: Self) -> [Self; 2] {
                [self.clmul::<0x01>(other), self.clmul::<0x10>(other)]
            }

            #[inline(always)]
            fn reverse(self) -> Self {
                self.permute(&[15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])
            }
        }
    };
}
clmul!(Xmm if true, |a, b| _mm_clmulepi64_si128::<HALVES>(a, b));
clmul!(Ymm if true, |a, b| whole_or_halves!(_mm256_clmulepi64_epi128::<HALVES>, _mm_clmulepi64_si128::<HALVES>, a, b));
clmul!(Zmm if C::VAES, |a, b| _mm512_clmulepi64_epi128::<HALVES>(a, b));
