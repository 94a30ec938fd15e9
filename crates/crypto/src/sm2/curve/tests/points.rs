//! Scalar multiplication, on the scalars that come closest to an exceptional addition.

use super::textbook::{self, N, P, Point, limbs};
use super::{awkward_values, big, on_every_back_end};
use crate::sm2::curve::field::Fe;
use crate::sm2::curve::lanes::Lanes;
use crate::sm2::curve::recode::Recoded;
use crate::sm2::curve::{
    self, Affine, Jacobian, Scalar, Table, Teeth, comb, ladder, multiply, teeth,
};
use num_bigint::BigUint;
use std::array::from_fn;

#[test]
fn products_match_the_textbook() {
    let k = BigUint::from_bytes_be(&crate::sm3::digest(b"a scalar"));
    let product = textbook::mul(&textbook::generator(), &k);
    assert_eq!(plain(&curve::mul_base(&scalar(&k))), product);
    let negated = product.clone().map(|(x, y)| (x, &*P - y));
    assert_eq!(plain(&curve::mul(&affine(&product), &scalar(&(&*N - 1_u8)))), negated);
    assert_eq!(plain(&curve::mul(&affine(&product), &scalar(&k))), textbook::mul(&product, &k));
}

/// Near 0 and n, the last digit is comparable to the sum before it.
#[test]
fn small_scalars_and_their_negatives_meet_no_exception() {
    let mut multiple = None;
    let mut cases = Vec::new();
    for k in 0..260_u32 {
        let negated = multiple.clone().map(|(x, y)| (x, &*P - y));
        cases.extend([(scalar(&k.into()), multiple.clone()), (scalar(&(&*N - k)), negated)]);
        multiple = textbook::add(&multiple, &textbook::generator());
    }
    check_every_method(&cases);
}

/// The methods recode and add in unrelated orders, so that agreement is evidence for each.
#[test]
fn methods_agree_on_runs_of_ones_and_zeros() {
    let mut values = awkward_values(&N, 29);
    // A comb that began with its least significant digit would end by adding a point to itself.
    values.extend((9..=16_u8).map(|top| (BigUint::from(2 * top) << 252_u32) % &*N));
    let cases = values.iter().map(|k| (scalar(k), plain(&curve::mul_base_vartime(&scalar(k)))));
    check_every_method(&cases.collect::<Vec<_>>());
}

/// The last step adds the lower row's term to half of the sum, then that half, then the upper row's.
/// Each scalar here makes one of those additions exceptional, if its own digits give the term.
#[test]
fn the_teeth_meet_an_exception_and_the_ladder_makes_up_for_it() {
    let term = |row: u32, bits: u32| {
        let signed =
            |tooth: u32| match (BigUint::from(1_u8) << (22 * (6 * row + tooth)), bits >> tooth & 1)
            {
                (weight, 1) => weight,
                (weight, _) => &*N - weight,
            };
        (0..6).map(signed).sum::<BigUint>()
    };
    let values = (0..1 << 12).flat_map(|bits| {
        let (lower, upper) = (term(0, bits), term(1, bits >> 6));
        [&upper + 3_u8 * &lower, &upper + &lower * (&*N - 1_u8), upper.clone(), 2_u8 * upper]
    });
    let table = Teeth::new(&affine(&textbook::generator()));
    let fails = |k: &Scalar| multiply::mul_teeth(&table, k).is_infinity_vartime();
    let failing = values.map(|k| scalar(&k)).filter(fails).take(5);
    let cases: Vec<_> =
        failing.map(|k| (plain(&curve::mul_base_vartime(&k)), k)).map(|(p, k)| (k, p)).collect();
    assert!(cases.iter().any(|(_, product)| product.is_some()));
    check_every_method(&cases);
}

#[test]
fn the_public_addition_is_complete() {
    let values = [BigUint::ZERO, 5_u8.into(), 7_u8.into(), &*N - 5_u8];
    let g = affine(&textbook::generator());
    for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (scalar(a), scalar(b)))) {
        // The two methods give the same point a different z.
        let sum = curve::mul_base(&a).add_vartime(&curve::mul(&g, &b));
        assert_eq!(plain(&sum), plain(&curve::mul_base(&(&a + &b))));
    }
}

/// Fewer than one point in 2¹²⁸ has an x of n or more, so no signature would find this case.
#[test]
fn x_is_compared_modulo_n() {
    let point_from = |x: &BigUint| {
        let bytes = |offset: u8| curve::limbs::to_bytes(&limbs(&(x + offset)));
        (0..)
            .find_map(|offset| Some((offset, Affine::decompress_vartime(&bytes(offset), true)?)))
            .unwrap()
    };
    let (offset, large) = point_from(&N);
    assert!(Jacobian::from(large).has_x_vartime(&scalar(&offset.into())));
    assert!(!Jacobian::from(large).has_x_vartime(&scalar(&(offset + 1).into())));
    // Neither x + p - n nor x + 2²⁵⁶ - n may wrap around to x.
    let (offset, small) = point_from(&BigUint::ZERO);
    for modulus in [P.clone(), BigUint::from(1_u8) << 256] {
        assert!(!Jacobian::from(small).has_x_vartime(&scalar(&(modulus + offset - &*N))));
    }
    assert!(!Jacobian::default().has_x_vartime(&Scalar::ONE));
}

/// Each case is a scalar and its multiple of the base point.
fn check_every_method(cases: &[(Scalar, Point)]) {
    let g = affine(&textbook::generator());
    let table = Table::new(&g);
    for (k, expected) in cases {
        let products = [
            curve::mul_base_vartime(k),
            curve::mul_vartime(&g, k),
            table.mul(k),
            table.mul_vartime(k),
        ];
        assert_eq!(
            products.map(|product| plain(&product)),
            from_fn(|_| expected.clone()),
            "{:x}",
            big(&k.0)
        );
    }
    let scalars: Vec<_> = cases.iter().map(|(k, _)| k).collect();
    let jobs: Vec<_> = scalars.iter().map(|&k| (&g, k)).collect();
    let teeth = Teeth::new(&g);
    let by_teeth = curve::mul_teeth_each(&Vec::from_iter(scalars.iter().map(|&k| (&g, &teeth, k))));
    for products in [curve::mul_base_each(&scalars), curve::mul_each(&jobs), by_teeth] {
        assert!(products.iter().map(plain).eq(cases.iter().map(|(_, expected)| expected.clone())));
    }
}

/// Each lane has its own point and scalar, so a value that strayed into another lane would show.
#[test]
fn lanes_are_independent() {
    fn check<F: Lanes<L>, const L: usize>(f: F) {
        let value = |seed: u8| Scalar::reduce(&crate::sm3::digest(&[seed]));
        let (a, b): ([_; L], [_; L]) = (from_fn(|i| value(i as u8)), from_fn(|i| value(!i as u8)));
        let points = comb::multiply(f, &comb::BASE, &a.each_ref().map(Recoded::new))
            .map(Jacobian::to_affine);
        let products = ladder::multiply(f, &points, &b.each_ref().map(Recoded::new));
        let by_teeth = teeth::multiply(f, &from_fn(|i| Teeth::new(&points[i]).terms(&b[i])));
        for lane in 0..L {
            assert_eq!(plain(&by_teeth[lane]), plain(&products[lane]));
            assert_eq!(
                plain(&products[lane]),
                plain(&curve::mul_base_vartime(&(&a[lane] * &b[lane])))
            );
        }
    }
    on_every_back_end!(check);
}

fn scalar(value: &BigUint) -> Scalar {
    Scalar(limbs(&(value % &*N)))
}

fn affine(point: &Point) -> Affine {
    let (x, y) = point.as_ref().unwrap();
    Affine { x: Fe::from_limbs(&limbs(x)).unwrap(), y: Fe::from_limbs(&limbs(y)).unwrap() }
}

fn plain(point: &Jacobian) -> Point {
    let Affine { x, y } = (!point.is_infinity_vartime()).then(|| point.to_affine())?;
    Some((big(&x.to_limbs()), big(&y.to_limbs())))
}
