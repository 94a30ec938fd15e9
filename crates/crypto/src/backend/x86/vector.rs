//! The three widths of x86 vector.

use super::X86;
use crate::backend::vector::{Shuffle, Vector, Word, in_each_word};
use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{BitAnd, BitOr, BitXor};

/// Runs intrinsics that touch no memory and whose features the vector in hand proves: those of its
/// width, and those of an [`X86`] constant that was just tested.
macro_rules! proven {
    ($intrinsics:expr) => {
        // SAFETY: `new` lets a vector exist only with a token that proves its width.
        unsafe { $intrinsics }
    };
}
pub(super) use proven;

macro_rules! operator {
    ($vector:ident, $name:ident, $method:ident, $intrinsic:ident) => {
        impl<C: X86> $name for $vector<C> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(proven!($intrinsic(self.0, other.0)))
            }
        }
    };
}

macro_rules! vector {
    ($name:ident($raw:ty) in $class:ident, $feature:literal if $proof:expr;
     $xor:ident $and:ident $or:ident $ternary:ident $add:ident $sll:ident $srl:ident $rolv:ident $splat:ident
     $shuffle:ident $align:ident $low32:ident $high32:ident $low64:ident $high64:ident;
     |$part:ident| $join:expr) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name<C>(pub(super) $raw, C);

        impl<C: X86> $name<C> {
            #[inline(always)]
            fn new(cpu: C, raw: $raw) -> Self {
                const { assert!($proof && size_of::<C>() == 0) };
                Self(raw, cpu)
            }

            #[inline(always)]
            pub(super) fn with(self, raw: $raw) -> Self {
                Self(raw, self.1)
            }
        }

        operator!($name, BitXor, bitxor, $xor);
        operator!($name, BitAnd, bitand, $and);
        operator!($name, BitOr, bitor, $or);

        impl<C: X86> Word for $name<C> {
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                self.with(proven!($add(self.0, other.0)))
            }

            #[inline(always)]
            fn rol(self, bits: u32) -> Self {
                let bits = bits.cast_signed();
                match bits {
                    _ if C::AVX512 => self.with(proven!($rolv(self.0, $splat(bits)))),
                    8 => self.permute(&const { in_each_word([3, 0, 1, 2]) }),
                    16 => self.permute(&const { in_each_word([2, 3, 0, 1]) }),
                    24 => self.permute(&const { in_each_word([1, 2, 3, 0]) }),
                    _ => self.with(proven!($or(
                        $sll(self.0, _mm_cvtsi32_si128(bits)),
                        $srl(self.0, _mm_cvtsi32_si128(32 - bits))
                    ))),
                }
            }

            #[inline(always)]
            fn xor3(self, b: Self, c: Self) -> Self {
                if C::AVX512 { self.with(proven!($ternary::<0x96>(self.0, b.0, c.0))) } else { self ^ b ^ c }
            }

            #[inline(always)]
            fn choose(self, b: Self, c: Self) -> Self {
                if C::AVX512 { self.with(proven!($ternary::<0xca>(self.0, b.0, c.0))) } else { (b ^ c) & self ^ c }
            }

            #[inline(always)]
            fn majority(self, b: Self, c: Self) -> Self {
                if C::AVX512 {
                    self.with(proven!($ternary::<0xe8>(self.0, b.0, c.0)))
                } else {
                    self & (b | c) | b & c
                }
            }
        }

        impl<C: X86> Vector for $name<C> {
            type Cpu = C;

            #[inline(always)]
            fn cpu(self) -> C {
                self.1
            }

            #[inline(always)]
            fn splat(cpu: C, word: u32) -> Self {
                Self::new(cpu, proven!($splat(word.cast_signed())))
            }

            #[inline(always)]
            fn load(cpu: C, bytes: &[u8]) -> Self {
                // SAFETY: the slice is cut to the vector's size, and any bits are a vector.
                Self::new(cpu, unsafe { bytes[..Self::BYTES].as_ptr().cast::<Unaligned<$raw>>().read().0 })
            }

            #[inline(always)]
            fn load_words(cpu: C, words: &[u32]) -> Self {
                // SAFETY: as in `load`.
                Self::new(cpu, unsafe { words[..Self::LANES].as_ptr().cast::<Unaligned<$raw>>().read().0 })
            }

            #[inline(always)]
            fn store(self, bytes: &mut [u8]) {
                // SAFETY: the slice is cut to the vector's size.
                unsafe { bytes[..Self::BYTES].as_mut_ptr().cast::<Unaligned<$raw>>().write(Unaligned(self.0)) }
            }

            #[inline(always)]
            fn store_words(self, words: &mut [u32]) {
                // SAFETY: as in `store`.
                unsafe { words[..Self::LANES].as_mut_ptr().cast::<Unaligned<$raw>>().write(Unaligned(self.0)) }
            }

            #[inline(always)]
            #[allow(unused_unsafe, reason = "one part needs no joining")]
            fn gather(cpu: C, parts: [&[u8; 16]; 4]) -> Self {
                let $part = |index: usize| Xmm::load(cpu, parts[index]).0;
                Self::new(cpu, proven!($join))
            }

            #[inline(always)]
            fn part(self, index: usize) -> [u8; 16] {
                // SAFETY: both types are plain bytes, and of one size.
                let parts = unsafe { transmute::<$raw, [__m128i; size_of::<$raw>() / 16]>(self.0) };
                let mut bytes = [0; 16];
                Xmm::new(self.1, parts[index]).store(&mut bytes);
                bytes
            }

            #[inline(always)]
            fn swap_bytes(self) -> Self {
                self.permute(&const { in_each_word([3, 2, 1, 0]) })
            }

            #[inline(always)]
            fn slide(self, next: Self, skip: usize) -> Self {
                self.with(match skip {
                    1 => proven!($align::<4>(next.0, self.0)),
                    2 => proven!($align::<8>(next.0, self.0)),
                    _ => proven!($align::<12>(next.0, self.0)),
                })
            }

            #[inline(always)]
            fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
                proven!({
                    let (ab, cd) = ([$low32(a.0, b.0), $high32(a.0, b.0)], [$low32(c.0, d.0), $high32(c.0, d.0)]);
                    [
                        a.with($low64(ab[0], cd[0])),
                        a.with($high64(ab[0], cd[0])),
                        a.with($low64(ab[1], cd[1])),
                        a.with($high64(ab[1], cd[1])),
                    ]
                })
            }

            #[inline(always)]
            fn opaque(self) -> Self {
                #[inline]
                #[target_feature(enable = $feature)]
                fn hide(mut raw: $raw) -> $raw {
                    // SAFETY: there is no instruction.
                    unsafe { asm!("/* {} */", inout($class) raw, options(pure, nomem, nostack, preserves_flags)) };
                    raw
                }
                self.with(proven!(hide(self.0)))
            }

            #[inline(always)]
            fn anchor(self) {
                #[inline]
                #[target_feature(enable = $feature)]
                fn hold(raw: $raw) {
                    // SAFETY: there is no instruction.
                    unsafe { asm!("/* {} */", in($class) raw, options(nostack, preserves_flags)) };
                }
                proven!(hold(self.0))
            }
        }

        impl<C: X86> Shuffle for $name<C> {
            #[inline(always)]
            fn look_up(self, table: Self) -> Self {
                self.with(proven!($shuffle(table.0, self.0)))
            }
        }
    };
}

#[repr(C, packed)]
struct Unaligned<T>(T);

vector! {
    Xmm(__m128i) in xmm_reg, "sse2" if true;
    _mm_xor_si128 _mm_and_si128 _mm_or_si128 _mm_ternarylogic_epi32 _mm_add_epi32 _mm_sll_epi32 _mm_srl_epi32
    _mm_rolv_epi32 _mm_set1_epi32 _mm_shuffle_epi8 _mm_alignr_epi8
    _mm_unpacklo_epi32 _mm_unpackhi_epi32 _mm_unpacklo_epi64 _mm_unpackhi_epi64;
    |part| part(0)
}

vector! {
    Ymm(__m256i) in ymm_reg, "avx" if C::AVX2;
    _mm256_xor_si256 _mm256_and_si256 _mm256_or_si256 _mm256_ternarylogic_epi32 _mm256_add_epi32 _mm256_sll_epi32
    _mm256_srl_epi32 _mm256_rolv_epi32 _mm256_set1_epi32 _mm256_shuffle_epi8 _mm256_alignr_epi8
    _mm256_unpacklo_epi32 _mm256_unpackhi_epi32 _mm256_unpacklo_epi64 _mm256_unpackhi_epi64;
    |part| _mm256_set_m128i(part(1), part(0))
}

vector! {
    Zmm(__m512i) in zmm_reg, "avx512f" if C::AVX512;
    _mm512_xor_si512 _mm512_and_si512 _mm512_or_si512 _mm512_ternarylogic_epi32 _mm512_add_epi32 _mm512_sll_epi32
    _mm512_srl_epi32 _mm512_rolv_epi32 _mm512_set1_epi32 _mm512_shuffle_epi8 _mm512_alignr_epi8
    _mm512_unpacklo_epi32 _mm512_unpackhi_epi32 _mm512_unpacklo_epi64 _mm512_unpackhi_epi64;
    |part| _mm512_inserti64x4::<1>(
        _mm512_castsi256_si512(_mm256_set_m128i(part(1), part(0))),
        _mm256_set_m128i(part(3), part(2))
    )
}
