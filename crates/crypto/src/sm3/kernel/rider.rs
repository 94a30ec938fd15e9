//! The KDF's lanes, dealt out a few instructions at a time among the rounds of C3.
//!
//! Those rounds keep the integer unit busy and leave the vector unit idle. They also leave no
//! register to spare, so all that the lanes read is behind one pointer, and nothing here branches:
//! a pass's first sixteen rounds, which differ from the rest, run beforehand.

use super::counter::Counters;
use super::round::Round;
use crate::backend::schedule::{SM3_CONSTANTS, reload};
use crate::backend::vector::Vector;

/// One pass of the KDF in progress.
pub(super) struct Pass<'a, V> {
    lanes: Round<V>,
    plan: &'a mut Plan<V>,
}

/// The inputs of a pass's last 48 rounds.
pub(super) struct Plan<V>([Leg<V>; 8]);

/// The inputs of six rounds. W and W' are each a term for the lane and a term for the pass.
#[derive(Clone, Copy)]
struct Leg<V> {
    constants: [V; 6],
    by_lane: [[V; 6]; 2],
    by_pass: [[u32; 6]; 2],
}

impl<V: Vector> Plan<V> {
    #[inline(always)]
    pub(super) fn new(cpu: V::Cpu) -> Self {
        let zeros = [V::splat(cpu, 0); 6];
        let blank = Leg { constants: zeros, by_lane: [zeros; 2], by_pass: [[0; 6]; 2] };
        let mut plan = Self([blank; 8]);
        for (j, i) in (16..64).zip(0..) {
            let (leg, w) = (&mut plan.0[i / 6], Counters::by_lane::<V>(cpu, j));
            leg.constants[i % 6] = V::splat(cpu, SM3_CONSTANTS[j]);
            leg.by_lane[0][i % 6] = w;
            leg.by_lane[1][i % 6] = w ^ Counters::by_lane(cpu, j + 4);
        }
        plan
    }
}

impl<'a, V: Vector> Pass<'a, V> {
    /// How many blocks of C3 it rides through: each lane's digest masks half a block.
    pub(super) const SPAN: usize = V::LANES / 2;

    #[inline(always)]
    pub(super) fn new(cpu: V::Cpu, plan: &'a mut Plan<V>) -> Self {
        Self { lanes: Round::new([V::splat(cpu, 0); 8]), plan }
    }

    /// Starts on the next counters.
    #[inline(always)]
    pub(super) fn start(&mut self, counters: &Counters) {
        let words = &counters.expanded()[16..];
        for (i, leg) in self.plan.0.iter_mut().enumerate() {
            for j in 0..6 {
                leg.by_pass[0][j] = words[6 * i + j];
                leg.by_pass[1][j] = words[6 * i + j] ^ words[6 * i + j + 4];
            }
        }
        self.lanes = Round::new(counters.first_sixteen(self.lanes.state[0].cpu()));
    }

    /// Its share of the rounds for one block of its span.
    #[inline(always)]
    pub(super) fn rider(&mut self, block: usize) -> Rider<'_, V> {
        let first = block * (8 / Self::SPAN);
        Rider { lanes: &mut self.lanes, legs: [&self.plan.0[first], &self.plan.0[(first + 1) % 8]] }
    }

    #[inline(always)]
    pub(super) fn finish(&self, counters: &mut Counters, out: &mut [u8]) {
        counters.finish(self.lanes.state, out);
    }
}

/// The part of a pass that rides through one block.
pub(super) struct Rider<'a, V> {
    lanes: &'a mut Round<V>,
    /// Sixteen lanes need only the first.
    legs: [&'a Leg<V>; 2],
}

impl<V: Vector> Rider<'_, V> {
    /// Runs what comes before this round of C3.
    #[inline(always)]
    pub(super) fn step(&mut self, round: usize) {
        let quarters = 4 * 48 / Pass::<V>::SPAN;
        let turn = round * quarters / 64;
        if turn == (round + 1) * quarters / 64 {
            return;
        }
        let (leg, j) = (turn / 24, turn / 4 % 6);
        match turn % 4 {
            0 => self.lanes.first_quarter(reload(&self.legs[leg]).constants[j]),
            1 => self.lanes.second_quarter(false, reload(&self.legs[leg]).word(0, j)),
            2 => self.lanes.third_quarter(false, reload(&self.legs[leg]).word(1, j)),
            _ => self.lanes.last_quarter(),
        }
    }
}

impl<V: Vector> Leg<V> {
    #[inline(always)]
    fn word(&self, which: usize, j: usize) -> V {
        let by_lane = self.by_lane[which][j];
        by_lane ^ V::splat(by_lane.cpu(), self.by_pass[which][j])
    }
}
