//! The field and the scalars.

use super::model::Model;
use super::textbook::{N, P, limbs};
use super::{awkward_values, big, on_every_back_end};
use crate::sm2::curve::field::Fe;
use crate::sm2::curve::lanes::{Arithmetic, Lanes};
use crate::sm2::curve::limbs::to_bytes;
use crate::sm2::curve::radix52::Radix52;
use crate::sm2::curve::scalar::Scalar;
use num_bigint::BigUint;
use std::array::from_fn;

/// The values are the Montgomery forms themselves, so that their words reach the adders as they are.
#[test]
fn field_operations_match_big_integers() {
    fn check<F: Lanes<L>, const L: usize>(f: F) {
        let p = &*P;
        let r_inverse = (BigUint::from(1_u8) << 256_u32).modinv(p).unwrap();
        let values = awkward_values(p, 110);
        for group in values.as_chunks::<L>().0 {
            let expect = |result, expected: &dyn Fn(&BigUint) -> BigUint| {
                for (result, a) in f.unpack(&result).iter().zip(group) {
                    assert_eq!(big(&result.0), expected(a) % p, "a = {a:x}");
                }
            };
            let a = f.pack(&from_fn(|lane| Fe(limbs(&group[lane]))));
            expect(f.square(&a), &|a| a * a * &r_inverse);
            expect(f.half(&a), &|a| a * ((p + 1_u8) >> 1));
            for b in &values {
                let packed = f.pack(&[Fe(limbs(b)); L]);
                expect(f.mul(&a, &packed), &|a| a * b * &r_inverse);
                let (ab, aa) = (f.product(&a, &packed), f.self_product(&a));
                expect(f.reduce_difference(&ab, &aa), &|a| a * (b + p - a) * &r_inverse);
                expect(f.add(&a, &packed), &|a| a + b);
                expect(f.sub(&a, &packed), &|a| a + p - b);
            }
        }
    }
    on_every_back_end!(check);
}

#[test]
fn lanes_keep_their_bounds_on_unreduced_values() {
    let (f, p) = (Radix52(Model), &*P);
    let bound = BigUint::from(1_u8) << 257_u32;
    let r_inverse = (&bound << 3_u8).modinv(p).unwrap();
    let mut values = awkward_values(&bound, 30);
    values.extend([p.clone(), p * 2_u8, p * 2_u8 - 1_u8]);
    let split = |value: &BigUint| from_fn(|i| [limbs(&(value >> (52 * i)))[0] % (1 << 52); 8]);
    let expect = |result: [[u64; 8]; 5], expected: BigUint| {
        let value = result.iter().rev().fold(BigUint::ZERO, |sum, limb| (sum << 52) + limb[0]);
        assert!(result.iter().all(|limb| limb[0] < 1 << 52) && value < bound);
        assert_eq!(value % p, expected % p);
    };
    for a in &values {
        expect(f.square(&split(a)), a * a * &r_inverse);
        expect(f.half(&split(a)), a * ((p + 1_u8) >> 1));
        assert_eq!(big(&f.unpack(&split(a))[0].0), ((a * &r_inverse) << 256) % p);
        for b in &values {
            expect(f.mul(&split(a), &split(b)), a * b * &r_inverse);
            let (aa, bb) = (f.self_product(&split(a)), f.self_product(&split(b)));
            expect(f.reduce_difference(&aa, &bb), (a + b) * (a + p * 4_u8 - b) * &r_inverse);
            expect(f.add(&split(a), &split(b)), a + b);
            expect(f.sub(&split(a), &split(b)), a + p * 4_u8 - b);
        }
    }
}

/// Every limb is 0, 1, about 2²⁹ or the largest allowed, so the cushion and the fold meet their worst.
#[cfg(target_arch = "x86_64")]
#[test]
fn four_lanes_keep_their_bounds_on_unreduced_values() {
    use crate::sm2::curve::radix29::Radix29;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    let Some(cpu) = crate::backend::curve::Avx2::detect() else { return };
    let (f, p) = (Radix29(cpu), &*P);
    let r_inverse = (BigUint::from(1_u8) << 261_u32).modinv(p).unwrap();
    let largest: [u64; 9] = from_fn(|i| if i < 8 { (1 << 29) + 63 } else { (1 << 25) - 1 });
    let mut rng = StdRng::seed_from_u64(29);
    let mut values = vec![[0; 9], largest];
    values.extend((0..100).map(|_| {
        largest.map(|most| {
            [0, 0, 1, (1 << 29) - 1, 1 << 29, most][rng.random_range(..6_usize)].min(most)
        })
    }));
    let value =
        |limbs: &[u64; 9]| limbs.iter().rev().fold(BigUint::ZERO, |sum, limb| (sum << 29) + limb);
    let expect = |result: [crate::backend::curve::Quad; 9], expected: BigUint| {
        let limbs = result.map(|limb| limb.store()[0]);
        assert!(limbs.iter().zip(&largest).all(|(limb, most)| limb <= most));
        assert_eq!(value(&limbs) % p, expected % p);
    };
    let values = Vec::from_iter(
        values.iter().map(|limbs| (limbs.map(|limb| cpu.splat(limb)), value(limbs))),
    );
    for (x, a) in &values {
        expect(f.square(x), a * a * &r_inverse);
        expect(f.half(x), a * ((p + 1_u8) >> 1));
        assert_eq!(big(&f.unpack(x)[0].0), ((a * &r_inverse) << 256) % p);
        for (y, b) in &values {
            expect(f.mul(x, y), a * b * &r_inverse);
            expect(f.add(x, y), a + b);
            expect(f.sub(x, y), a + p * 4_u8 - b);
        }
    }
}

#[test]
fn scalar_operations_match_big_integers() {
    let n = &*N;
    let values = awkward_values(n, 60);
    for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
        let (x, y) = (Scalar(limbs(a)), Scalar(limbs(b)));
        assert_eq!(big(&(&x + &y).0), (a + b) % n);
        assert_eq!(big(&(&x - &y).0), (a + n - b) % n);
        assert_eq!(big(&(&x * &y).0), a * b % n);
    }
    for value in
        awkward_values(&(BigUint::from(1_u8) << 256), 60).into_iter().chain([n - 1_u8, n.clone()])
    {
        let bytes = to_bytes(&limbs(&value));
        assert_eq!(big(&Scalar::reduce(&bytes).0), &value % n);
        assert_eq!(Scalar::canonical(&bytes).is_some(), value < *n);
    }
}

#[test]
fn inverses_multiply_to_one() {
    for value in awkward_values(&N, 2000) {
        let inverse = big(&Scalar(limbs(&value)).invert().0);
        assert!(inverse < *N);
        assert_eq!(&value * inverse % &*N, u8::from(value != BigUint::ZERO).into(), "{value:x}");
    }
    let r_squared = (BigUint::from(1_u8) << 512) % &*P;
    let mut values = awkward_values(&P, 2000);
    values.retain(|value| *value != BigUint::ZERO);
    let mut inverses: Vec<_> = values.iter().map(|value| Fe(limbs(value))).collect();
    Fe::invert_each(&mut inverses);
    for (value, inverse) in values.iter().zip(inverses) {
        assert!(Fe(limbs(value)).invert() == inverse);
        assert_eq!(value * big(&inverse.0) % &*P, r_squared, "{value:x}");
    }
    assert!(Fe::ZERO.invert() == Fe::ZERO && Scalar([0; 4]).invert().reveal_is_zero());
}

/// -1 is not a square, so exactly one of x² and -x² has a root.
#[test]
fn squares_alone_have_roots() {
    let p = &*P;
    for value in awkward_values(p, 30).iter().filter(|value| **value != BigUint::ZERO) {
        let square = value * value % p;
        let root =
            big(&Fe::from_limbs(&limbs(&square)).unwrap().sqrt_vartime().unwrap().to_limbs());
        assert!(root == *value || root == p - value);
        assert!(Fe::from_limbs(&limbs(&(p - square))).unwrap().sqrt_vartime().is_none());
    }
}
