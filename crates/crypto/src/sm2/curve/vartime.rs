//! Operations on public values only, which may branch on them.

use super::field::{Fastest, Fe};
use super::lanes::{Arithmetic, Words};
use super::point::{Affine, Jacobian};
use super::recode::{Digit, window};
use super::row::Row;
use super::scalar::Scalar;

impl Jacobian {
    /// The sum of any two points.
    pub(crate) fn add_vartime(&self, other: &Self) -> Self {
        let f = Fastest;
        if self.is_infinity_vartime() {
            return *other;
        }
        if other.is_infinity_vartime() {
            return *self;
        }
        let (left, right) = (self.xy().scale(f, &other.z), other.xy().scale(f, &self.z));
        if left == right {
            return self.double_co_z(f).0;
        }
        let sum = left.add_co_z(f, &right);
        Self::new(sum.result, f.mul(&sum.ratio, &f.mul(&self.z, &other.z)))
    }
}

/// `[k]point` by the width-5 non-adjacent form, which adds once in six bits on average.
///
/// Digits are at least five bits apart and under 16 in size, so no step is exceptional, by the
/// argument in `ladder.rs`.
pub(super) fn multiply_vartime(f: impl Words, point: &Affine, k: &Scalar) -> Jacobian {
    let row = Row::<8>::new(f, point);
    let term = |digit: Digit| row.0[digit.index as usize].negate_if(f, digit.negative);
    let (digits, count) = non_adjacent_form(k);
    let Some((&(mut position, top), rest)) = digits[..count].split_last() else {
        return Jacobian::default();
    };
    let mut sum = Jacobian::new(term(top), Fe::ONE);
    for &(next, digit) in rest.iter().rev() {
        sum = sum.double_and_add(f, position - next, &term(digit));
        position = next;
    }
    (0..position).fold(sum, |sum, _| sum.double_co_z(Fastest).0)
}

/// The digits that are not zero, with their positions, least significant first; and their number.
fn non_adjacent_form(k: &Scalar) -> ([(usize, Digit); 52], usize) {
    let mut digits = [(0, Digit::default()); 52];
    let (mut count, mut position, mut carry) = (0, 0, false);
    while position <= 256 {
        let bits = window(&k.0, position);
        // The digit is zero for as long as the bits equal the carry.
        let zeros = if carry { bits.trailing_ones() } else { bits.trailing_zeros() };
        if zeros > 27 {
            position += 27;
            continue;
        }
        let odd = bits >> zeros & 31 | 1;
        carry = odd > 16;
        let size = if carry { 32 - odd } else { odd };
        position += zeros as usize;
        digits[count] = (position, Digit { index: size / 2, negative: carry });
        (count, position) = (count + 1, position + 5);
    }
    (digits, count)
}
