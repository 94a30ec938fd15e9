//! Eight 52-bit multipliers on AVX-512 IFMA.

use crate::sm2::curve::Vectors;
use std::arch::{asm, x86_64::*};
use std::mem::transmute;

token!(
    /// The processor has AVX-512 with IFMA.
    Ifma, Avx512, is_x86_feature_detected, ["avx512f", "avx512ifma"]
);

impl Ifma {
    /// Runs `work`, which must be `#[inline(always)]`, in a function built for these features.
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512ifma")]
        fn with_features<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` proves the features.
        unsafe { with_features(work) }
    }
}

/// Defines methods that are each one expression of intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),+) -> $output:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),+) -> $output {
            // SAFETY: `self` proves the features, and any 64 bytes are a vector or eight words.
            unsafe { $body }
        }
    )+};
}

impl Vectors for Ifma {
    type Vector = __m512i;

    intrinsics! {
        fn load(lanes: [u64; 8]) -> __m512i = transmute::<[u64; 8], __m512i>(lanes);
        fn store(a: __m512i) -> [u64; 8] = transmute::<__m512i, [u64; 8]>(a);
        fn splat(value: u64) -> __m512i = _mm512_set1_epi64(value as i64);
        fn add(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi64(a, b);
        fn sub(a: __m512i, b: __m512i) -> __m512i = _mm512_sub_epi64(a, b);
        fn and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        fn shift_left(a: __m512i, bits: u64) -> __m512i = _mm512_sllv_epi64(a, _mm512_set1_epi64(bits as i64));
        fn shift_right(a: __m512i, bits: u64) -> __m512i = _mm512_srav_epi64(a, _mm512_set1_epi64(bits as i64));
        fn add_low(sum: __m512i, a: __m512i, b: __m512i) -> __m512i = _mm512_madd52lo_epu64(sum, a, b);
        fn add_high(sum: __m512i, a: __m512i, b: __m512i) -> __m512i = _mm512_madd52hi_epu64(sum, a, b);
        fn equal(a: __m512i, b: __m512i) -> __m512i = equal(a, b);
        fn select(mask: __m512i, a: __m512i, b: __m512i) -> __m512i = _mm512_ternarylogic_epi64::<0xca>(mask, a, b);
    }
}

/// Hidden so that a selection never becomes a masked load, which a processor may skip.
#[inline]
#[target_feature(enable = "avx512f")]
fn equal(a: __m512i, b: __m512i) -> __m512i {
    let mut mask = _mm512_maskz_set1_epi64(_mm512_cmpeq_epi64_mask(a, b), -1);
    // SAFETY: the template is a comment.
    unsafe {
        asm!("/* {0} */", inout(zmm_reg) mask, options(pure, nomem, nostack, preserves_flags))
    };
    mask
}
