//! SM4's round function from AES-NI, Arm's AES instructions or GFNI.
//!
//! The state and the round keys stay multiplied by [`BASIS`], the linear part of the map that comes
//! before the inversion, so a round starts with the inversion itself. What follows it (the S-box's
//! last map, the linear layer, and `BASIS` again) is a sum of bytewise maps, each rotated by whole
//! bytes. With R for a rotation by one byte, the cipher's layer is `a + R b + R^2 b + R^3 (a + b)`.

use super::affine::{Affine, Field, tabulate};
#[cfg(target_arch = "x86_64")]
use crate::backend::vector::Gfni;
use crate::backend::vector::{Aes, Vector};

/// Adds a round function of `t` to `sum`. Everything is in the basis.
pub(super) trait Sbox<V: Vector>: Copy {
    /// Whether a round takes so many registers that the state is better kept in memory.
    const CRAMPED: bool = false;

    /// Into the basis.
    fn enter(x: V) -> V;
    /// Out of the basis.
    fn leave(x: V) -> V;
    /// T, in the fewest instructions.
    fn mix(t: V, sum: V) -> V;
    /// As [`Self::mix`], but of the `t` that came [`LAG`] calls before. No step of a call then waits
    /// for another, so the processor's queue does not fill with instructions that cannot run yet.
    #[inline(always)]
    fn mix_staged(stages: &mut Stages<V>, t: V, sum: V) -> V {
        let [oldest, older, old, ..] = *stages;
        *stages = [older, old, t, t, t];
        Self::mix(oldest, sum)
    }
    /// T, in the shortest time from `t`. `UNIFORM` promises that all lanes are equal.
    fn mix_soon<const UNIFORM: bool>(t: V, sum: V) -> V;
    /// The key schedule's T', for equal lanes.
    fn mix_key(t: V, sum: V) -> V;
}

/// What is in flight between calls of [`Sbox::mix_staged`].
pub(super) type Stages<V> = [V; 5];
pub(super) const LAG: usize = 3;

/// The S-box up to its inversion. Round keys carry its constant.
pub(super) const BEFORE: Affine = Field::Aes.before();
const BASIS: Affine = BEFORE.linear();

/// From an inverse to its share, `bytes` further up the word, of a sum of rotations.
const fn term(rotations: &[u32], bytes: u32) -> Affine {
    const fn share(rotations: &[u32], bit: usize) -> u32 {
        match rotations {
            [] => 0,
            [first, rest @ ..] => (1u32 << bit).rotate_left(*first) ^ share(rest, bit),
        }
    }
    let layer = Affine {
        columns: tabulate!(8, |i| (share(rotations, i) >> (8 * bytes)) as u8),
        constant: 0,
    };
    Field::Aes.after().then(layer).then(BASIS)
}

const LAYER: &[u32] = &[0, 2, 10, 18, 24];
const KEY_LAYER: &[u32] = &[0, 13, 23];
const A: Affine = term(LAYER, 0);
const B: Affine = term(LAYER, 1);
const KEY_TERMS: [Affine; 4] =
    [term(KEY_LAYER, 0), term(KEY_LAYER, 1), term(KEY_LAYER, 2), term(KEY_LAYER, 3)];

/// `sum + a + R b + R^2 b + R^3 (a + b)` in two rotations.
#[inline(always)]
fn spread<V: Vector>(a: V, b: V, sum: V) -> V {
    let even = a ^ b.rol(16);
    sum.xor3(even, (even ^ b).rol(24))
}

/// `sum` plus each term, rotated by its index in bytes, with the first on the longer path.
#[inline(always)]
fn spread_four<V: Vector>([t0, t1, t2, t3]: [V; 4], sum: V) -> V {
    ((sum ^ t0).opaque() ^ t1.rol(8)).opaque() ^ (t2.rol(16) ^ t3.rol(24)).opaque()
}

/// Inverts with the last round of AES, and does each bytewise map as two 16-entry shuffles.
#[derive(Clone, Copy)]
pub(super) struct ByAes;

/// Undoes the affine map that ends AES's S-box.
const FROM_AES: Affine = Affine::circulant(0x1f, 0x63).inverse();
const UNSHIFT_ROWS: [u8; 16] = tabulate!(16, |i| (13 * i % 16) as u8);

/// A map's values on the low four bits of a byte, and on the high four.
const fn tables(map: Affine) -> [[u8; 16]; 2] {
    [tabulate!(16, |i| map.apply(i as u8)), tabulate!(16, |i| map.linear().apply(16 * i as u8))]
}

#[inline(always)]
fn halves<V: Aes>([low, high]: [V; 2], tables: &[[u8; 16]; 2]) -> [V; 2] {
    [low.look_up(V::repeat(low.cpu(), &tables[0])), high.look_up(V::repeat(low.cpu(), &tables[1]))]
}

#[inline(always)]
fn map<V: Aes>(nibbles: [V; 2], tables: &[[u8; 16]; 2]) -> V {
    let [low, high] = halves(nibbles, tables);
    low ^ high
}

/// The layer's `a` and `b`, from the nibbles of AES's S-box.
#[inline(always)]
fn terms<V: Aes>(s: [V; 2]) -> [V; 2] {
    [map(s, &const { tables(FROM_AES.then(A)) }), map(s, &const { tables(FROM_AES.then(B)) })]
}

impl<V: Aes> Sbox<V> for ByAes {
    /// Its constants fill nine of x86's sixteen.
    const CRAMPED: bool = cfg!(target_arch = "x86_64");

    #[inline(always)]
    fn enter(x: V) -> V {
        map(x.nibbles(), &const { tables(BASIS) })
    }

    #[inline(always)]
    fn leave(x: V) -> V {
        map(x.nibbles(), &const { tables(BASIS.inverse()) })
    }

    #[inline(always)]
    fn mix(t: V, sum: V) -> V {
        let [a, b] = terms(t.permute(&UNSHIFT_ROWS).aes_last().nibbles());
        spread(a, b, sum)
    }

    /// The order is measured.
    #[inline(always)]
    fn mix_staged(stages: &mut Stages<V>, t: V, sum: V) -> V {
        let [a, b, low, high, inverse] = *stages;
        let t = t.permute(&UNSHIFT_ROWS);
        t.anchor();
        let sum = spread(a, b, sum);
        sum.anchor();
        let [a, b] = terms([low, high]);
        a.anchor();
        b.anchor();
        let [low, high] = inverse.nibbles();
        low.anchor();
        high.anchor();
        *stages = [a, b, low, high, t.aes_last()];
        stages[4].anchor();
        sum
    }

    /// MixColumns is `2 + R + R^2 + 3 R^3`, so `b` of it leaves only `(1 + R^3)(a + 2 b)` to add.
    #[inline(always)]
    fn mix_soon<const UNIFORM: bool>(t: V, sum: V) -> V {
        const REST: Affine = {
            let (a, b) = (FROM_AES.then(A).linear(), FROM_AES.then(B).linear());
            Affine {
                columns: tabulate!(8, |i| a.columns[i] ^ b.apply(Field::Aes.multiply(1 << i, 2))),
                constant: 0,
            }
        };
        // ShiftRows does nothing to equal columns.
        let t = if UNIFORM { t } else { t.permute(&UNSHIFT_ROWS) };
        let (mixed, plain) = (t.aes_full(), t.aes_last());
        let (plain, mixed) = (plain.nibbles(), mixed.nibbles());
        let rest = map(plain, &const { tables(REST) }).opaque();
        let [low, high] = halves(mixed, &const { tables(FROM_AES.then(B)) });
        (((sum ^ low).opaque() ^ high).opaque() ^ rest).opaque() ^ rest.rol(24)
    }

    #[inline(always)]
    fn mix_key(t: V, sum: V) -> V {
        let s = t.aes_last().nibbles();
        let terms = [
            map(s, &const { tables(FROM_AES.then(KEY_TERMS[0])) }),
            map(s, &const { tables(FROM_AES.then(KEY_TERMS[1])) }),
            map(s, &const { tables(FROM_AES.then(KEY_TERMS[2])) }),
            map(s, &const { tables(FROM_AES.then(KEY_TERMS[3])) }),
        ];
        spread_four(terms, sum)
    }
}

/// Inverts and does a bytewise map in one instruction.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(super) struct ByGfni;

/// GFNI takes a matrix by rows, the first in the top byte.
#[cfg(target_arch = "x86_64")]
const fn matrix(map: Affine) -> u64 {
    let (mut rows, mut i) = (0, 0);
    while i < 64 {
        rows |= (map.columns[i % 8] as u64 >> (7 - i / 8) & 1) << i;
        i += 1;
    }
    rows
}

#[cfg(target_arch = "x86_64")]
macro_rules! of_inverse {
    ($x:expr, $map:expr) => {
        $x.affine_of_inverse::<{ $map.constant as i32 }>(const { matrix($map) })
    };
}

#[cfg(target_arch = "x86_64")]
impl<V: Gfni> Sbox<V> for ByGfni {
    #[inline(always)]
    fn enter(x: V) -> V {
        x.linear(const { matrix(BASIS) })
    }

    #[inline(always)]
    fn leave(x: V) -> V {
        x.linear(const { matrix(BASIS.inverse()) })
    }

    #[inline(always)]
    fn mix(t: V, sum: V) -> V {
        spread(of_inverse!(t, A), of_inverse!(t, B), sum)
    }

    #[inline(always)]
    fn mix_soon<const UNIFORM: bool>(t: V, sum: V) -> V {
        let b = of_inverse!(t, B);
        spread_four([of_inverse!(t, A), b, b, of_inverse!(t, term(LAYER, 3))], sum)
    }

    #[inline(always)]
    fn mix_key(t: V, sum: V) -> V {
        let (t1, t2) = (of_inverse!(t, KEY_TERMS[1]), of_inverse!(t, KEY_TERMS[2]));
        let t3 = of_inverse!(t, KEY_TERMS[3]);
        spread_four([of_inverse!(t, KEY_TERMS[0]), t1, t2, t3], sum)
    }
}
