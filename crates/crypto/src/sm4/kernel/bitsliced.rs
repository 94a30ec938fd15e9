//! The portable cipher: the S-box as a circuit, on one bit of 64 bytes at a time.

use super::affine::{Affine, Field, tabulate};
use super::{Block, CK, Cipher, FK, RoundKeys};
use crate::backend::portable::{Portable, Words};
use crate::wipe::wipe;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub(super) struct Bitsliced;

/// One word of sixteen blocks. Plane `i` has bit `i` of each byte, sixteen bits to a byte position.
type Planes = [u64; 8];

impl Cipher for Bitsliced {
    type Cpu = Portable;
    const GROUPS: usize = 4;

    fn cpu(self) -> Portable {
        Portable
    }

    fn rounds(self, keys: &RoundKeys, groups: &mut [[Words; 4]]) {
        let mut x: [Planes; 4] = from_fn(|word| {
            let of_block =
                |i: usize| groups.get(i / 4).map_or(0, |group| spread(group[word].0[i % 4]));
            transpose(from_fn(|i| of_block(i) | of_block(i + 8) << 8))
        });
        for keys in keys.as_chunks::<4>().0 {
            let [a, b, c, d] = &mut x;
            round(a, [b, c, d], keys[0]);
            round(b, [c, d, a], keys[1]);
            round(c, [d, a, b], keys[2]);
            round(d, [a, b, c], keys[3]);
        }
        for (word, &planes) in x.iter().enumerate() {
            let pairs = transpose(planes);
            for i in 0..4 * groups.len() {
                groups[i / 4][word].0[i % 4] = squeeze(pairs[i % 8] >> (i & 8));
            }
        }
        wipe(x.as_flattened_mut(), 0);
    }

    fn expand(self, key: &Block, keys: &mut RoundKeys) {
        let mut k = words(u128::from_be_bytes(*key) ^ FK);
        for (key, constant) in keys.iter_mut().zip(CK) {
            let s = substitute(k[1] ^ k[2] ^ k[3] ^ constant);
            *key = k[0] ^ s ^ s.rotate_left(13) ^ s.rotate_left(23);
            k = [k[1], k[2], k[3], *key];
        }
    }

    fn chain(self, keys: &RoundKeys, iv: &Block, blocks: &mut [Block]) {
        let mut previous = u128::from_be_bytes(*iv);
        for block in blocks {
            let mut x = words(previous ^ u128::from_be_bytes(*block));
            for key in keys {
                let s = substitute(x[1] ^ x[2] ^ x[3] ^ key);
                x = [
                    x[1],
                    x[2],
                    x[3],
                    [2, 10, 18, 24].iter().fold(x[0] ^ s, |sum, &bits| sum ^ s.rotate_left(bits)),
                ];
            }
            previous = x.iter().rev().fold(0, |block, &word| block << 32 | u128::from(word));
            *block = previous.to_be_bytes();
        }
    }
}

#[inline(never)]
fn round(target: &mut Planes, [b, c, d]: [&Planes; 3], key: u32) {
    let (key, mut input) = (spread(key), [0; 8]);
    for i in 0..8 {
        let bits = key >> i & 0x0001_0001_0001_0001;
        input[i] = b[i] ^ c[i] ^ d[i] ^ (bits << 16).wrapping_sub(bits);
    }
    let s = sbox(input);
    // L is 1 + R^3 + (1 + R + R^2) times a rotation by two bits, with R a rotation by a byte.
    for i in 0..8 {
        let two = if i < 2 { s[i + 6].rotate_left(16) } else { s[i - 2] };
        target[i] ^= s[i] ^ s[i].rotate_left(48) ^ two ^ two.rotate_left(16) ^ two.rotate_left(32);
    }
}

fn words(block: u128) -> [u32; 4] {
    [96, 64, 32, 0].map(|shift| (block >> shift) as u32)
}

/// The S-box on the four bytes of one word.
fn substitute(word: u32) -> u32 {
    let planes = sbox(from_fn(|i| u64::from(word >> i)));
    (0..8).fold(0, |word, i| word | (planes[i] as u32 & 0x01010101) << i)
}

/// Inverts in the tower field, where `1 / (h y + l) = (h y + h + l) / (x^3 h^2 + l (h + l))`.
#[inline(always)]
fn sbox(x: Planes) -> Planes {
    const SQUARE: Affine =
        Affine { columns: tabulate!(8, |i| Field::Tower.multiply(1 << i, 1 << i)), constant: 0 };
    const TIMES_X3: Affine =
        Affine { columns: tabulate!(8, |i| Field::Tower.multiply(1 << i, 8)), constant: 0 };
    let x: Planes = apply(&const { Field::Tower.before() }, x);
    let (low, high): (Nibble, Nibble) = (from_fn(|i| x[i]), from_fn(|i| x[4 + i]));
    let sum = add(low, high);
    let norm = add(apply(&const { SQUARE.then(TIMES_X3) }, high), multiply(low, sum));
    let square = apply(&SQUARE, norm);
    let inverse = multiply(apply(&const { SQUARE.then(SQUARE) }, multiply(square, norm)), square); // Power 14.
    let halves = [multiply(sum, inverse), multiply(high, inverse)];
    apply(&const { Field::Tower.after() }, from_fn(|i| halves[i / 4][i % 4]))
}

/// Elements of the field of x^4 + x + 1.
type Nibble = [u64; 4];

#[inline(always)]
fn add(a: Nibble, b: Nibble) -> Nibble {
    from_fn(|i| a[i] ^ b[i])
}

#[inline(always)]
fn multiply(a: Nibble, b: Nibble) -> Nibble {
    let (mut product, mut shifted) = ([0; 4], a);
    for bit in b {
        product = add(product, from_fn(|i| shifted[i] & bit));
        shifted = [shifted[3], shifted[0] ^ shifted[3], shifted[1], shifted[2]];
    }
    product
}

/// `map` is a constant, so this compiles to its XORs.
#[inline(always)]
fn apply<const N: usize>(map: &Affine, x: [u64; N]) -> [u64; N] {
    let mask = |byte: u8, bit: usize| u64::from(byte >> bit & 1).wrapping_neg();
    let mut out = [0; N];
    for (bit, out) in out.iter_mut().enumerate() {
        *out = mask(map.constant, bit);
        for (&column, plane) in map.columns.iter().zip(x) {
            *out ^= plane & mask(column, bit);
        }
    }
    out
}

/// Moves each byte of a word to the bottom of its own sixteen bits.
fn spread(word: u32) -> u64 {
    let x = (u64::from(word) | u64::from(word) << 16) & 0x0000_ffff_0000_ffff;
    (x | x << 8) & 0x00ff_00ff_00ff_00ff
}

/// Undoes [`spread`], ignoring the other bytes.
fn squeeze(x: u64) -> u32 {
    let x = x & 0x00ff_00ff_00ff_00ff;
    let x = (x | x >> 8) & 0x0000_ffff_0000_ffff;
    (x | x >> 16) as u32
}

/// In each byte position, exchanges bit `i` of row `j` with bit `j` of row `i`.
fn transpose(mut rows: Planes) -> Planes {
    for (distance, mask) in
        [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)]
    {
        for i in 0..8 {
            if i & distance == 0 {
                let difference = (rows[i] >> distance ^ rows[i + distance]) & mask;
                rows[i + distance] ^= difference;
                rows[i] ^= difference << distance;
            }
        }
    }
    rows
}
