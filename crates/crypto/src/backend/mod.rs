//! The only home of `unsafe`: processor-specific kernels, each reached through a token that only
//! feature detection can make.
#![allow(unsafe_code)]

/// Declares a zero-sized proof that the processor has some features and the cap admits them.
macro_rules! token {
    ($(#[$doc:meta])* $name:ident, $level:ident, $detected:ident, [$($feature:tt),+]) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name(());

        impl $name {
            #[inline]
            pub(crate) fn detect() -> Option<Self> {
                static FOUND: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
                let found = FOUND.get_or_init(|| {
                    $crate::cpu::admits($crate::cpu::Level::$level)
                        $(&& std::arch::$detected!($feature))+
                });
                found.then_some(Self(()))
            }
        }
    };
}

#[cfg(target_arch = "aarch64")]
pub(crate) mod arm;
pub(crate) mod curve;
pub(crate) mod portable;
pub(crate) mod schedule;
pub(crate) mod vector;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;
