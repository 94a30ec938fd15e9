//! The standards' steps as written, to judge the fast code by. Slow, and not constant time.

use std::sync::LazyLock;

pub fn sm3(message: &[u8]) -> [u8; 32] {
    let mut padded = [message, &[0x80]].concat();
    padded.resize((padded.len() + 8).next_multiple_of(64) - 8, 0);
    padded.extend((8 * message.len() as u64).to_be_bytes());
    let mut v: [u32; 8] = [
        0x7380166f, 0x4914b2b9, 0x172442d7, 0xda8a0600, 0xa96f30bc, 0x163138aa, 0xe38dee4d,
        0xb0fb0e4e,
    ];
    for block in padded.chunks(64) {
        let mut w = [0; 68];
        for j in 0..68 {
            w[j] = if j < 16 {
                u32::from_be_bytes(block.as_chunks().0[j])
            } else {
                let x = w[j - 16] ^ w[j - 9] ^ w[j - 3].rotate_left(15);
                x ^ x.rotate_left(15) ^ x.rotate_left(23) ^ w[j - 13].rotate_left(7) ^ w[j - 6]
            };
        }
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = v;
        for j in 0..64 {
            let (t, ff, gg): (u32, _, _) = match j {
                ..16 => (0x79cc4519, a ^ b ^ c, e ^ f ^ g),
                _ => (0x7a879d8a, a & b | a & c | b & c, e & f | !e & g),
            };
            let ss1 = a
                .rotate_left(12)
                .wrapping_add(e)
                .wrapping_add(t.rotate_left(j as u32))
                .rotate_left(7);
            let tt1 = ff
                .wrapping_add(d)
                .wrapping_add(ss1 ^ a.rotate_left(12))
                .wrapping_add(w[j] ^ w[j + 4]);
            let tt2 = gg.wrapping_add(h).wrapping_add(ss1).wrapping_add(w[j]);
            (a, b, c, d) = (tt1, a, b.rotate_left(9), c);
            (e, f, g, h) =
                (tt2 ^ tt2.rotate_left(9) ^ tt2.rotate_left(17), e, f.rotate_left(19), g);
        }
        v = std::array::from_fn(|i| v[i] ^ [a, b, c, d, e, f, g, h][i]);
    }
    v.map(u32::to_be_bytes).concat().try_into().unwrap()
}

pub fn kdf(z: &[u8], len: usize) -> Vec<u8> {
    (1u32..).flat_map(|counter| sm3(&[z, &counter.to_be_bytes()].concat())).take(len).collect()
}

pub fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

/// Blocks are big-endian numbers here.
pub struct Sm4([u32; 32]);

impl Sm4 {
    pub fn new(key: &[u8]) -> Self {
        let mut k = words(number(key) ^ 0xa3b1bac6_56aa3350_677d9197_b27022dc);
        Self(std::array::from_fn(|i| {
            let constant = u32::from_be_bytes(std::array::from_fn(|j| (7 * (4 * i + j)) as u8));
            k = round(k, constant, &[13, 23]);
            k[3]
        }))
    }

    pub fn encrypt(&self, block: u128) -> u128 {
        let x = self.0.iter().fold(words(block), |x, &key| round(x, key, &[2, 10, 18, 24]));
        x.iter().rev().fold(0, |block, &word| block << 32 | u128::from(word))
    }

    pub fn ecb(&self, text: &[u8]) -> Vec<u8> {
        map_blocks(text, |block| self.encrypt(block))
    }

    pub fn cbc(&self, iv: &[u8], text: &[u8]) -> Vec<u8> {
        let mut previous = number(iv);
        map_blocks(text, |block| {
            previous = self.encrypt(previous ^ block);
            previous
        })
    }

    pub fn cfb(&self, iv: &[u8], text: &[u8]) -> Vec<u8> {
        let mut previous = number(iv);
        map_blocks(text, |block| {
            previous = self.encrypt(previous) ^ block;
            previous
        })
    }

    pub fn ofb(&self, iv: &[u8], text: &[u8]) -> Vec<u8> {
        let mut stream = number(iv);
        map_blocks(text, |block| {
            stream = self.encrypt(stream);
            stream ^ block
        })
    }

    pub fn ctr(&self, iv: &[u8], text: &[u8]) -> Vec<u8> {
        let mut counter = number(iv).wrapping_sub(1);
        map_blocks(text, |block| {
            counter = counter.wrapping_add(1);
            self.encrypt(counter) ^ block
        })
    }

    /// The ciphertext, then the tag.
    pub fn gcm(&self, nonce: &[u8], aad: &[u8], text: &[u8]) -> Vec<u8> {
        let h = self.encrypt(0);
        let ghash = |aad: &[u8], text: &[u8]| {
            let lengths = (8 * aad.len() as u128) << 64 | (8 * text.len() as u128);
            aad.chunks(16)
                .chain(text.chunks(16))
                .map(number)
                .chain([lengths])
                .fold(0, |y, x| ghash_product(y ^ x, h))
        };
        let first = if nonce.len() == 12 { number(nonce) | 1 } else { ghash(&[], nonce) };
        let mut low = first as u32;
        let mut sealed = map_blocks(text, |block| {
            low = low.wrapping_add(1);
            self.encrypt(first >> 32 << 32 | u128::from(low)) ^ block
        });
        sealed.extend((ghash(aad, &sealed) ^ self.encrypt(first)).to_be_bytes());
        sealed
    }

    /// Steals ciphertext if `text` is not whole blocks.
    pub fn xts(&self, mut tweak: u128, double: fn(u128) -> u128, text: &[u8]) -> Vec<u8> {
        let mut next = |block| {
            let this = tweak;
            tweak = double(tweak);
            self.encrypt(block ^ this) ^ this
        };
        let (whole, tail) = text.split_at(text.len() / 16 * 16);
        let mut out = map_blocks(whole, &mut next);
        if !tail.is_empty() {
            let last = out.split_off(whole.len() - 16);
            out.extend(next(number(&[tail, &last[tail.len()..]].concat())).to_be_bytes());
            out.extend(&last[..tail.len()]);
        }
        out
    }
}

pub fn ghash_double(x: u128) -> u128 {
    (x >> 1) ^ ((x & 1) * (0xe1 << 120))
}

pub fn ieee_double(x: u128) -> u128 {
    let x = x.swap_bytes();
    ((x << 1) ^ ((x >> 127) * 0x87)).swap_bytes()
}

pub fn ghash_product(a: u128, b: u128) -> u128 {
    (0..128).fold(0, |product, bit| ghash_double(product) ^ ((a >> bit & 1) * b))
}

/// A block, padded with zeros.
pub fn number(bytes: &[u8]) -> u128 {
    let mut block = [0; 16];
    block[..bytes.len()].copy_from_slice(bytes);
    u128::from_be_bytes(block)
}

fn map_blocks(text: &[u8], map: impl FnMut(u128) -> u128) -> Vec<u8> {
    let mut out =
        text.chunks(16).map(number).map(map).map(u128::to_be_bytes).collect::<Vec<_>>().concat();
    out.truncate(text.len());
    out
}

fn words(block: u128) -> [u32; 4] {
    [(block >> 96) as u32, (block >> 64) as u32, (block >> 32) as u32, block as u32]
}

fn round([a, b, c, d]: [u32; 4], key: u32, rotations: &[u32]) -> [u32; 4] {
    let s = u32::from_be_bytes((b ^ c ^ d ^ key).to_be_bytes().map(|byte| SBOX[usize::from(byte)]));
    [b, c, d, rotations.iter().fold(a ^ s, |sum, &bits| sum ^ s.rotate_left(bits))]
}

/// The standard's table, from its algebraic form.
static SBOX: LazyLock<[u8; 256]> = LazyLock::new(|| {
    let affine = |x: u8| [1, 3, 6, 7].iter().fold(x ^ 0xd3, |sum, &bits| sum ^ x.rotate_left(bits));
    let times = |a: u8, b: u8| {
        (0..8).rev().fold(0u8, |p, i| (p << 1) ^ ((p >> 7) * 0xf5) ^ ((b >> i & 1) * a))
    };
    std::array::from_fn(|x| {
        affine((1..=255).find(|&y| times(affine(x as u8), y) == 1).unwrap_or(0))
    })
});
