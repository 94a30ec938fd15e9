//! IFMA in plain Rust, so that the lanes' arithmetic is tested on every processor.

use crate::sm2::curve::radix52::Vectors;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub(super) struct Model;

type Vector = [u64; 8];

impl Vectors for Model {
    type Vector = Vector;

    fn load(self, lanes: Vector) -> Vector {
        lanes
    }

    fn store(self, a: Vector) -> Vector {
        a
    }

    fn add(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i].wrapping_add(b[i]))
    }

    fn sub(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    fn and(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i] & b[i])
    }

    fn shift_left(self, a: Vector, bits: u64) -> Vector {
        a.map(|a| a << bits)
    }

    fn shift_right(self, a: Vector, bits: u64) -> Vector {
        a.map(|a| (a as i64 >> bits) as u64)
    }

    #[inline(never)]
    fn add_low(self, sum: Vector, a: Vector, b: Vector) -> Vector {
        self.add(sum, from_fn(|i| (product(a[i], b[i]) % (1 << 52)) as u64))
    }

    #[inline(never)]
    fn add_high(self, sum: Vector, a: Vector, b: Vector) -> Vector {
        self.add(sum, from_fn(|i| (product(a[i], b[i]) >> 52) as u64))
    }

    fn equal(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| if a[i] == b[i] { !0 } else { 0 })
    }

    fn select(self, mask: Vector, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i] & mask[i] | b[i] & !mask[i])
    }
}

fn product(a: u64, b: u64) -> u128 {
    u128::from(a % (1 << 52)) * u128::from(b % (1 << 52))
}
