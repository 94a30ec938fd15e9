//! Four 32-bit multipliers, and table scans, on AVX2.

use crate::backend::x86::align_stack;
use crate::sm2::curve::Affine;
use std::arch::{asm, x86_64::*};
use std::mem::transmute;
use std::ops::{Add, BitAnd, BitXor, Mul, Shl, Shr, Sub};

token!(
    /// The processor has AVX2.
    Avx2, Avx2Aes, is_x86_feature_detected, ["avx2"]
);

impl Avx2 {
    /// Runs `work`, which must be `#[inline(always)]`, in a function of its own built for AVX2.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        #[target_feature(enable = "avx2")]
        fn with_features<T>(work: impl FnOnce() -> T) -> T {
            align_stack();
            work()
        }
        // SAFETY: `self` proves the feature.
        unsafe { with_features(work) }
    }

    #[inline(always)]
    pub(crate) fn load(self, lanes: [u64; 4]) -> Quad {
        // SAFETY: any 32 bytes are a vector.
        Quad(unsafe { transmute::<[u64; 4], __m256i>(lanes) })
    }

    #[inline(always)]
    pub(crate) fn splat(self, value: u64) -> Quad {
        self.load([value; 4])
    }

    /// `row[index]`, reading every entry.
    #[inline(always)]
    pub(crate) fn scan(self, row: &[Affine], index: u32) -> Affine {
        // SAFETY: `self` proves the feature.
        unsafe { scan(row, index) }
    }
}

/// Four 64-bit lanes. Sums wrap, and a product is of the low 32 bits of each factor.
/// Only an [`Avx2`] makes one, so it proves the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Quad(__m256i);

impl Quad {
    #[inline(always)]
    pub(crate) fn store(self) -> [u64; 4] {
        // SAFETY: any 32 bytes are four words.
        unsafe { transmute::<__m256i, [u64; 4]>(self.0) }
    }

    /// Reads memory every time. A copy kept in a register would push a sum out of its own.
    #[inline(always)]
    pub(crate) fn reread(&self) -> Self {
        // SAFETY: `self` is a reference.
        Self(unsafe { std::ptr::read_volatile(&self.0) })
    }

    /// All ones in the lanes that are equal, in a way that the optimiser cannot see through.
    #[inline(always)]
    pub(crate) fn equal(self, other: Self) -> Self {
        // SAFETY: `self` proves the instruction.
        Self(unsafe { _mm256_cmpeq_epi64(self.0, other.0) }).opaque()
    }

    /// The same value, with all that the optimiser knows about it forgotten. Calls stay in order.
    #[inline(always)]
    pub(crate) fn opaque(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx")]
        fn hide(mut raw: __m256i) -> __m256i {
            // SAFETY: the template is a comment.
            unsafe {
                asm!("/* {0} */", inout(ymm_reg) raw, options(nomem, nostack, preserves_flags))
            };
            raw
        }
        // SAFETY: `self` proves the feature.
        Self(unsafe { hide(self.0) })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident($other:ident: $type:ty) = $intrinsic:ident($operand:expr);)+) => {$(
        impl $name<$type> for Quad {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $other: $type) -> Self {
                // SAFETY: `self` proves the instruction.
                Self(unsafe { $intrinsic(self.0, $operand) })
            }
        }
    )+};
}

operators! {
    Add add(other: Quad) = _mm256_add_epi64(other.0);
    Sub sub(other: Quad) = _mm256_sub_epi64(other.0);
    Mul mul(other: Quad) = _mm256_mul_epu32(other.0);
    BitAnd bitand(other: Quad) = _mm256_and_si256(other.0);
    BitXor bitxor(other: Quad) = _mm256_xor_si256(other.0);
    Shl shl(bits: usize) = _mm256_sll_epi64(_mm_cvtsi64_si128(bits as i64));
    Shr shr(bits: usize) = _mm256_srl_epi64(_mm_cvtsi64_si128(bits as i64));
}

#[target_feature(enable = "avx2")]
fn scan(row: &[Affine], index: u32) -> Affine {
    let wanted = _mm256_set1_epi32(index as i32);
    let [mut x, mut y, mut i] = [_mm256_setzero_si256(); 3];
    for entry in row {
        // SAFETY: an `Affine` is 64 bytes of integers, and so are two vectors.
        let [entry_x, entry_y] = unsafe { transmute::<Affine, [__m256i; 2]>(*entry) };
        let mask = _mm256_cmpeq_epi32(i, wanted);
        x = _mm256_or_si256(x, _mm256_and_si256(entry_x, mask));
        y = _mm256_or_si256(y, _mm256_and_si256(entry_y, mask));
        i = _mm256_add_epi32(i, _mm256_set1_epi32(1));
    }
    // SAFETY: as above.
    unsafe { transmute::<[__m256i; 2], Affine>([x, y]) }
}
