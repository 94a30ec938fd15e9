//! The lane types that SM3, SM4 and GHASH are written over.
//!
//! A vector holds the token of its processor, so having one proves that its instructions exist and
//! every operation is safe. Whatever touches a vector must be `#[inline(always)]` and be reached
//! through [`Cpu::run`]: left out of line it is still correct, but each instruction becomes a call.

use super::schedule::Feed;
use std::ops::{BitAnd, BitOr, BitXor};

/// A token, and the vectors that it makes available.
pub(crate) trait Cpu: Copy {
    /// 128 bits.
    type Narrow: Vector<Cpu = Self>;
    /// The widest vector.
    type Wide: Vector<Cpu = Self>;

    /// Calls `kernel`, an `#[inline(always)]` closure, in a function built with this token's features.
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R;

    /// Round `J` of one SM3 stream, if this processor has its own. All 64 must be run in order.
    /// It gives `feed` the step in the round's middle. `spare` is scratch that passes from round to
    /// round: with each result tied to a register that has just died, the compiler spills none.
    #[inline(always)]
    fn sm3_round<const J: usize, F: Feed>(
        self,
        _: [u32; 8],
        _spare: &mut [u32; 3],
        _feed: &mut F,
    ) -> Option<[u32; 8]> {
        None
    }
}

/// One 32-bit word in each lane. A `u32` is the case of one lane.
pub(crate) trait Word:
    Copy + BitXor<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    const LANES: usize = size_of::<Self>() / 4;

    /// Wrapping addition.
    fn add(self, other: Self) -> Self;

    /// Rotation to the left by a constant from 1 to 31.
    fn rol(self, bits: u32) -> Self;

    #[inline(always)]
    fn xor3(self, b: Self, c: Self) -> Self {
        self ^ b ^ c
    }

    /// Each bit from `ones` where `self` has a one, else from `zeros`.
    #[inline(always)]
    fn choose(self, ones: Self, zeros: Self) -> Self {
        (ones ^ zeros) & self ^ zeros
    }

    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        self & (b | c) | b & c
    }
}

/// One, two or four *parts* of 128 bits, each of four little-endian words.
///
/// Loads and stores use the start of their slice, and panic if it is too short.
pub(crate) trait Vector: Word {
    type Cpu: Cpu;
    const BYTES: usize = size_of::<Self>();
    const PARTS: usize = size_of::<Self>() / 16;

    fn cpu(self) -> Self::Cpu;
    fn splat(cpu: Self::Cpu, word: u32) -> Self;
    fn load(cpu: Self::Cpu, bytes: &[u8]) -> Self;
    fn load_words(cpu: Self::Cpu, words: &[u32]) -> Self;
    fn store(self, bytes: &mut [u8]);
    fn store_words(self, words: &mut [u32]);

    /// Part `i` is `parts[i]`; those beyond `PARTS` are ignored.
    fn gather(cpu: Self::Cpu, parts: [&[u8; 16]; 4]) -> Self;
    fn part(self, index: usize) -> [u8; 16];

    /// Reverses the bytes of each word.
    fn swap_bytes(self) -> Self;

    /// In each part, words `skip..skip + 4` of `self` followed by `next`. `skip` is a constant from 1 to 3.
    fn slide(self, next: Self, skip: usize) -> Self;

    /// Transposes the 4 by 4 matrix of words in each part.
    fn transpose(rows: [Self; 4]) -> [Self; 4];

    /// The same value, hidden from the optimiser. It would otherwise regroup a sum that was ordered
    /// for latency, or replace one shuffle by two.
    fn opaque(self) -> Self;

    /// Has the value computed by this point, and later loads made after it. The compiler would
    /// otherwise regroup work that was dealt out in a measured order, and spill what it loaded.
    #[inline(always)]
    fn anchor(self) {}

    /// The same 16 bytes in every part.
    #[inline(always)]
    fn repeat(cpu: Self::Cpu, part: &[u8; 16]) -> Self {
        Self::gather(cpu, [part; 4])
    }
}

/// Byte shuffles within each part.
pub(crate) trait Shuffle: Vector {
    /// Replaces each byte, which must be below 16, by that entry of `table`. Both stay in registers.
    fn look_up(self, table: Self) -> Self;

    /// Byte `i` becomes byte `order[i]`.
    #[inline(always)]
    fn permute(self, order: &[u8; 16]) -> Self {
        Self::repeat(self.cpu(), order).opaque().look_up(self)
    }
}

/// AES rounds on each part, with a zero round key.
pub(crate) trait Aes: Shuffle {
    /// ShiftRows and SubBytes.
    fn aes_last(self) -> Self;
    /// ShiftRows, SubBytes and MixColumns.
    fn aes_full(self) -> Self;
    /// The low and the high four bits of each byte.
    fn nibbles(self) -> [Self; 2];
}

/// Affine maps of each byte. The matrix has the layout of `gf2p8affineqb`.
#[cfg(target_arch = "x86_64")]
pub(crate) trait Gfni: Shuffle {
    fn linear(self, matrix: u64) -> Self;
    /// Inverts in AES's field first.
    fn affine_of_inverse<const CONSTANT: i32>(self, matrix: u64) -> Self;
}

/// Carry-less multiplication in each part, as two 64-bit halves.
pub(crate) trait Clmul: Vector {
    /// The product of the low halves.
    fn clmul_low(self, other: Self) -> Self;
    /// The product of the high halves.
    fn clmul_high(self, other: Self) -> Self;
    /// The two products of a low half and a high half.
    fn clmul_cross(self, other: Self) -> [Self; 2];
    /// Reverses the bytes of each part.
    fn reverse(self) -> Self;
}

/// For [`Shuffle::permute`]: byte `i` of each word comes from its byte `order[i]`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) const fn in_each_word(order: [u8; 4]) -> [u8; 16] {
    let mut all = [0; 16];
    let mut i = 0;
    while i < 16 {
        all[i] = (i as u8 & 12) + order[i % 4];
        i += 1;
    }
    all
}

/// As [`Vector::opaque`], and it keeps neighbouring words from being packed into a vector.
#[inline(always)]
#[allow(unused_mut, asm_sub_register, reason = "the operand appears at most in a comment")]
pub(crate) fn opaque(mut word: u32) -> u32 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags));
    }
    word
}

impl Word for u32 {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn rol(self, bits: u32) -> Self {
        self.rotate_left(bits)
    }
}
