//! The curve's kernels, and what keeps the compiler from undoing constant-time code.

#[cfg(target_arch = "x86_64")]
mod adx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod ifma;
pub(crate) mod valgrind;

#[cfg(target_arch = "x86_64")]
pub(crate) use {
    adx::Adx,
    avx2::{Avx2, Quad},
    ifma::Ifma,
};

/// The value, with all that the optimiser knows about it forgotten.
#[inline(always)]
pub(crate) fn opaque(mut value: u64) -> u64 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the template is a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    std::hint::black_box(&mut value);
    value
}
