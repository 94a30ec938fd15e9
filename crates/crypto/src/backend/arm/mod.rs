//! Arm64: the tokens of the symmetric kernels.

mod sm;
mod vector;

use super::vector::Cpu;
pub(crate) use vector::Quad;

token!(
    /// NEON with AES and PMULL, as on Kunpeng and Phytium.
    Neon, Neon, is_aarch64_feature_detected, ["neon", "aes"]
);
token!(
    /// The SM3 and SM4 instructions, which Rust names as one feature.
    NeonSm, NeonSm, is_aarch64_feature_detected, ["neon", "aes", "sm4"]
);

impl Cpu for Neon {
    type Narrow = Quad;
    type Wide = Quad;

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "neon,aes")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(kernel) }
    }
}

impl NeonSm {
    /// This token's features include the other's.
    #[inline(always)]
    pub(crate) fn neon(self) -> Neon {
        Neon(())
    }

    /// As [`Cpu::run`].
    #[inline(always)]
    pub(crate) fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "neon,aes,sm4")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(kernel) }
    }
}
