//! SM4's and GHASH's kernels, and the choice among their back ends.

mod affine;
#[cfg(target_arch = "aarch64")]
mod arm;
mod batch;
mod bitsliced;
mod ghash;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod sbox;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;

pub(super) use ghash::Powers;

use super::Block;
#[cfg(target_arch = "aarch64")]
use crate::backend::arm::{Neon, NeonSm};
use crate::backend::vector::Cpu;
#[cfg(target_arch = "x86_64")]
use crate::backend::x86;
use affine::tabulate;
use std::sync::OnceLock;

/// Round keys, in the basis of the back end that made them.
pub(super) type RoundKeys = [u32; 32];

/// A back end that this processor can run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Engine {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Sse(x86::Sse),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx2Vaes(x86::Avx2Vaes),
    #[cfg(target_arch = "x86_64")]
    Avx2Gfni(x86::Avx2Gfni),
    #[cfg(target_arch = "x86_64")]
    Avx512Gfni(x86::Avx512Gfni),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    #[cfg(target_arch = "aarch64")]
    NeonSm(NeonSm),
}

/// Evaluates `$body` with `$cipher` as the engine's [`Cipher`], and with its features.
macro_rules! dispatch {
    ($engine:expr, |$cipher:ident| $body:expr) => {
        match $engine {
            Engine::Portable => dispatch!(@run bitsliced::Bitsliced, $cipher, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Sse(cpu) => dispatch!(@run vector::Vectors::<_, _, 8>(cpu, sbox::ByAes), $cipher, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx2(cpu) => dispatch!(@run vector::Vectors::<_, _, 8>(cpu, sbox::ByAes), $cipher, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx2Vaes(cpu) => dispatch!(@run vector::Vectors::<_, _, 8>(cpu, sbox::ByAes), $cipher, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx2Gfni(cpu) => dispatch!(@run vector::Vectors::<_, _, 4>(cpu, sbox::ByGfni), $cipher, $body),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx512Gfni(cpu) => dispatch!(@run vector::Vectors::<_, _, 8>(cpu, sbox::ByGfni), $cipher, $body),
            #[cfg(target_arch = "aarch64")]
            Engine::Neon(cpu) => dispatch!(@run vector::Vectors::<_, _, 4>(cpu, sbox::ByAes), $cipher, $body),
            #[cfg(target_arch = "aarch64")]
            Engine::NeonSm(cpu) => dispatch!(@run cpu, $cipher, $body),
        }
    };
    (@run $value:expr, $cipher:ident, $body:expr) => {{
        let $cipher = $value;
        $cipher.run(#[inline(always)] move || $body)
    }};
}

impl Engine {
    /// The fastest that the processor and the cap allow. It is the same for the life of the process.
    #[inline]
    pub(crate) fn best() -> Self {
        static BEST: OnceLock<Engine> = OnceLock::new();
        *BEST.get_or_init(|| {
            let fastest_first = [
                #[cfg(target_arch = "x86_64")]
                x86::Avx512Gfni::detect().map(Self::Avx512Gfni),
                #[cfg(target_arch = "x86_64")]
                x86::Avx2Gfni::detect().map(Self::Avx2Gfni),
                #[cfg(target_arch = "x86_64")]
                x86::Avx2Vaes::detect().map(Self::Avx2Vaes),
                #[cfg(target_arch = "x86_64")]
                x86::Avx2::detect().map(Self::Avx2),
                #[cfg(target_arch = "x86_64")]
                x86::Sse::detect().map(Self::Sse),
                #[cfg(target_arch = "aarch64")]
                NeonSm::detect().map(Self::NeonSm),
                #[cfg(target_arch = "aarch64")]
                Neon::detect().map(Self::Neon),
                None,
            ];
            fastest_first.into_iter().flatten().next().unwrap_or(Self::Portable)
        })
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Sse(_) => "sse-aes",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2-aes",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2Vaes(_) => "avx2-vaes",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2Gfni(_) => "avx2-gfni",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Gfni(_) => "avx512-gfni",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon-aes",
            #[cfg(target_arch = "aarch64")]
            Self::NeonSm(_) => "neon-sm",
        }
    }
}

/// The round keys for encryption. Reversed, they decrypt.
pub(super) fn expand(key: &Block, keys: &mut RoundKeys) {
    dispatch!(Engine::best(), |cipher| cipher.expand(key, keys))
}

/// The round keys, and GHASH's key.
pub(super) fn expand_for_gcm(key: &Block, keys: &mut RoundKeys, powers: &mut Powers) {
    dispatch!(Engine::best(), |cipher| ghash::powers(
        cipher.cpu(),
        &cipher.expand_and_encrypt_zero(key, keys),
        powers
    ))
}

/// See [`batch::blocks`].
pub(super) fn blocks(keys: &RoundKeys, blocks: &mut [Block], after: &[Block]) {
    if blocks.len() == 1 {
        // The serial kernel has the shorter latency.
        chain(keys, &[0; 16], blocks);
        return xor(blocks.as_flattened_mut(), after.as_flattened());
    }
    dispatch!(Engine::best(), |cipher| batch::blocks(cipher, keys, blocks, after))
}

/// See [`batch::counters`].
pub(super) fn counters(
    keys: &RoundKeys,
    counter: u128,
    data: &mut [u8],
    spare: Option<u32>,
) -> Block {
    dispatch!(Engine::best(), |cipher| batch::counters(cipher, keys, counter, data, spare))
}

/// See [`Cipher::chain`].
pub(super) fn chain(keys: &RoundKeys, iv: &Block, blocks: &mut [Block]) {
    dispatch!(Engine::best(), |cipher| cipher.chain(keys, iv, blocks))
}

/// See [`ghash::absorb`].
pub(super) fn ghash(powers: &Powers, sum: &mut Block, texts: &[&[u8]]) {
    dispatch!(Engine::best(), |cipher| ghash::absorb(cipher.cpu(), powers, sum, texts))
}

/// XORs `mask` into `data`, as far as both go.
#[inline(always)]
pub(super) fn xor(data: &mut [u8], mask: &[u8]) {
    let len = data.len().min(mask.len());
    let ((blocks, tail), (masks, mask_tail)) =
        (data[..len].as_chunks_mut::<16>(), mask[..len].as_chunks::<16>());
    for (block, mask) in blocks.iter_mut().zip(masks) {
        *block = std::array::from_fn(|i| block[i] ^ mask[i]);
    }
    for (byte, mask) in tail.iter_mut().zip(mask_tail) {
        *byte ^= mask;
    }
}

type Wide<K> = <<K as Cipher>::Cpu as Cpu>::Wide;

/// What a back end must provide. The modes are written over this.
trait Cipher: Copy {
    type Cpu: Cpu;

    /// The most groups that [`Self::rounds`] takes, up to 8.
    const GROUPS: usize;

    /// Whether vector `i` of a group holds word `i` of every block, as opposed to whole blocks.
    const SLICED: bool = true;

    fn cpu(self) -> Self::Cpu;

    /// As [`Cpu::run`].
    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        self.cpu().run(kernel)
    }

    /// Into the basis that the rounds work in.
    #[inline(always)]
    fn enter(words: Wide<Self>) -> Wide<Self> {
        words
    }

    #[inline(always)]
    fn leave(words: Wide<Self>) -> Wide<Self> {
        words
    }

    /// All 32 rounds. A sliced group is left without the last reversal of its words, which is free later.
    fn rounds(self, keys: &RoundKeys, groups: &mut [[Wide<Self>; 4]]);

    fn expand(self, key: &Block, keys: &mut RoundKeys);

    /// CBC encryption, on which every serial mode is built.
    fn chain(self, keys: &RoundKeys, iv: &Block, blocks: &mut [Block]);

    #[inline(always)]
    fn expand_and_encrypt_zero(self, key: &Block, keys: &mut RoundKeys) -> Block {
        let mut zero = [[0; 16]];
        self.expand(key, keys);
        self.chain(keys, &[0; 16], &mut zero);
        zero[0]
    }
}

/// The key schedule's constants (GB/T 32907, 7.3).
const FK: u128 = 0xa3b1bac6_56aa3350_677d9197_b27022dc;
const CK: [u32; 32] =
    tabulate!(32, |i| u32::from_be_bytes(tabulate!(4, |j| (7 * (4 * i + j)) as u8)));
