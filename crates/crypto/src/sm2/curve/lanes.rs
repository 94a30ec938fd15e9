//! What a back end supplies, so that every point formula is written once.
//!
//! A back end is a zero-sized token, and its methods are the field's operations. All that is generic
//! over one is `#[inline(always)]`: left out of line, it would be built without the vector features.

use super::field::Fe;
use super::point::Affine;
use super::recode::Digit;
use super::{invert, limbs};

/// The field's operations, on one element or on several side by side.
pub(crate) trait Arithmetic: Copy {
    type Element: Copy;
    /// A product that may not be reduced yet, so that the difference of two takes one reduction.
    type Product;

    /// Pass the operand that was computed last as `b`: it may stay in registers.
    fn product(self, a: &Self::Element, b: &Self::Element) -> Self::Product;
    fn self_product(self, a: &Self::Element) -> Self::Product;
    fn reduce(self, a: &Self::Product) -> Self::Element;
    fn reduce_difference(self, a: &Self::Product, b: &Self::Product) -> Self::Element;
    fn add(self, a: &Self::Element, b: &Self::Element) -> Self::Element;
    fn sub(self, a: &Self::Element, b: &Self::Element) -> Self::Element;
    fn half(self, a: &Self::Element) -> Self::Element;

    #[inline(always)]
    fn mul(self, a: &Self::Element, b: &Self::Element) -> Self::Element {
        self.reduce(&self.product(a, b))
    }

    #[inline(always)]
    fn square(self, a: &Self::Element) -> Self::Element {
        self.reduce(&self.self_product(a))
    }
}

/// `N` independent computations in step.
pub(super) trait Lanes<const N: usize>: Arithmetic {
    fn pack(self, elements: &[Fe; N]) -> Self::Element;
    fn unpack(self, element: &Self::Element) -> [Fe; N];

    /// No lane may be zero.
    #[inline(always)]
    fn invert(self, element: &Self::Element) -> Self::Element {
        let mut lanes = self.unpack(element);
        Fe::invert_each(&mut lanes);
        self.pack(&lanes)
    }

    /// Each lane's multiple from its own row, reading every entry.
    fn select(self, row: &[Affine<Self::Element>], digits: &[Digit; N]) -> Affine<Self::Element>;

    /// Each lane's multiple from one row, reading every entry.
    fn select_shared(self, row: &[Affine], digits: &[Digit; N]) -> Affine<Self::Element>;
}

/// A back end of one lane, on 64-bit words.
pub(crate) trait Words: Arithmetic<Element = Fe> {
    /// `row[index]`, reading every entry.
    #[inline(never)]
    fn scan(self, row: &[Affine], index: u32) -> Affine {
        let mut found = [[0; 4]; 2];
        for (entry, i) in row.iter().zip(0..) {
            let mask = limbs::mask(i == index);
            for (found, limbs) in found.iter_mut().zip([&entry.x.0, &entry.y.0]) {
                *found = std::array::from_fn(|i| found[i] | limbs[i] & mask);
            }
        }
        Affine { x: Fe(found[0]), y: Fe(found[1]) }
    }

    /// See [`invert::division_steps`].
    #[inline(always)]
    fn division_steps(self, zeta: &mut i64, f: i64, g: i64) -> [i64; 2] {
        invert::division_steps(zeta, f, g)
    }
}

impl<F: Words> Lanes<1> for F {
    fn pack(self, elements: &[Fe; 1]) -> Fe {
        elements[0]
    }

    fn unpack(self, element: &Fe) -> [Fe; 1] {
        [*element]
    }

    fn invert(self, element: &Fe) -> Fe {
        element.invert()
    }

    #[inline(always)]
    fn select(self, row: &[Affine], [digit]: &[Digit; 1]) -> Affine {
        self.scan(row, digit.index).negate_if(self, digit.negative)
    }

    #[inline(always)]
    fn select_shared(self, row: &[Affine], digits: &[Digit; 1]) -> Affine {
        self.select(row, digits)
    }
}

/// Builds an array as `from_fn` does, but with no closure that might be left out of line.
#[cfg(any(target_arch = "x86_64", test))]
macro_rules! array {
    ($zero:expr; $i:ident => $value:expr) => {{
        let mut array = [$zero; _];
        for ($i, slot) in array.iter_mut().enumerate() {
            *slot = $value;
        }
        array
    }};
}
#[cfg(any(target_arch = "x86_64", test))]
pub(super) use array;

/// Evaluates an expression with the fastest [`Words`] back end bound to a name.
macro_rules! on_words {
    ($f:ident => $body:expr) => {
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let Some($f) = $crate::backend::curve::Adx::detect() {
                break 'chosen $body;
            }
            let $f = $crate::sm2::curve::field::Portable;
            break 'chosen $body;
        }
    };
}
pub(super) use on_words;
