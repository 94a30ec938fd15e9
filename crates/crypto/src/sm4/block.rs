//! The block cipher, with its S-box computed and never looked up.

pub(super) fn expand(key: &[u8; 16]) -> [u32; 32] {
    let key = u128::from_be_bytes(*key) ^ 0xa3b1bac6_56aa3350_677d9197_b27022dc;
    let mut k = [96, 64, 32, 0].map(|shift| (key >> shift) as u32);
    std::array::from_fn(|i| {
        let constant = u32::from_be_bytes(std::array::from_fn(|j| ((4 * i + j) * 7) as u8));
        let s = substitute(k[1] ^ k[2] ^ k[3] ^ constant);
        k = [k[1], k[2], k[3], k[0] ^ s ^ s.rotate_left(13) ^ s.rotate_left(23)];
        k[3]
    })
}

pub(super) fn encrypt(keys: &[u32; 32], block: u128) -> u128 {
    let mut x = [96, 64, 32, 0].map(|shift| (block >> shift) as u32);
    for key in keys {
        let s = substitute(x[1] ^ x[2] ^ x[3] ^ key);
        x = [
            x[1],
            x[2],
            x[3],
            [2, 10, 18, 24].iter().fold(x[0] ^ s, |sum, &n| sum ^ s.rotate_left(n)),
        ];
    }
    x.iter().rev().fold(0, |block, &word| block << 32 | u128::from(word))
}

const ONES: u32 = 0x01010101;

fn substitute(x: u32) -> u32 {
    let mut power = affine(x);
    let mut inverse = ONES;
    for _ in 1..8 {
        power = multiply(power, power);
        inverse = multiply(inverse, power);
    }
    affine(inverse)
}

fn affine(x: u32) -> u32 {
    (0..8).fold(0xd3 * ONES, |sum, i| {
        sum ^ (x >> i & ONES).wrapping_mul(0xcb_u8.rotate_left(i).into())
    })
}

fn multiply(mut a: u32, b: u32) -> u32 {
    let mut product = 0;
    for i in 0..8 {
        product ^= a & (b >> i & ONES).wrapping_mul(0xff);
        a = (a & 0x7f7f7f7f) << 1 ^ (a >> 7 & ONES).wrapping_mul(0xf5);
    }
    product
}
