//! Four lanes in plain Rust, for any processor.

use super::vector::{Clmul, Cpu, Vector, Word};
use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitXor};

/// The token that needs no feature.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

impl Cpu for Portable {
    type Narrow = Words;
    type Wide = Words;

    #[inline(never)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Words(pub(crate) [u32; 4]);

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl $name for Words {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
    };
}
operator!(BitXor, bitxor);
operator!(BitAnd, bitand);
operator!(BitOr, bitor);

impl Word for Words {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i].wrapping_add(other.0[i])))
    }

    #[inline(always)]
    fn rol(self, bits: u32) -> Self {
        Self(from_fn(|i| self.0[i].rotate_left(bits)))
    }
}

impl Vector for Words {
    type Cpu = Portable;

    #[inline(always)]
    fn cpu(self) -> Portable {
        Portable
    }

    #[inline(always)]
    fn splat(_: Portable, word: u32) -> Self {
        Self([word; 4])
    }

    #[inline(always)]
    fn load(_: Portable, bytes: &[u8]) -> Self {
        let words = bytes[..16].as_chunks().0;
        Self(from_fn(|i| u32::from_le_bytes(words[i])))
    }

    #[inline(always)]
    fn load_words(_: Portable, words: &[u32]) -> Self {
        Self(from_fn(|i| words[i]))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        for (bytes, word) in bytes[..16].as_chunks_mut().0.iter_mut().zip(self.0) {
            *bytes = word.to_le_bytes();
        }
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32]) {
        words[..4].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn gather(cpu: Portable, parts: [&[u8; 16]; 4]) -> Self {
        Self::load(cpu, parts[0])
    }

    #[inline(always)]
    fn part(self, _: usize) -> [u8; 16] {
        let mut bytes = [0; 16];
        self.store(&mut bytes);
        bytes
    }

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(from_fn(|i| self.0[i].swap_bytes()))
    }

    #[inline(always)]
    fn slide(self, next: Self, skip: usize) -> Self {
        Self(from_fn(|i| [self.0, next.0].as_flattened()[skip + i]))
    }

    #[inline(always)]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        from_fn(|i| Self(from_fn(|j| rows[j].0[i])))
    }

    #[inline(always)]
    fn opaque(self) -> Self {
        self
    }
}

impl Words {
    #[inline(always)]
    fn half(self, index: usize) -> u64 {
        u64::from(self.0[2 * index]) | u64::from(self.0[2 * index + 1]) << 32
    }
}

impl Clmul for Words {
    #[inline(always)]
    fn clmul_low(self, other: Self) -> Self {
        clmul(self.half(0), other.half(0))
    }

    #[inline(always)]
    fn clmul_high(self, other: Self) -> Self {
        clmul(self.half(1), other.half(1))
    }

    #[inline(always)]
    fn clmul_cross(self, other: Self) -> [Self; 2] {
        [clmul(self.half(0), other.half(1)), clmul(self.half(1), other.half(0))]
    }

    #[inline(always)]
    fn reverse(self) -> Self {
        Self(from_fn(|i| self.0[3 - i].swap_bytes()))
    }
}

/// A carry-less product from integer products of every fifth bit. At most 13 terms meet in a
/// column, so their carries end within the four unused bits above it.
#[inline(never)]
fn clmul(a: u64, b: u64) -> Words {
    const FIFTHS: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let fifth = |x: u64, offset: usize| u128::from(x & (FIFTHS as u64) << offset);
    let mut product = 0;
    for column in 0..5 {
        let mut sum = 0;
        for i in 0..5 {
            sum ^= fifth(a, i).wrapping_mul(fifth(b, (5 + column - i) % 5));
        }
        product |= sum & FIFTHS << column;
    }
    Words(from_fn(|i| (product >> (32 * i)) as u32))
}
