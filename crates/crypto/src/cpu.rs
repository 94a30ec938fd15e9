//! Which back ends may run: the `CHISU_CPU` cap.

use std::sync::OnceLock;

/// A family of back ends. A cap admits its own level and the narrower ones of its architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Plain Rust, on any processor.
    Portable,
    /// x86-64 with SSSE3, AES-NI and PCLMULQDQ.
    Sse,
    /// x86-64 with AVX2, but AES and carry-less multiplication on 128 bits, as on Haswell and Hygon.
    Avx2Aes,
    /// x86-64 with AVX2, VAES and VPCLMULQDQ.
    Avx2,
    /// x86-64 with AVX2 and GFNI.
    Avx2Gfni,
    /// x86-64 with AVX-512.
    Avx512,
    /// Arm64 with NEON.
    Neon,
    /// Arm64 with the SM3 and SM4 instructions.
    NeonSm,
}

impl Level {
    /// The levels of the architecture that this library was built for, narrowest first.
    pub const ALL: &[Self] = if cfg!(target_arch = "x86_64") {
        &[Self::Portable, Self::Sse, Self::Avx2Aes, Self::Avx2, Self::Avx2Gfni, Self::Avx512]
    } else if cfg!(target_arch = "aarch64") {
        &[Self::Portable, Self::Neon, Self::NeonSm]
    } else {
        &[Self::Portable]
    };

    /// The level's name in `CHISU_CPU`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Sse => "sse",
            Self::Avx2Aes => "avx2-aes",
            Self::Avx2 => "avx2",
            Self::Avx2Gfni => "avx2-gfni",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::NeonSm => "neon-sm",
        }
    }
}

/// `CHISU_CPU` names no level of this architecture. The library then runs its portable code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("CHISU_CPU={0:?} is not a back end here; unset it, or use one of: {names}", names = level_names())]
pub struct UnknownCap(String);

/// The cap that `CHISU_CPU` sets, read once for the process. `None` means no cap.
pub fn cap() -> &'static Result<Option<Level>, UnknownCap> {
    static CAP: OnceLock<Result<Option<Level>, UnknownCap>> = OnceLock::new();
    CAP.get_or_init(|| {
        let Some(value) = std::env::var_os("CHISU_CPU").filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        match Level::ALL.iter().find(|level| value.eq_ignore_ascii_case(level.name())) {
            Some(&level) => Ok(Some(level)),
            None => Err(UnknownCap(value.to_string_lossy().into_owned())),
        }
    })
}

/// Each algorithm, and the back end that runs it in this process.
pub fn back_ends() -> Vec<(&'static str, &'static str)> {
    vec![
        ("sm3", crate::sm3::Engine::best().name()),
        ("sm4", crate::sm4::Engine::best().name()),
        ("sm2", crate::sm2::back_end()),
    ]
}

/// Whether the cap lets a back end of this level run. Detection must still find its features.
pub(crate) fn admits(level: Level) -> bool {
    match cap() {
        Ok(cap) => cap.is_none_or(|cap| level <= cap),
        Err(_) => level == Level::Portable,
    }
}

fn level_names() -> String {
    Level::ALL.iter().map(|level| level.name()).collect::<Vec<_>>().join(", ")
}
