//! The algebra of SM4's S-box, worked out at compile time. Nothing here sees a secret.
//!
//! The S-box is `A(inverse(A(x)))`, for one affine map A, in the field of
//! x^8 + x^7 + x^6 + x^5 + x^4 + x^2 + 1. All fields of 256 elements are isomorphic, so the
//! inversion can be done in whichever one the processor is good at.

/// A map of a byte: the XOR of `constant` and of `columns[i]` for each set bit `i`.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    pub(super) columns: [u8; 8],
    pub(super) constant: u8,
}

/// A constant array from an expression of its index.
macro_rules! tabulate {
    ($len:literal, |$i:ident| $entry:expr) => {{
        let mut table = [0; $len];
        let mut $i = 0;
        while $i < $len {
            table[$i] = $entry;
            $i += 1;
        }
        table
    }};
}
pub(super) use tabulate;

impl Affine {
    /// Column `i` is `first` rotated by `i`.
    pub(super) const fn circulant(first: u8, constant: u8) -> Self {
        Self { columns: tabulate!(8, |i| first.rotate_left(i as u32)), constant }
    }

    pub(super) const fn apply(self, x: u8) -> u8 {
        let (mut sum, mut i) = (self.constant, 0);
        while i < 8 {
            sum ^= self.columns[i] * (x >> i & 1);
            i += 1;
        }
        sum
    }

    /// Without the constant.
    pub(super) const fn linear(self) -> Self {
        Self { constant: 0, ..self }
    }

    /// This map, and then `next`.
    pub(super) const fn then(self, next: Self) -> Self {
        Self {
            columns: tabulate!(8, |i| next.linear().apply(self.columns[i])),
            constant: next.apply(self.constant),
        }
    }

    pub(super) const fn inverse(self) -> Self {
        let columns = tabulate!(8, |i| self.linear().preimage(1 << i));
        Self { columns, constant: self.preimage(0) }
    }

    const fn preimage(self, y: u8) -> u8 {
        let mut x = 0;
        while self.apply(x) != y {
            x += 1;
        }
        x
    }
}

/// A field of 256 elements to invert in.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// Modulo x^8 + x^4 + x^3 + x + 1.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    Aes,
    /// `high * y + low` for two nibbles modulo x^4 + x + 1, where y^2 = y + x^3.
    Tower,
}

impl Field {
    /// The S-box up to its inversion.
    pub(super) const fn before(self) -> Affine {
        A.then(self.isomorphism())
    }

    /// The S-box after its inversion.
    pub(super) const fn after(self) -> Affine {
        self.isomorphism().inverse().then(A)
    }

    /// From SM4's field: sends x to a root, in this field, of SM4's polynomial.
    const fn isomorphism(self) -> Affine {
        let mut root = 2;
        loop {
            let map = Affine { columns: tabulate!(8, |i| self.power(root, i)), constant: 0 };
            if map.apply(0xf5) == self.power(root, 8) {
                return map;
            }
            root += 1;
        }
    }

    const fn power(self, x: u8, exponent: usize) -> u8 {
        if exponent == 0 { 1 } else { self.multiply(x, self.power(x, exponent - 1)) }
    }

    pub(super) const fn multiply(self, a: u8, b: u8) -> u8 {
        match self {
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            Self::Aes => multiply(a, b, 0x11b),
            Self::Tower => {
                let (highs, lows) =
                    (multiply(a >> 4, b >> 4, 0x13), multiply(a & 15, b & 15, 0x13));
                let sums = multiply(a >> 4 ^ a & 15, b >> 4 ^ b & 15, 0x13);
                (sums ^ lows) << 4 | multiply(highs, 8, 0x13) ^ lows
            }
        }
    }
}

const A: Affine = Affine::circulant(0xcb, 0xd3);

const fn multiply(a: u8, b: u8, modulus: u16) -> u8 {
    let (mut product, mut i) = (0, 8);
    while i > 0 {
        i -= 1;
        product = product << 1 ^ (a * (b >> i & 1)) as u16;
        if product.leading_zeros() == modulus.leading_zeros() {
            product ^= modulus;
        }
    }
    product as u8
}
