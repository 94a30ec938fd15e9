//! The KDF's lanes, dealt out a few instructions at a time among the rounds of C3.
//!
//! Those rounds keep the integer unit busy and leave the vector unit idle. They also leave few
//! registers, so all that the lanes read is behind one pointer. The cache of decoded instructions
//! holds one block's code and not two, but a pass's first sixteen rounds differ from the rest. So two
//! passes are in flight, and every block carries early rounds of one and late rounds of the other.

use super::counter::Counters;
use super::round::Round;
use crate::backend::schedule::SM3_CONSTANTS;
use crate::backend::vector::Vector;

/// The two passes in flight, and the inputs of their rounds.
pub(super) struct Passes<V> {
    younger: [V; 8],
    older: [V; 8],
    legs: [Leg<V>; 8],
}

/// The inputs of two early rounds and six late ones.
#[derive(Clone, Copy)]
struct Leg<V> {
    /// Each round's constant, W and W'.
    early: [[V; 3]; 2],
    /// Likewise, but of W and W' only the terms for the lanes.
    late: [[V; 3]; 6],
    /// The terms of W and W' for the pass. Two spare words make each a whole vector.
    by_pass: [[u32; 8]; 2],
}

impl<V: Vector> Passes<V> {
    /// How many blocks of C3 move a pass on by one stage: each lane's digest masks half a block.
    pub(super) const SPAN: usize = V::LANES / 2;
    const LEGS_PER_BLOCK: usize = 8 / Self::SPAN;

    #[inline(always)]
    pub(super) fn new(cpu: V::Cpu) -> Self {
        let zero = V::splat(cpu, 0);
        let blank = Leg { early: [[zero; 3]; 2], late: [[zero; 3]; 6], by_pass: [[0; 8]; 2] };
        Self { younger: [zero; 8], older: [zero; 8], legs: [blank; 8] }
    }

    /// Runs the early rounds of the next counters, which nothing hides.
    #[inline(always)]
    pub(super) fn prime(&mut self, cpu: V::Cpu, counters: &Counters) {
        for j in 0..16 {
            self.set_early(cpu, counters, j);
        }
        for (i, j) in (16..64).enumerate() {
            let w = Counters::by_lane::<V>(cpu, j);
            self.legs[i / 6].late[i % 6] =
                [V::splat(cpu, SM3_CONSTANTS[j]), w, w ^ Counters::by_lane(cpu, j + 4)];
        }
        self.younger = counters.first_sixteen(cpu);
    }

    /// Moves the younger pass up, and starts another.
    #[inline(always)]
    pub(super) fn start(&mut self, cpu: V::Cpu, counters: &mut Counters) {
        for (leg, j) in self.legs.iter_mut().zip((16..).step_by(6)) {
            leg.by_pass = counters.by_pass(j);
        }
        counters.advance(V::LANES as u32);
        // The counter reaches no other early round: below W[20], it is only in words 0, 16 and 19.
        for j in [0, 12, 15] {
            self.set_early(cpu, counters, j);
        }
        self.older = self.younger;
        self.younger = counters.prefix(cpu);
    }

    #[inline(always)]
    fn set_early(&mut self, cpu: V::Cpu, counters: &Counters, j: usize) {
        let [w, w_prime] = counters.words(cpu, j);
        self.legs[j / 2].early[j % 2] = [V::splat(cpu, SM3_CONSTANTS[j]), w, w_prime];
    }

    /// Their share of the rounds for one block of a span.
    #[inline(always)]
    pub(super) fn rider(&mut self, block: usize) -> Rider<'_, V> {
        Rider {
            lanes: Round::new(self.younger),
            younger: &mut self.younger,
            older: &mut self.older,
            legs: &self.legs[block * Self::LEGS_PER_BLOCK..][..Self::LEGS_PER_BLOCK],
        }
    }

    /// Writes the older pass's digests.
    #[inline(always)]
    pub(super) fn finish(&self, counters: &Counters, out: &mut [u8]) {
        counters.finish(self.older, out);
    }
}

/// What rides through one block: the early rounds of its legs, and then their late rounds.
pub(super) struct Rider<'a, V> {
    lanes: Round<V>,
    younger: &'a mut [V; 8],
    older: &'a mut [V; 8],
    legs: &'a [Leg<V>],
}

impl<V: Vector> Rider<'_, V> {
    /// Runs a piece of a round in each of C3's slots, or with sixteen lanes in every other one.
    #[inline(always)]
    pub(super) fn step(&mut self, slot: usize) {
        let legs = Passes::<V>::LEGS_PER_BLOCK;
        if !(slot * legs).is_multiple_of(2) {
            return;
        }
        let turn = slot * legs / 2;
        // A piece reads at most one input, and the others are compiled away.
        let (constant, words) =
            (self.input(turn / 8, 0), [self.input(turn / 8, 1), self.input(turn / 8, 2)]);
        let [one, other] = self.lanes.piece(turn % 8, slot < 32, constant, words);
        one.anchor();
        other.anchor();
        if turn + 1 == 16 * legs {
            *self.younger = self.lanes.state;
            one.anchor(); // So that the two passes are never both in registers.
            self.lanes = Round::new(*self.older);
        } else if turn + 1 == 64 * legs {
            *self.older = self.lanes.state;
        }
    }

    /// The constant, W or W' of one of this block's rounds.
    #[inline(always)]
    fn input(&self, index: usize, which: usize) -> V {
        let Some(late) = index.checked_sub(2 * Passes::<V>::LEGS_PER_BLOCK) else {
            return self.legs[index / 2].early[index % 2][which];
        };
        let (leg, j) = (&self.legs[late / 6], late % 6);
        let term = leg.late[j][which];
        if which == 0 { term } else { term ^ V::splat(term.cpu(), leg.by_pass[which - 1][j]) }
    }
}
