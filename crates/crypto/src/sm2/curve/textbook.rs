//! The curve as GB/T 32918 states it, on big integers: slow, plain and not constant time.
//! The build script makes the base point's table with it, and the tests judge the fast code by it.

use num_bigint::BigUint;
use std::sync::LazyLock;

/// Affine coordinates, or `None` for the point at infinity.
pub type Point = Option<(BigUint, BigUint)>;

/// The order of the field.
pub static P: LazyLock<BigUint> =
    LazyLock::new(|| number("fffffffeffffffffffffffffffffffffffffffff00000000ffffffffffffffff"));

/// The order of the group.
pub static N: LazyLock<BigUint> =
    LazyLock::new(|| number("fffffffeffffffffffffffffffffffff7203df6b21c6052b53bbf40939d54123"));

pub fn generator() -> Point {
    Some((
        number("32c4ae2c1f1981195f9904466a39c9948fe30bbff2660be1715a4589334c74c7"),
        number("bc3736a2f4f6779c59bdcee36b692153d0a9877cc62a474002df32e52139f0a0"),
    ))
}

/// The chord-and-tangent rule, for a = -3.
pub fn add(left: &Point, right: &Point) -> Point {
    let p = &*P;
    let (Some((x1, y1)), Some((x2, y2))) = (left, right) else {
        return left.clone().or(right.clone());
    };
    // The denominator is zero, and has no inverse, exactly when the points are opposite.
    let slope = if left == right {
        3_u8 * (x1 * x1 + p - 1_u8) * (2_u8 * y1).modinv(p)? % p
    } else {
        (y2 + p - y1) * (x2 + p - x1).modinv(p)? % p
    };
    let x3 = (&slope * &slope + 2_u8 * p - x1 - x2) % p;
    let y3 = (slope * (x1 + p - &x3) + p - y1) % p;
    Some((x3, y3))
}

pub fn mul(point: &Point, scalar: &BigUint) -> Point {
    (0..scalar.bits()).rev().fold(None, |sum, bit| {
        let twice = add(&sum, &sum);
        if scalar.bit(bit) { add(&twice, point) } else { twice }
    })
}

/// The low 256 bits, least significant limb first.
pub fn limbs(value: &BigUint) -> [u64; 4] {
    let mut digits = value.iter_u64_digits();
    std::array::from_fn(|_| digits.next().unwrap_or(0))
}

fn number(hex: &str) -> BigUint {
    BigUint::parse_bytes(hex.as_bytes(), 16).unwrap_or_default()
}
