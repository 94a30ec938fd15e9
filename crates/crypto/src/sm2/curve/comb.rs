//! Multiplies a fixed point with no doubling: its table has a row for each digit of the scalar.

use super::field::Fe;
use super::formulas::Xyzz;
use super::lanes::{Lanes, Words};
use super::point::{Affine, Jacobian};
use super::recode::{Recoded, digits};
use super::row::{Chain, Row};
use super::scalar;

/// The table of the base point, from `build.rs`: 148 KiB.
pub(super) static BASE: [Row<64>; 37] = include!(concat!(env!("OUT_DIR"), "/base_table.rs"));

/// The rows for 2^(i·width)·point, for every digit i of a scalar.
pub(super) fn table<const LEN: usize>(f: impl Words, point: &Affine) -> Box<[Row<LEN>]> {
    let width = Row::<LEN>::WIDTH;
    let next = |base: &Jacobian| Some((0..width).fold(*base, |base, _| base.double_co_z(f).0));
    let bases = std::iter::successors(Some(Jacobian::from(*point)), next);
    let chains: Vec<_> =
        bases.take(256_usize.div_ceil(width)).map(|base| Chain::new(f, &base)).collect();
    let mut inverses: Vec<_> = chains.iter().map(|chain| chain.z).collect();
    Fe::invert_each(&mut inverses);
    chains.iter().zip(inverses).map(|(chain, inverse)| chain.to_row(f, inverse)).collect()
}

/// `[k]point` in each lane; infinity where k is zero.
#[inline(always)]
pub(super) fn multiply<F: Lanes<N>, const N: usize, const LEN: usize>(
    f: F,
    table: &[Row<LEN>],
    k: &[Recoded; N],
) -> [Jacobian; N] {
    sum(
        f,
        table,
        #[inline(always)]
        |row, position, width| f.select_shared(row, &digits(k, position, width)),
    )
}

/// As [`multiply`], reading only the entries that it needs.
pub(super) fn multiply_vartime<const LEN: usize>(
    f: impl Words,
    table: &[Row<LEN>],
    k: &Recoded,
) -> Jacobian {
    let [product] = sum(f, table, |row, position, width| {
        let digit = k.digit(position, width);
        row[digit.index as usize].negate_if(f, digit.negative)
    });
    product
}

/// Adds a term from each row, from the most significant down.
///
/// The sum so far and the next term differ, and add up, to odd multiples of that term's weight,
/// under 2n in size. Only the last term has an odd weight, and so could bring either to n.
#[inline(always)]
fn sum<F: Lanes<N>, const N: usize, const LEN: usize>(
    f: F,
    table: &[Row<LEN>],
    term: impl Fn(&[Affine], usize, usize) -> Affine<F::Element>,
) -> [Jacobian; N] {
    // The last digit d equals the sum before it only for k = n + 2d, with d = 2^width - n modulo
    // 2^(width + 1). That k is out of range if d is positive.
    const { assert!(scalar::N[0] >> Row::<LEN>::WIDTH & 1 == 0) };
    let (width, top) = (Row::<LEN>::WIDTH, table.len() - 1);
    let top_width = 256 - top * width;
    let one = f.pack(&[Fe::ONE; N]);
    let first = term(&table[top].0[..1 << (top_width - 1)], top * width, top_width);
    let mut sum = Xyzz { xy: first, zz: one, zzz: one };
    for i in (0..top).rev() {
        sum = sum.add(f, &term(&table[i].0, i * width, width));
    }
    sum.to_jacobian(f).unpack(f)
}
