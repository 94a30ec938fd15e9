//! The field in four lanes of nine 29-bit limbs, for AVX2's 32-bit multipliers.
//!
//! An element x is held as a value congruent to x·2²⁶¹. Every operation takes and returns limbs
//! below 2²⁹ + 64, the last below 2²⁵, so no formula has to track bounds. AVX2 cannot shift a sign
//! bit, so whatever is about to be carried is kept from going negative.

use super::field::{Fe, P};
use super::lanes::{Arithmetic, Lanes, array};
use super::limbs::{self, Limbs};
use super::point::Affine;
use super::recode::Digit;
use crate::backend::curve::{Avx2, Quad};
use std::array::from_fn;

#[derive(Clone, Copy)]
pub(super) struct Radix29(pub(super) Avx2);

type Element = [Quad; 9];

/// Products are calls: inlined, a doubling would not fit the cache of decoded instructions.
impl Arithmetic for Radix29 {
    type Element = Element;
    type Product = Element;

    #[inline(always)]
    fn product(self, a: &Element, b: &Element) -> Element {
        self.0.run(
            #[inline(always)]
            move || self.montgomery::<false>(a, b),
        )
    }

    #[inline(always)]
    fn self_product(self, a: &Element) -> Element {
        self.0.run(
            #[inline(always)]
            move || self.montgomery::<true>(a, a),
        )
    }

    #[inline(always)]
    fn reduce(self, a: &Element) -> Element {
        *a
    }

    #[inline(always)]
    fn reduce_difference(self, a: &Element, b: &Element) -> Element {
        self.sub(a, b)
    }

    #[inline(always)]
    fn mul(self, a: &Element, b: &Element) -> Element {
        self.product(a, b)
    }

    #[inline(always)]
    fn square(self, a: &Element) -> Element {
        self.self_product(a)
    }

    #[inline(always)]
    fn add(self, a: &Element, b: &Element) -> Element {
        self.fold(array![a[0]; i => a[i] + b[i]])
    }

    #[inline(always)]
    fn sub(self, a: &Element, b: &Element) -> Element {
        self.fold(array![a[0]; i => a[i] + self.0.splat(FOUR_P[i]) - b[i]])
    }

    #[inline(always)]
    fn half(self, a: &Element) -> Element {
        let one = self.0.splat(1);
        let odd = (a[0] & one).equal(one);
        let even: Element = array![odd; i => a[i] + (odd & self.0.splat(P29[i]))];
        let mut half: Element = array![odd; i => even[i] >> 1];
        for i in 0..8 {
            half[i] = half[i] + ((even[i + 1] & one) << 28);
        }
        self.carry(half)
    }
}

impl Lanes<4> for Radix29 {
    /// Moving the words up five bits turns x·2²⁵⁶ into x·2²⁶¹.
    #[inline(always)]
    fn pack(self, elements: &[Fe; 4]) -> Element {
        let (v, mask) = (self.0, self.0.splat(LIMB));
        let words: [Quad; 4] = array![mask; i => v.load(from_fn(|lane| elements[lane].0[i]))];
        let mut t = [(words[0] << 5) & mask; 9];
        for (i, limb) in t.iter_mut().enumerate().skip(1) {
            let (word, shift) = ((29 * i - 5) / 64, (29 * i - 5) % 64);
            *limb = words[word] >> shift;
            if shift + 29 > 64 {
                *limb = *limb + (words[word + 1] << (64 - shift));
            }
            *limb = *limb & mask;
        }
        self.fold(t)
    }

    #[inline(always)]
    fn unpack(self, element: &Element) -> [Fe; 4] {
        // The product is x·2²⁵⁶, and below p + 2²²², so it fits four words.
        let product = self.mul(element, &array![element[0]; i => self.0.splat(R29[i])]);
        let t: [[u64; 4]; 9] = array![[0; 4]; i => product[i].store()];
        from_fn(|lane| Fe(limbs::reduce_once(&join(from_fn(|i| t[i][lane])), false, &P)))
    }

    #[inline(always)]
    fn select(self, row: &[Affine<Element>], digits: &[Digit; 4]) -> Affine<Element> {
        let v = self.0;
        let wanted = v.load(digits.map(|digit| digit.index.into()));
        // A coordinate at a time, which just fits the registers.
        let [mut x, mut y] = [[v.splat(0); 9]; 2];
        for (entry, index) in row.iter().zip(0..) {
            let mask = wanted.equal(v.splat(index));
            x = array![mask; i => x[i] ^ mask & entry.x[i]];
        }
        for (entry, index) in row.iter().zip(0..) {
            let mask = wanted.equal(v.splat(index));
            y = array![mask; i => y[i] ^ mask & entry.y[i]];
        }
        self.apply_signs(Affine { x, y }, digits)
    }

    #[inline(always)]
    fn select_shared(self, row: &[Affine], digits: &[Digit; 4]) -> Affine<Element> {
        let found = digits.map(|digit| self.0.scan(row, digit.index));
        let (x, y) = (self.pack(&found.map(|p| p.x)), self.pack(&found.map(|p| p.y)));
        self.apply_signs(Affine { x, y }, digits)
    }
}

impl Radix29 {
    /// `a·b / 2²⁶¹`, below p + 2²⁵⁴ and with every limb below 2²⁹. No column reaches 2⁶².
    ///
    /// Each sum is opaque to keep this order, which needs no spills.
    ///
    /// As p = -1 mod 2²⁹, each row adds q·p for q the low bits of its lowest column. That clears those
    /// bits and adds q·(2²⁵⁶ - 2²²⁴ - 2⁹⁶ + 2⁶⁴): four shifts rather than nine multiplications.
    #[inline(always)]
    fn montgomery<const SQUARE: bool>(self, a: &Element, b: &Element) -> Element {
        let mask = self.0.splat(LIMB);
        let mut t: [Quad; 18] = array![mask; i => self.0.splat(CUSHION[i])];
        macro_rules! rows {
            ($($i:literal)+) => {$(
                let factor = b[$i].reread();
                let twice = factor + factor;
                for j in if SQUARE { $i } else { 0 }..9 {
                    let factor = if SQUARE && j > $i { twice } else { factor };
                    t[$i + j] = (t[$i + j] + a[j].reread() * factor).opaque();
                }
                let q = t[$i] & mask;
                t[$i + 1] = (t[$i + 1] + (t[$i] >> 29)).opaque();
                t[$i + 2] = (t[$i + 2] + (q << 6)).opaque();
                t[$i + 3] = (t[$i + 3] - (q << 9)).opaque();
                t[$i + 7] = (t[$i + 7] - (q << 21)).opaque();
                t[$i + 8] = (t[$i + 8] + (q << 24)).opaque();
            )+};
        }
        rows!(0 1 2 3 4 5 6 7 8);
        for i in 9..17 {
            (t[i], t[i + 1]) = (t[i] & mask, t[i + 1] + (t[i] >> 29));
        }
        array![mask; i => t[9 + i]]
    }

    /// Replaces each 2²⁵⁶ in the top limb, of which there are under 32, by 2²⁵⁶ - p.
    #[inline(always)]
    fn fold(self, mut t: Element) -> Element {
        let top = t[8] >> 24;
        t[0] = t[0] + top;
        t[2] = t[2] + top * self.0.splat(R29[2]).opaque();
        t[3] = t[3] + top * self.0.splat(R29[3]).opaque();
        t[7] = t[7] + (top << 21);
        t[8] = t[8] & self.0.splat((1 << 24) - 1);
        self.carry(t)
    }

    /// Passes each limb's excess up, all at once. They must be below 2³⁵.
    #[inline(always)]
    fn carry(self, t: Element) -> Element {
        let mask = self.0.splat(LIMB);
        array![mask; i => match i {
            0 => t[0] & mask,
            8 => t[8] + (t[7] >> 29),
            _ => (t[i] & mask) + (t[i - 1] >> 29),
        }]
    }

    #[inline(always)]
    fn apply_signs(self, Affine { x, y }: Affine<Element>, digits: &[Digit; 4]) -> Affine<Element> {
        let v = self.0;
        let negative = v.load(digits.map(|digit| digit.negative.into())).equal(v.splat(1));
        let negated = self.sub(&[v.splat(0); 9], &y);
        Affine { x, y: array![negative; i => y[i] ^ negative & (y[i] ^ negated[i])] }
    }
}

/// The words of a value below 2²⁵⁶ whose limbs are below 2²⁹.
fn join(limbs: [u64; 9]) -> Limbs {
    let mut words = [0; 5];
    for (i, limb) in limbs.into_iter().enumerate() {
        let shifted = u128::from(limb) << (29 * i % 64);
        words[29 * i / 64] |= shifted as u64;
        words[29 * i / 64 + 1] |= (shifted >> 64) as u64;
    }
    from_fn(|i| words[i])
}

const LIMB: u64 = (1 << 29) - 1;

/// 2²⁵⁶ - p.
const R29: [u64; 9] = [1, 0, (1 << 29) - (1 << 6), (1 << 9) - 1, 0, 0, 0, 1 << 21, 0];

const P29: [u64; 9] = [
    LIMB,
    LIMB,
    (1 << 6) - 1,
    LIMB + 1 - (1 << 9),
    LIMB,
    LIMB,
    LIMB,
    LIMB - (1 << 21),
    (1 << 24) - 1,
];

/// 4p, with each limb above any of an element: limb 2 borrows from limb 3.
const FOUR_P: [u64; 9] = {
    let (mut limbs, mut i) = (P29, 0);
    while i < 9 {
        limbs[i] *= 4;
        i += 1;
    }
    (limbs[2], limbs[3]) = (limbs[2] + (2 << 29), limbs[3] - 2);
    limbs
};

/// Zero, written so that no column of a product goes negative: each that the reduction takes up to
/// 2⁵⁰ + 2³⁸ from borrows 2⁵¹ from the next. The last is the top of a sum that is not negative.
const CUSHION: [u64; 18] = {
    let (mut columns, mut i) = ([0_u64; 18], 3);
    while i < 16 {
        columns[i] = columns[i].wrapping_add(1 << 51);
        columns[i + 1] = (1_u64 << 22).wrapping_neg();
        i += 1;
    }
    columns
};
