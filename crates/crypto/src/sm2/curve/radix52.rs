//! The field in eight lanes of five 52-bit limbs, for multipliers such as AVX-512 IFMA.
//!
//! An element x is held as a value congruent to x·2²⁶⁰. Every operation takes and returns values
//! below 2²⁵⁷ with limbs below 2⁵², so no formula has to track bounds. Within an operation, limbs are signed.

use super::field::{Fe, P};
use super::lanes::{Arithmetic, Lanes, array};
use super::limbs;
use super::point::Affine;
use super::recode::Digit;
use std::array::from_fn;

/// Operations on eight 64-bit lanes. Sums wrap.
pub(crate) trait Vectors: Copy {
    type Vector: Copy;

    fn load(self, lanes: [u64; 8]) -> Self::Vector;
    fn store(self, a: Self::Vector) -> [u64; 8];
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left(self, a: Self::Vector, bits: u64) -> Self::Vector;
    /// Copies the sign bit.
    fn shift_right(self, a: Self::Vector, bits: u64) -> Self::Vector;
    /// Adds the low 52 bits of the product of the low 52 bits of `a` and `b`.
    fn add_low(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds the high 52 bits of that product.
    fn add_high(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// All ones in the lanes that are equal, in a way that the optimiser cannot see through.
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The bits of `a` where `mask` is set, and of `b` elsewhere.
    fn select(self, mask: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn splat(self, value: u64) -> Self::Vector {
        self.load([value; 8])
    }
}

#[derive(Clone, Copy)]
pub(super) struct Radix52<V>(pub(super) V);

type Element<V> = [<V as Vectors>::Vector; 5];

impl<V: Vectors> Arithmetic for Radix52<V> {
    type Element = Element<V>;
    type Product = [V::Vector; 10];

    #[inline(always)]
    fn product(self, a: &Element<V>, b: &Element<V>) -> Self::Product {
        let mut product = [self.0.splat(0); 10];
        for (i, &a) in a.iter().enumerate() {
            for (j, &b) in b.iter().enumerate() {
                self.add_product(&mut product, i + j, a, b);
            }
        }
        product
    }

    #[inline(always)]
    fn self_product(self, a: &Element<V>) -> Self::Product {
        let mut product = [self.0.splat(0); 10];
        for i in 0..5 {
            for j in 0..5 {
                if i < j {
                    self.add_product(&mut product, i + j, a[i], a[j]);
                }
            }
        }
        for limb in &mut product {
            *limb = self.0.add(*limb, *limb);
        }
        for (i, &a) in a.iter().enumerate() {
            self.add_product(&mut product, 2 * i, a, a);
        }
        product
    }

    #[inline(always)]
    fn reduce(self, a: &Self::Product) -> Element<V> {
        self.carry(self.montgomery(*a))
    }

    /// Adds 2p, for the same reason as [`Self::sub`].
    #[inline(always)]
    fn reduce_difference(self, a: &Self::Product, b: &Self::Product) -> Element<V> {
        let v = self.0;
        let t = self.montgomery(array![a[0]; i => v.sub(a[i], b[i])]);
        self.fold(array![a[0]; i => v.add(t[i], v.splat(2 * P52[i]))])
    }

    #[inline(always)]
    fn add(self, a: &Element<V>, b: &Element<V>) -> Element<V> {
        self.fold(array![a[0]; i => self.0.add(a[i], b[i])])
    }

    /// Adds 4p, which keeps the top limb above 2⁴⁸, so that the fold outweighs the negative limbs.
    #[inline(always)]
    fn sub(self, a: &Element<V>, b: &Element<V>) -> Element<V> {
        let v = self.0;
        self.fold(array![a[0]; i => v.sub(v.add(a[i], v.splat(4 * P52[i])), b[i])])
    }

    #[inline(always)]
    fn half(self, a: &Element<V>) -> Element<V> {
        let (v, one) = (self.0, self.0.splat(1));
        let odd = v.and(a[0], one);
        let even: Element<V> = array![odd; i => v.add_low(a[i], odd, v.splat(P52[i]))];
        let mut half: Element<V> = array![odd; i => v.shift_right(even[i], 1)];
        for i in 0..4 {
            half[i] = v.add_low(half[i], even[i + 1], v.splat(1 << 51));
        }
        self.carry(half)
    }
}

impl<V: Vectors> Lanes<8> for Radix52<V> {
    #[inline(always)]
    fn pack(self, elements: &[Fe; 8]) -> Element<V> {
        self.split(array![self.0.splat(0); i => self.0.load(from_fn(|lane| elements[lane].0[i]))])
    }

    #[inline(always)]
    fn unpack(self, element: &Element<V>) -> [Fe; 8] {
        // The product is x·2²⁵⁶, and below p + 2²²², so it fits four words.
        let r = array![element[0]; i => self.0.splat([1, LOW, 0, 0, 1 << 16][i])];
        let product = self.mul(element, &r);
        let t: [[u64; 8]; 5] = array![[0; 8]; i => self.0.store(product[i])];
        from_fn(|lane| {
            let words = from_fn(|i| t[i][lane] >> (12 * i) | t[i + 1][lane] << (52 - 12 * i));
            Fe(limbs::reduce_once(&words, false, &P))
        })
    }

    #[inline(always)]
    fn select(self, row: &[Affine<Element<V>>], digits: &[Digit; 8]) -> Affine<Element<V>> {
        let v = self.0;
        let (wanted, mut found) = (v.load(digits.map(|digit| digit.index.into())), row[0]);
        for (entry, index) in row.iter().zip(0..).skip(1) {
            let mask = v.equal(wanted, v.splat(index));
            found.x = array![mask; i => v.select(mask, entry.x[i], found.x[i])];
            found.y = array![mask; i => v.select(mask, entry.y[i], found.y[i])];
        }
        self.apply_signs(found, digits)
    }

    #[inline(always)]
    fn select_shared(self, row: &[Affine], digits: &[Digit; 8]) -> Affine<Element<V>> {
        let v = self.0;
        let wanted = v.load(digits.map(|digit| digit.index.into()));
        let [mut x, mut y] = [[v.splat(0); 4]; 2];
        for (entry, index) in row.iter().zip(0..) {
            let mask = v.equal(wanted, v.splat(index));
            x = array![mask; i => v.select(mask, v.splat(entry.x.0[i]), x[i])];
            y = array![mask; i => v.select(mask, v.splat(entry.y.0[i]), y[i])];
        }
        self.apply_signs(Affine { x: self.split(x), y: self.split(y) }, digits)
    }
}

impl<V: Vectors> Radix52<V> {
    #[inline(always)]
    fn add_product(self, sum: &mut [V::Vector; 10], at: usize, a: V::Vector, b: V::Vector) {
        sum[at] = self.0.add_low(sum[at], a, b);
        sum[at + 1] = self.0.add_high(sum[at + 1], a, b);
    }

    /// Divides a value within ±2⁵¹⁴ by 2²⁶⁰, giving one from -2²⁵⁴ to 2²⁵⁴ + p with its carries pending.
    ///
    /// As p = -1 mod 2⁵², each step adds q·p for q the low bits of the lowest limb. That clears those
    /// bits and adds q·(p + 1) = q·HIGH·2²⁰⁸ - q·LOW·2⁵²: four multiplications rather than ten.
    #[inline(always)]
    fn montgomery(self, mut t: [V::Vector; 10]) -> Element<V> {
        let v = self.0;
        let mut owed = v.splat(0);
        for i in 0..5 {
            let q = t[i];
            t[i + 1] =
                v.sub(v.add(t[i + 1], v.shift_right(q, 52)), v.add_low(owed, q, v.splat(LOW)));
            owed = v.add_high(v.splat(0), q, v.splat(LOW));
            self.add_product(&mut t, i + 4, q, v.splat(HIGH));
        }
        [t[5], v.sub(t[6], owed), t[7], t[8], t[9]]
    }

    /// Replaces each 2²⁵⁶ in the top limb, of which there are under 16, by 2²⁵⁶ - p.
    #[inline(always)]
    fn fold(self, mut t: Element<V>) -> Element<V> {
        let v = self.0;
        let top = v.shift_right(t[4], 48);
        t[0] = v.add(t[0], top);
        t[1] = v.add_low(t[1], top, v.splat(LOW));
        t[4] = v.add(v.and(t[4], v.splat((1 << 48) - 1)), v.shift_left(top, 16));
        self.carry(t)
    }

    /// Brings the limbs of a value that is not negative into range.
    #[inline(always)]
    fn carry(self, mut t: Element<V>) -> Element<V> {
        let v = self.0;
        for i in 0..4 {
            t[i + 1] = v.add(t[i + 1], v.shift_right(t[i], 52));
            t[i] = v.and(t[i], v.splat(LIMB));
        }
        t
    }

    /// From the words of an [`Fe`]. Moving them up four bits turns x·2²⁵⁶ into x·2²⁶⁰.
    #[inline(always)]
    fn split(self, words: [V::Vector; 4]) -> Element<V> {
        let v = self.0;
        let mut t = [v.splat(0); 5];
        for (i, word) in words.into_iter().enumerate() {
            let shift = 4 + 12 * i as u64;
            t[i] = v.add(t[i], v.and(v.shift_left(word, shift), v.splat(LIMB)));
            t[i + 1] = v.and(v.shift_right(word, 52 - shift), v.splat((1 << (12 + shift)) - 1));
        }
        self.fold(t)
    }

    #[inline(always)]
    fn apply_signs(self, point: Affine<Element<V>>, digits: &[Digit; 8]) -> Affine<Element<V>> {
        let v = self.0;
        let negative = v.equal(v.load(digits.map(|digit| digit.negative.into())), v.splat(1));
        let negated = self.sub(&[v.splat(0); 5], &point.y);
        Affine { x: point.x, y: array![negative; i => v.select(negative, negated[i], point.y[i])] }
    }
}

const LIMB: u64 = (1 << 52) - 1;
const LOW: u64 = (1 << 44) - (1 << 12);
const HIGH: u64 = (1 << 48) - (1 << 16);
const P52: [u64; 5] = [LIMB, LIMB - LOW, LIMB, LIMB, HIGH - 1];
