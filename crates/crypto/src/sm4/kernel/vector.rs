//! The cipher on a vector unit that can invert in AES's field.

use super::affine::tabulate;
use super::sbox::{BEFORE, LAG, Sbox};
use super::{Block, CK, Cipher, FK, RoundKeys};
use crate::backend::vector::{Cpu, Vector};

/// A loop over the rounds, unrolled by four so that the state's words stay in their registers.
macro_rules! each_round {
    (|$round:ident| $body:expr) => {
        for quad in 0..8 {
            each_round!(quad, $round, $body, 0 1 2 3);
        }
    };
    ($quad:ident, $round:ident, $body:expr, $($i:literal)+) => {$(
        let $round = 4 * $quad + $i;
        $body;
    )+};
}

/// `GROUPS` is how many groups it takes to keep the vector unit busy through a round's latency.
#[derive(Clone, Copy)]
pub(super) struct Vectors<C, S, const GROUPS: usize>(pub(super) C, pub(super) S);

impl<C, S, const GROUPS: usize> Cipher for Vectors<C, S, GROUPS>
where
    C: Cpu,
    S: Sbox<C::Narrow> + Sbox<C::Wide>,
{
    type Cpu = C;
    const GROUPS: usize = GROUPS;

    #[inline(always)]
    fn cpu(self) -> C {
        self.0
    }

    #[inline(always)]
    fn enter(x: C::Wide) -> C::Wide {
        S::enter(x)
    }

    #[inline(always)]
    fn leave(x: C::Wide) -> C::Wide {
        S::leave(x)
    }

    #[inline(always)]
    fn rounds(self, keys: &RoundKeys, groups: &mut [[C::Wide; 4]]) {
        macro_rules! by_count {
            ($($count:literal => $rounds:ident),+) => {$(
                if const { $count <= GROUPS } && let Ok(groups) = <&mut [_; $count]>::try_from(&mut *groups) {
                    return self.0.run(#[inline(always)] move || $rounds::<_, S, $count>(keys, groups));
                }
            )+};
        }
        by_count!(2 => few, 1 => few);
        if const { <S as Sbox<C::Wide>>::CRAMPED } {
            by_count!(8 => whole_batch, 4 => many, 3 => many);
            return self.0.run(
                #[inline(always)]
                move || in_memory::<_, S>(keys, groups),
            );
        }
        by_count!(8 => many, 7 => many, 6 => many, 5 => many, 4 => many, 3 => many);
    }

    #[inline(always)]
    fn expand(self, key: &Block, keys: &mut RoundKeys) {
        expand::<C::Narrow, S, false>(self.0, key, keys);
    }

    #[inline(always)]
    fn expand_and_encrypt_zero(self, key: &Block, keys: &mut RoundKeys) -> Block {
        expand::<C::Narrow, S, true>(self.0, key, keys)
    }

    #[inline(always)]
    fn chain(self, keys: &RoundKeys, iv: &Block, blocks: &mut [Block]) {
        let mut x = broadcast::<C::Narrow, S>(self.0, iv);
        for block in blocks {
            let text = broadcast::<C::Narrow, S>(self.0, block);
            for i in 0..4 {
                x[i] = x[i] ^ text[i].opaque();
            }
            let mut state = Eager::new(x, Vector::splat(self.0, keys[0]));
            each_round!(
                |round| state.round::<S, true>(Vector::splat(self.0, keys[(round + 1) % 32]))
            );
            x = state.output();
            *block = collect::<_, S>(x);
        }
    }
}

/// The rounds of enough groups to be bound by throughput.
#[inline(always)]
fn many<V: Vector, S: Sbox<V>, const N: usize>(keys: &RoundKeys, groups: &mut [[V; 4]; N]) {
    let cpu = groups[0][0].cpu();
    let mut x = *groups;
    for keys in keys.as_chunks::<4>().0 {
        macro_rules! two_rounds {
            ($a:literal $b:literal, $c:literal $d:literal) => {
                let mut shared = [x[0][0]; N];
                for g in 0..N {
                    shared[g] = (x[g][$c] ^ x[g][$d]).opaque();
                    x[g][$a] = S::mix(shared[g].xor3(V::splat(cpu, keys[$a]), x[g][$b]), x[g][$a]);
                }
                for g in 0..N {
                    x[g][$b] = S::mix(shared[g].xor3(V::splat(cpu, keys[$b]), x[g][$a]), x[g][$b]);
                }
            };
        }
        two_rounds!(0 1, 2 3);
        two_rounds!(2 3, 0 1);
    }
    *groups = x;
}

/// As [`many`], for more than [`LAG`] groups that stay in memory. One group's round is completed as
/// a later one's is started.
#[inline(always)]
fn in_memory<V: Vector, S: Sbox<V>>(keys: &RoundKeys, groups: &mut [[V; 4]]) {
    #[inline(always)]
    fn input<V: Vector>(x: &[V; 4], round: usize, key: V) -> V {
        ((key ^ x[(round + 1) % 4]).opaque() ^ x[(round + 2) % 4]).opaque() ^ x[(round + 3) % 4]
    }
    let cpu = groups[0][0].cpu();
    let mut key = V::splat(cpu, keys[0]);
    let mut stages = [key; _];
    for group in &groups[..LAG] {
        S::mix_staged(&mut stages, input(group, 0, key), key);
    }
    for round in 0..32 {
        let turn = groups.len() - LAG;
        for g in 0..turn {
            let t = input(&groups[g + LAG], round, key);
            groups[g][round % 4] = S::mix_staged(&mut stages, t, groups[g][round % 4]);
        }
        key = V::splat(cpu, keys[(round + 1) % 32]);
        for g in 0..LAG {
            let t = input(&groups[g], round + 1, key);
            groups[turn + g][round % 4] =
                S::mix_staged(&mut stages, t, groups[turn + g][round % 4]);
        }
    }
}

/// [`in_memory`], unrolled.
#[inline(always)]
fn whole_batch<V: Vector, S: Sbox<V>, const N: usize>(keys: &RoundKeys, groups: &mut [[V; 4]; N]) {
    in_memory::<V, S>(keys, groups);
}

/// The rounds of so few groups that latency is all.
#[inline(always)]
fn few<V: Vector, S: Sbox<V>, const N: usize>(keys: &RoundKeys, groups: &mut [[V; 4]; N]) {
    let cpu = groups[0][0].cpu();
    let mut states = [Eager::new(groups[0], V::splat(cpu, keys[0])); N];
    for g in 1..N {
        states[g] = Eager::new(groups[g], V::splat(cpu, keys[0]));
    }
    each_round!(|round| for state in &mut states {
        state.round::<S, false>(V::splat(cpu, keys[(round + 1) % 32]));
    });
    for g in 0..N {
        groups[g] = states[g].words;
    }
}

/// The key schedule. A block's rounds can follow one step behind it, almost for nothing.
#[inline(always)]
fn expand<V: Vector, S: Sbox<V>, const ENCRYPT_ZERO: bool>(
    cpu: V::Cpu,
    key: &Block,
    keys: &mut RoundKeys,
) -> Block {
    const CONSTANTS: RoundKeys = tabulate!(32, |i| {
        let bytes = CK[i].to_le_bytes();
        u32::from_le_bytes(tabulate!(4, |j| BEFORE.apply(bytes[j])))
    });
    let offset = V::splat(cpu, u32::from_le_bytes([BEFORE.constant; 4]));
    let seed = (u128::from_be_bytes(*key) ^ FK).to_be_bytes();
    let mut schedule = Eager::new(broadcast::<V, S>(cpu, &seed), V::splat(cpu, CONSTANTS[0]));
    schedule.key_round::<S>(V::splat(cpu, CONSTANTS[1]));
    let mut round_key = schedule.words[3] ^ offset;
    let mut zero = Eager::new([V::splat(cpu, 0); 4], round_key);
    each_round!(|round| {
        keys[round] = u32::from_le_bytes(round_key.part(0).as_chunks().0[0]);
        schedule.key_round::<S>(V::splat(cpu, CONSTANTS[(round + 2) % 32]));
        round_key = schedule.words[3] ^ offset;
        if ENCRYPT_ZERO {
            zero.round::<S, true>(round_key);
        }
    });
    collect::<V, S>(zero.output())
}

/// A state that computes the next round's input directly, and the new word from that. This takes
/// the XORs that come before the S-box off the chain from round to round.
#[derive(Clone, Copy)]
struct Eager<V> {
    words: [V; 4],
    input: V,
}

impl<V: Vector> Eager<V> {
    #[inline(always)]
    fn new(words: [V; 4], first_key: V) -> Self {
        Self { words, input: words[1] ^ words[2].xor3(words[3], first_key).opaque() }
    }

    /// After the last round, `next_key` can be anything.
    #[inline(always)]
    fn round<S: Sbox<V>, const UNIFORM: bool>(&mut self, next_key: V) {
        let [others, sum] = self.known_terms(next_key);
        self.advance(S::mix_soon::<UNIFORM>(self.input, sum), others);
    }

    #[inline(always)]
    fn key_round<S: Sbox<V>>(&mut self, next_constant: V) {
        let [others, sum] = self.known_terms(next_constant);
        self.advance(S::mix_key(self.input, sum), others);
    }

    /// The next input less the new word, and less the round function.
    #[inline(always)]
    fn known_terms(self, next_key: V) -> [V; 2] {
        let others = self.words[2].xor3(next_key, self.words[3]).opaque();
        [others, (self.words[0] ^ others).opaque()]
    }

    #[inline(always)]
    fn advance(&mut self, input: V, others: V) {
        let ([_, b, c, d], input) = (self.words, input.opaque());
        *self = Self { words: [b, c, d, input ^ others], input };
    }

    #[inline(always)]
    fn output(self) -> [V; 4] {
        let [a, b, c, d] = self.words;
        [d, c, b, a]
    }
}

/// Each word of one block, in the basis, in all lanes.
#[inline(always)]
fn broadcast<V: Vector, S: Sbox<V>>(cpu: V::Cpu, block: &Block) -> [V; 4] {
    let words = S::enter(V::load(cpu, block).swap_bytes());
    V::transpose([words; 4])
}

#[inline(always)]
fn collect<V: Vector, S: Sbox<V>>(words: [V; 4]) -> Block {
    S::leave(V::transpose(words)[0]).swap_bytes().part(0)
}
