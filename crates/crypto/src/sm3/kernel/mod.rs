//! SM3's kernels, and the choice among their back ends.

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod bulk;
mod counter;
mod lanes;
#[cfg(target_arch = "x86_64")]
mod rider;
mod round;
pub(super) mod scalar;
mod stream;

pub(super) use counter::{Counters, STRIDE};
pub(super) use lanes::{Job, MAX_LANES};

use super::{BLOCK_LEN, DIGEST_LEN};
#[cfg(target_arch = "aarch64")]
use crate::backend::arm::{Neon, NeonSm};
use crate::backend::portable::Portable;
use crate::backend::vector::{Cpu, Word};
#[cfg(target_arch = "x86_64")]
use crate::backend::x86;
use std::sync::OnceLock;

pub(super) type Block = [u8; BLOCK_LEN];

/// A chaining value, big-endian: after the last block it is the digest.
pub(super) type State = [u8; DIGEST_LEN];

pub(super) const IV: State = *b"\x73\x80\x16\x6f\x49\x14\xb2\xb9\x17\x24\x42\xd7\xda\x8a\x06\x00\
                                \xa9\x6f\x30\xbc\x16\x31\x38\xaa\xe3\x8d\xee\x4d\xb0\xfb\x0e\x4e";

/// A back end that this processor can run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Engine {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Sse(x86::Sse),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    /// One stream runs on the SM3 instructions, and lanes on NEON.
    #[cfg(target_arch = "aarch64")]
    NeonSm(NeonSm),
}

/// Evaluates `$body` with `$cpu` as the engine's token, and with its features.
macro_rules! dispatch {
    ($engine:expr, |$cpu:ident| $body:expr) => {
        match $engine {
            Engine::Portable => dispatch!(@run Portable, $cpu, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Sse(cpu) => dispatch!(@run cpu, $cpu, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx2(cpu) => dispatch!(@run cpu, $cpu, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx512(cpu) => dispatch!(@run cpu, $cpu, $body),
            #[cfg(target_arch = "aarch64")]
            Engine::Neon(cpu) => dispatch!(@run cpu, $cpu, $body),
            #[cfg(target_arch = "aarch64")]
            Engine::NeonSm(sm) => dispatch!(@run sm.neon(), $cpu, $body),
        }
    };
    (@run $token:expr, $cpu:ident, $body:expr) => {{
        let $cpu = $token;
        $cpu.run(#[inline(always)] move || $body)
    }};
}

impl Engine {
    /// The fastest that the processor and the cap allow.
    #[inline]
    pub(crate) fn best() -> Self {
        static BEST: OnceLock<Engine> = OnceLock::new();
        *BEST.get_or_init(|| Self::available().next().unwrap_or(Self::Portable))
    }

    /// All that the processor and the cap allow, fastest first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::Sse::detect().map(Self::Sse),
            #[cfg(target_arch = "aarch64")]
            NeonSm::detect().map(Self::NeonSm),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(Self::Neon),
            Some(Self::Portable),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Sse(_) => "sse",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(target_arch = "aarch64")]
            Self::NeonSm(_) => "neon-sm",
        }
    }

    /// How many streams [`Self::compress_lanes`] takes.
    pub(super) fn lanes(self) -> usize {
        #[inline(always)]
        fn of<C: Cpu>(_: C) -> usize {
            C::Wide::LANES
        }
        dispatch!(self, |cpu| of(cpu))
    }

    /// Compresses the blocks of one stream.
    pub(super) fn compress(self, state: &mut State, blocks: &[Block]) {
        if matches!(self, Self::Portable) {
            return blocks.iter().for_each(|block| scalar::compress(state, block));
        }
        #[cfg(target_arch = "aarch64")]
        if let Self::NeonSm(sm) = self {
            return dispatch!(@run sm, sm, arm::compress(sm, state, blocks));
        }
        #[cfg(target_arch = "x86_64")]
        let blocks = self.compress_strides(state, blocks);
        if !blocks.is_empty() {
            self.compress_by_threes(state, blocks);
        }
    }

    /// As [`Self::compress`], always by ParaSM2's expansion of three words at a time.
    pub(super) fn compress_by_threes(self, state: &mut State, blocks: &[Block]) {
        dispatch!(self, |cpu| stream::compress(cpu, state, blocks));
    }

    /// Compresses what is worth doing by strides, and returns the rest.
    #[cfg(target_arch = "x86_64")]
    fn compress_strides<'a>(self, state: &mut State, blocks: &'a [Block]) -> &'a [Block] {
        let (strides, rest) = blocks.as_flattened().as_chunks();
        match self {
            _ if strides.len() < bulk::FEWEST_STRIDES => return blocks,
            Self::Avx2(token) => dispatch!(@run token, cpu, bulk::compress(cpu, state, strides)),
            Self::Avx512(token) => dispatch!(@run token, cpu, bulk::compress(cpu, state, strides)),
            Self::Portable | Self::Sse(_) => return blocks,
        }
        rest.as_chunks().0
    }

    /// Compresses the first `count` blocks of each job, of which there are from 1 to [`Self::lanes`].
    pub(super) fn compress_lanes(self, jobs: &mut [Job], count: usize) {
        dispatch!(self, |cpu| lanes::compress(cpu, jobs, count))
    }

    /// The next stride of KDF output.
    pub(super) fn derive(self, counters: &mut Counters, out: &mut [u8; STRIDE]) {
        dispatch!(self, |cpu| counter::derive(cpu, counters, out))
    }

    /// Masks `strides` with the KDF's next output and compresses their plaintext, where possible each
    /// in the other's idle slots. Returns the OR of the mask's bytes, and whether `mask`, which is
    /// otherwise scratch space, was left with the stride of output that follows.
    pub(super) fn bundle(
        self,
        state: &mut State,
        strides: &mut [[u8; STRIDE]],
        counters: &mut Counters,
        mask: &mut [u8; STRIDE],
        decrypting: bool,
    ) -> (u8, bool) {
        #[cfg(target_arch = "x86_64")]
        match self {
            _ if strides.len() < 4 * bulk::FEWEST_STRIDES => {}
            Self::Avx2(token) => {
                let seen = dispatch!(@run token, cpu, bulk::bundle(cpu, state, strides, counters, mask, decrypting));
                return (bulk::scrubbed(token, seen), true);
            }
            Self::Avx512(token) => {
                let seen = dispatch!(@run token, cpu, bulk::bundle(cpu, state, strides, counters, mask, decrypting));
                return (bulk::scrubbed(token, seen), true);
            }
            Self::Portable | Self::Sse(_) => {}
        }
        let mut seen = 0;
        for stride in strides {
            self.derive(counters, mask);
            if decrypting {
                seen |= apply_mask(stride, mask);
            }
            self.compress(state, stride.as_chunks().0);
            if !decrypting {
                seen |= apply_mask(stride, mask);
            }
        }
        (seen, false)
    }
}

/// XORs `mask` into `data`, as far as both go, and returns the OR of the bytes that it used.
#[inline(always)]
pub(super) fn apply_mask(data: &mut [u8], mask: &[u8]) -> u8 {
    let mut seen = 0;
    for (byte, mask) in data.iter_mut().zip(mask) {
        *byte ^= mask;
        seen |= mask;
    }
    seen
}
