//! GHASH, sixteen blocks to a reduction.
//!
//! It is computed as POLYVAL (RFC 8452, appendix A) of the byte-reversed blocks, which needs no
//! reversal of bits. A product there is `a * b / x^128`, and two short multiplications reduce it.

use super::Block;
use crate::backend::vector::{Clmul, Cpu, Vector};

const POWERS: usize = 16;

/// The powers of the hash key, from the sixteenth down to the first.
pub(in crate::sm4) type Powers = [Block; POWERS];

#[inline(always)]
pub(super) fn powers<C: Cpu<Narrow: Clmul, Wide: Clmul>>(cpu: C, h: &Block, powers: &mut Powers) {
    let h = u128::from_be_bytes(*h);
    powers[POWERS - 1] = (h << 1 ^ (h >> 127).wrapping_neg() & (0xc2 << 120 | 1)).to_le_bytes();
    double::<C::Narrow>(cpu, powers, 1);
    double::<C::Narrow>(cpu, powers, 2);
    double::<C::Wide>(cpu, powers, 4);
    double::<C::Wide>(cpu, powers, 8);
}

/// Doubles the number of known powers, by multiplying each by the highest.
#[inline(always)]
fn double<V: Clmul>(cpu: V::Cpu, powers: &mut Powers, known: usize) {
    let highest = V::repeat(cpu, &powers[POWERS - known]);
    for from in (POWERS - known..POWERS).step_by(V::PARTS) {
        // By parts: a load that spans several recent stores would wait for them all to retire.
        let mut parts = [&powers[from]; 4];
        for part in 1..V::PARTS {
            parts[part] = &powers[from + part];
        }
        Product::of(V::gather(cpu, parts), highest)
            .reduce()
            .store(powers[from - known..].as_flattened_mut());
    }
}

/// Continues `sum` over each of `texts`, padded with zeros to whole blocks.
#[inline(always)]
pub(super) fn absorb<C: Cpu<Narrow: Clmul, Wide: Clmul>>(
    cpu: C,
    powers: &Powers,
    sum: &mut Block,
    texts: &[&[u8]],
) {
    let mut hash = C::Narrow::load(cpu, sum).reverse();
    for text in texts {
        let (blocks, tail) = text.as_chunks();
        let (runs, rest) = blocks.as_chunks::<POWERS>();
        for run in runs {
            hash = step::<C::Wide>(hash, powers, run);
        }
        let (vectors, rest) = rest.split_at(rest.len() - rest.len() % C::Wide::PARTS);
        if !vectors.is_empty() {
            hash = step::<C::Wide>(hash, powers, vectors);
        }
        if !rest.is_empty() {
            hash = step::<C::Narrow>(hash, powers, rest);
        }
        if !tail.is_empty() {
            let mut padded = [0; 16];
            padded[..tail.len()].copy_from_slice(tail);
            hash = step::<C::Narrow>(hash, powers, &[padded]);
        }
    }
    hash.reverse().store(sum);
}

type Narrow<V> = <<V as Vector>::Cpu as Cpu>::Narrow;

/// Absorbs whole vectors of blocks: at least one, and at most `POWERS` blocks.
#[inline(always)]
fn step<V: Clmul>(hash: Narrow<V>, powers: &Powers, blocks: &[Block]) -> Narrow<V> {
    let cpu = hash.cpu();
    let (text, powers) = (blocks.as_flattened(), powers[POWERS - blocks.len()..].as_flattened());
    // The first vector waits for the last step's result, so it is added last.
    let mut product = Product([V::splat(cpu, 0); 3]);
    for (text, power) in text.chunks_exact(V::BYTES).zip(powers.chunks_exact(V::BYTES)).skip(1) {
        product.add(V::load(cpu, text).reverse(), V::load(cpu, power));
    }
    let first = V::load(cpu, text).reverse()
        ^ V::gather(cpu, [&hash.part(0), &[0; 16], &[0; 16], &[0; 16]]);
    product.add(first, V::load(cpu, powers));
    let parts = product.reduce();
    let mut sum = Narrow::<V>::load(cpu, &parts.part(0));
    for part in 1..V::PARTS {
        sum = sum ^ Vector::load(cpu, &parts.part(part));
    }
    sum
}

/// A sum of unreduced products: its terms at x^0, x^64 and x^128.
struct Product<V>([V; 3]);

impl<V: Clmul> Product<V> {
    #[inline(always)]
    fn of(a: V, b: V) -> Self {
        let [one, other] = a.clmul_cross(b);
        Self([a.clmul_low(b), one ^ other, a.clmul_high(b)])
    }

    #[inline(always)]
    fn add(&mut self, a: V, b: V) {
        let ([low, middle, high], [one, other]) = (self.0, a.clmul_cross(b));
        self.0 = [
            (low ^ a.clmul_low(b)).opaque(),
            middle.xor3(one, other).opaque(),
            (high ^ a.clmul_high(b)).opaque(),
        ];
    }

    /// Divides by x^64 twice, each time adding the multiple of the modulus that clears the low half.
    #[inline(always)]
    fn reduce(self) -> V {
        let [low, middle, high] = self.0;
        let modulus = V::repeat(low.cpu(), &const { (0xc2u128 << 56).to_le_bytes() });
        let middle = middle.xor3(low.slide(low, 2), low.clmul_low(modulus));
        high.xor3(middle.slide(middle, 2), middle.clmul_low(modulus))
    }
}
