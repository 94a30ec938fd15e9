//! NEON's 128-bit vector.

use super::Neon;
use crate::backend::vector::{Aes, Clmul, Shuffle, Vector, Word, in_each_word};
use std::arch::aarch64::*;
use std::arch::asm;
use std::ops::{BitAnd, BitOr, BitXor};

/// Four words. Only a [`Neon`] token can make one.
#[derive(Clone, Copy)]
pub(crate) struct Quad(pub(super) uint32x4_t, Neon);

/// Runs NEON, AES and PMULL intrinsics that touch no memory.
macro_rules! proven {
    ($intrinsics:expr) => {
        // SAFETY: the vector or token in hand proves the features.
        unsafe { $intrinsics }
    };
}

impl Quad {
    #[inline(always)]
    pub(super) fn with(self, raw: uint32x4_t) -> Self {
        Self(raw, self.1)
    }

    #[inline(always)]
    fn bytes(self) -> uint8x16_t {
        proven!(vreinterpretq_u8_u32(self.0))
    }

    #[inline(always)]
    fn with_bytes(self, bytes: uint8x16_t) -> Self {
        self.with(proven!(vreinterpretq_u32_u8(bytes)))
    }

    #[inline(always)]
    fn halves(self) -> poly64x2_t {
        proven!(vreinterpretq_p64_u32(self.0))
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for Quad {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(proven!($intrinsic(self.0, other.0)))
            }
        }
    };
}
operator!(BitXor, bitxor, veorq_u32);
operator!(BitAnd, bitand, vandq_u32);
operator!(BitOr, bitor, vorrq_u32);

impl Word for Quad {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.with(proven!(vaddq_u32(self.0, other.0)))
    }

    #[inline(always)]
    fn rol(self, bits: u32) -> Self {
        match bits.cast_signed() {
            8 => self.permute(&const { in_each_word([3, 0, 1, 2]) }),
            16 => self
                .with(proven!(vreinterpretq_u32_u16(vrev32q_u16(vreinterpretq_u16_u32(self.0))))),
            24 => self.permute(&const { in_each_word([1, 2, 3, 0]) }),
            // The compiler makes this a shift and a shift-and-accumulate.
            bits => self.with(proven!(vorrq_u32(
                vshlq_u32(self.0, vdupq_n_s32(bits)),
                vshlq_u32(self.0, vdupq_n_s32(bits - 32))
            ))),
        }
    }

    #[inline(always)]
    fn choose(self, ones: Self, zeros: Self) -> Self {
        self.with(proven!(vbslq_u32(self.0, ones.0, zeros.0)))
    }

    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        (b ^ c).choose(self, c)
    }
}

impl Vector for Quad {
    type Cpu = Neon;

    #[inline(always)]
    fn cpu(self) -> Neon {
        self.1
    }

    #[inline(always)]
    fn splat(cpu: Neon, word: u32) -> Self {
        Self(proven!(vdupq_n_u32(word)), cpu)
    }

    #[inline(always)]
    fn load(cpu: Neon, bytes: &[u8]) -> Self {
        // SAFETY: the slice is cut to the vector's size.
        Self(unsafe { vreinterpretq_u32_u8(vld1q_u8(bytes[..16].as_ptr())) }, cpu)
    }

    #[inline(always)]
    fn load_words(cpu: Neon, words: &[u32]) -> Self {
        // SAFETY: as in `load`.
        Self(unsafe { vld1q_u32(words[..4].as_ptr()) }, cpu)
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        // SAFETY: as in `load`.
        unsafe { vst1q_u8(bytes[..16].as_mut_ptr(), self.bytes()) }
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32]) {
        // SAFETY: as in `load`.
        unsafe { vst1q_u32(words[..4].as_mut_ptr(), self.0) }
    }

    #[inline(always)]
    fn gather(cpu: Neon, parts: [&[u8; 16]; 4]) -> Self {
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
        self.with_bytes(proven!(vrev32q_u8(self.bytes())))
    }

    #[inline(always)]
    fn slide(self, next: Self, skip: usize) -> Self {
        self.with(match skip {
            1 => proven!(vextq_u32::<1>(self.0, next.0)),
            2 => proven!(vextq_u32::<2>(self.0, next.0)),
            _ => proven!(vextq_u32::<3>(self.0, next.0)),
        })
    }

    #[inline(always)]
    fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        proven!({
            let (ac, bd) = (vzipq_u32(a.0, c.0), vzipq_u32(b.0, d.0));
            let (low, high) = (vzipq_u32(ac.0, bd.0), vzipq_u32(ac.1, bd.1));
            [a.with(low.0), a.with(low.1), a.with(high.0), a.with(high.1)]
        })
    }

    #[inline(always)]
    fn opaque(mut self) -> Self {
        // SAFETY: there is no instruction.
        unsafe {
            asm!("/* {:v} */", inout(vreg) self.0, options(pure, nomem, nostack, preserves_flags))
        };
        self
    }
}

impl Shuffle for Quad {
    #[inline(always)]
    fn look_up(self, table: Self) -> Self {
        self.with_bytes(proven!(vqtbl1q_u8(table.bytes(), self.bytes())))
    }
}

impl Aes for Quad {
    #[inline(always)]
    fn aes_last(self) -> Self {
        self.with_bytes(proven!(vaeseq_u8(self.bytes(), vdupq_n_u8(0))))
    }

    #[inline(always)]
    fn aes_full(self) -> Self {
        self.with_bytes(proven!(vaesmcq_u8(self.aes_last().bytes())))
    }

    #[inline(always)]
    fn nibbles(self) -> [Self; 2] {
        [
            self & Self::splat(self.1, 0x0f0f0f0f),
            self.with_bytes(proven!(vshrq_n_u8::<4>(self.bytes()))),
        ]
    }
}

impl Clmul for Quad {
    #[inline(always)]
    fn clmul_low(self, other: Self) -> Self {
        self.with(proven!(vreinterpretq_u32_p128(vmull_p64(
            vgetq_lane_p64::<0>(self.halves()),
            vgetq_lane_p64::<0>(other.halves())
        ))))
    }

    #[inline(always)]
    fn clmul_high(self, other: Self) -> Self {
        self.with(proven!(vreinterpretq_u32_p128(vmull_high_p64(self.halves(), other.halves()))))
    }

    #[inline(always)]
    fn clmul_cross(self, other: Self) -> [Self; 2] {
        let swapped = other.slide(other, 2);
        [self.clmul_low(swapped), self.clmul_high(swapped)]
    }

    #[inline(always)]
    fn reverse(self) -> Self {
        self.permute(&[15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])
    }
}
