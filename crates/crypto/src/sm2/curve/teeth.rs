//! Lim and Lee's comb: a table of 4 KiB that saves nine in ten of a multiplication's doublings.
//!
//! The scalar is cut into twelve teeth of 22 bits. A row of the table has every signed sum of six
//! teeth's weights, so a column of bits is one entry from each of two rows.

use super::field::Fe;
use super::lanes::{Lanes, Words, on_words};
use super::point::{Affine, Jacobian};
use super::recode::{Digit, Recoded};
use super::row::Row;
use super::scalar::Scalar;
use std::array::from_fn;

/// The multiples of one point. An entry has its top tooth added, and each other one added or
/// subtracted by a bit of its index.
#[derive(Clone)]
pub(crate) struct Teeth(Box<[Row<32>; ROWS]>);

/// What a multiplication adds up, from the least significant column.
pub(super) type Terms = [[Affine; ROWS]; COLUMNS];

impl Teeth {
    pub(crate) fn new(point: &Affine) -> Self {
        on_words!(f => Self::build(f, point))
    }

    /// No addition is exceptional: the operands are sums of distinct powers of two, far below n.
    #[inline(never)]
    fn build(f: impl Words, point: &Affine) -> Self {
        let (mut power, mut weights) = (Jacobian::from(*point), Vec::new());
        for exponent in 0..(ROWS * TEETH - 1) * COLUMNS + 2 {
            weights.extend((exponent % COLUMNS < 2).then_some(power));
            power = power.double_co_z(f).0;
        }
        let mut entries = Vec::new();
        // Each tooth's weight, and its double.
        for teeth in Jacobian::to_affine_each(&weights).as_chunks::<2>().0.chunks(TEETH) {
            let (start, lower) = (entries.len(), &teeth[..TEETH - 1]);
            let minus = lower.iter().map(|[once, _]| once.negate_if(f, true));
            let top = Jacobian::from(teeth[TEETH - 1][0]);
            entries.push(minus.fold(top, |sum, term| sum.add_affine(f, &term)));
            for [_, twice] in lower {
                for entry in start..entries.len() {
                    entries.push(entries[entry].add_affine(f, twice));
                }
            }
        }
        let entries = Jacobian::to_affine_each(&entries);
        Self(Box::new(from_fn(|row| Row(from_fn(|index| entries[32 * row + index])))))
    }

    /// Reads every entry for each term.
    pub(super) fn terms(&self, k: &Scalar) -> Terms {
        on_words!(f => self.select(f, &Recoded::new(k)))
    }

    #[inline(never)]
    fn select(&self, f: impl Words, k: &Recoded) -> Terms {
        let teeth: [[u32; TEETH]; ROWS] =
            from_fn(|row| from_fn(|tooth| k.run((row * TEETH + tooth) * COLUMNS, COLUMNS)));
        from_fn(|column| {
            from_fn(|row| {
                let bits = (0..TEETH).fold(0, |bits, i| bits | (teeth[row][i] >> column & 1) << i);
                f.select(&self.0[row].0, &[Digit::new(bits, TEETH)])
            })
        })
    }
}

/// The product in each lane, or z = 0 if an addition met equal or opposite operands.
///
/// That takes a sum of ±2ⁱ which is a multiple of n. No such sum is large enough until over 140 of
/// the scalar's bits are in it, so it happens to fewer than one scalar in 2¹²⁸.
#[inline(always)]
pub(super) fn multiply<F: Lanes<N>, const N: usize>(f: F, terms: &[Terms; N]) -> [Jacobian; N] {
    let top = COLUMNS - 1;
    let first = Jacobian::new(term(f, terms, top, 0), f.pack(&[Fe::ONE; N]));
    let mut sum = first.add_affine(f, &term(f, terms, top, 1));
    for column in (0..top).rev() {
        sum = sum.double_and_add(f, 1, &term(f, terms, column, 0));
        sum = sum.add_affine(f, &term(f, terms, column, 1));
    }
    sum.unpack(f)
}

#[inline(always)]
fn term<F: Lanes<N>, const N: usize>(
    f: F,
    terms: &[Terms; N],
    column: usize,
    row: usize,
) -> Affine<F::Element> {
    let x = f.pack(&from_fn(|lane| terms[lane][column][row].x));
    Affine { x, y: f.pack(&from_fn(|lane| terms[lane][column][row].y)) }
}

const ROWS: usize = 2;
const TEETH: usize = Row::<32>::WIDTH;
const COLUMNS: usize = 256_usize.div_ceil(ROWS * TEETH);
