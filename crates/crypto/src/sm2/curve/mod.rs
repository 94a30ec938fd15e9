//! The SM2 curve, y² = x³ - 3x + b over a 256-bit prime field. `docs/curve.md` explains the methods.

mod comb;
mod field;
mod formulas;
mod invert;
mod ladder;
mod lanes;
mod limbs;
mod many;
mod multiply;
mod point;
#[cfg(target_arch = "x86_64")]
mod radix29;
#[cfg(any(target_arch = "x86_64", test))]
mod radix52;
mod recode;
mod row;
mod scalar;
mod teeth;
#[cfg(test)]
mod tests;
mod vartime;

pub(crate) use many::{
    mul_base_each, mul_base_each_vartime, mul_each, mul_each_vartime, mul_teeth_each,
};
pub(crate) use multiply::{Table, back_end, mul, mul_base, mul_base_vartime, mul_vartime};
pub(crate) use point::{Affine, Jacobian};
pub(crate) use scalar::Scalar;
pub(crate) use teeth::Teeth;
#[cfg(target_arch = "x86_64")]
pub(crate) use {
    field::Fe,
    invert::PACKED_STEPS,
    lanes::{Arithmetic, Words},
    radix52::Vectors,
};

/// The coefficients a and b and the base point, big-endian, in the order that identities hash them.
pub(crate) const PARAMETERS: [[u8; 32]; 4] = [
    limbs::to_bytes(&[field::P[0] - 3, field::P[1], field::P[2], field::P[3]]),
    limbs::to_bytes(&B),
    limbs::to_bytes(&[
        0x715a4589334c74c7,
        0x8fe30bbff2660be1,
        0x5f9904466a39c994,
        0x32c4ae2c1f198119,
    ]),
    limbs::to_bytes(&[
        0x02df32e52139f0a0,
        0xd0a9877cc62a4740,
        0x59bdcee36b692153,
        0xbc3736a2f4f6779c,
    ]),
];

const B: limbs::Limbs =
    [0xddbcbd414d940e93, 0xf39789f515ab8f92, 0x4d5a9e4bcf6509a7, 0x28e9fa9e9d9f5e34];
