//! x86-64: the tokens of the symmetric kernels.

mod crypto;
mod sm3;
mod vector;

use super::schedule::Feed;
use super::vector::Cpu;
pub(crate) use vector::Ymm;
use vector::{Xmm, Zmm};

/// What a token proves beyond SSE4.1, AES-NI and PCLMULQDQ, which they all do.
///
/// # Safety
/// A constant may be true only if the token is detected with those features.
pub(crate) unsafe trait X86: Cpu {
    /// AVX2, BMI1 and BMI2.
    const AVX2: bool;
    /// VAES and VPCLMULQDQ.
    const VAES: bool;
    const GFNI: bool;
    /// AVX-512 F, VL and BW.
    const AVX512: bool;
}

/// Declares a token, with one list of features for both detection and compilation.
macro_rules! cpu {
    ($(#[$doc:meta])* $name:ident, $level:ident, $wide:ident, [$($feature:tt),*]) => {
        cpu!(@all $(#[$doc])* $name, $level, $wide, ["ssse3", "sse4.1", "aes", "pclmulqdq" $(, $feature)*]);
    };
    (@all $(#[$doc:meta])* $name:ident, $level:ident, $wide:ident, [$($feature:tt),+]) => {
        token!($(#[$doc])* $name, $level, is_x86_feature_detected, [$($feature),+]);

        // SAFETY: the constants are read from the list that detection checks.
        unsafe impl X86 for $name {
            const AVX2: bool = lists(&[$($feature),+], &["avx2", "bmi1", "bmi2"]);
            const VAES: bool = lists(&[$($feature),+], &["vaes", "vpclmulqdq"]);
            const GFNI: bool = lists(&[$($feature),+], &["gfni"]);
            const AVX512: bool = lists(&[$($feature),+], &["avx512f", "avx512vl", "avx512bw"]);
        }

        impl Cpu for $name {
            type Narrow = Xmm<Self>;
            type Wide = $wide<Self>;

            #[inline(always)]
            fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])+
                fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
                    align_stack();
                    kernel()
                }
                // SAFETY: `self` proves the features.
                unsafe { enabled(kernel) }
            }

            #[inline(always)]
            fn sm3_round<const J: usize, F: Feed>(self, state: [u32; 8], spare: &mut [u32; 3], feed: &mut F) -> Option<[u32; 8]> {
                sm3::round::<J, F, Self>(self, state, spare, feed)
            }
        }
    };
}

cpu!(
    /// Westmere and later.
    Sse, Sse, Xmm, []
);
cpu!(
    /// Haswell, Zen and Hygon: AES and carry-less multiplication on 128 bits at a time.
    Avx2, Avx2Aes, Ymm, ["avx2", "bmi1", "bmi2"]
);
cpu!(
    /// Zen 3.
    Avx2Vaes, Avx2, Ymm, ["avx2", "bmi1", "bmi2", "vaes", "vpclmulqdq"]
);
cpu!(
    /// Alder Lake, and other Intel cores without AVX-512.
    Avx2Gfni, Avx2Gfni, Ymm, ["avx2", "bmi1", "bmi2", "vaes", "vpclmulqdq", "gfni"]
);
cpu!(
    /// Skylake servers and later.
    Avx512, Avx512, Zmm, ["avx2", "bmi1", "bmi2", "avx512f", "avx512vl", "avx512bw"]
);
cpu!(
    /// Ice Lake, Zen 4 and later.
    Avx512Gfni, Avx512, Zmm, ["avx2", "bmi1", "bmi2", "avx512f", "avx512vl", "avx512bw", "vaes", "vpclmulqdq", "gfni"]
);

/// Aligns the caller's frame to a cache line. The compiler does not always do so for the sake of
/// spilled vectors, and those that straddle two lines cost a kernel up to a quarter of its speed.
#[inline(always)]
pub(super) fn align_stack() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code, reason = "gives it a size")] u8);
    zeroize::optimization_barrier(&std::mem::MaybeUninit::<Line>::uninit());
}

/// Whether `features` has all of `wanted`.
const fn lists(features: &[&str], wanted: &[&str]) -> bool {
    match (features, wanted) {
        (_, []) => true,
        ([], _) => false,
        ([first, rest @ ..], [one]) => first.eq_ignore_ascii_case(one) || lists(rest, wanted),
        (_, [one, others @ ..]) => lists(features, &[one]) && lists(features, others),
    }
}
