//! The round and the message expansion (GB/T 32905, 5.3), for any number of lanes.

use crate::backend::vector::Word;

/// One round. `early` is true of the first sixteen; `words` are the standard's W and W'.
#[inline(always)]
pub(super) fn round<W: Word>(state: [W; 8], early: bool, constant: W, words: [W; 2]) -> [W; 8] {
    let mut round = Round::new(state);
    round.first_quarter(constant);
    round.second_quarter(early, words[0]);
    round.third_quarter(early, words[1]);
    round.last_quarter();
    round.state
}

/// A round in four pieces of about equal work, which can be dealt out among another hash's rounds.
#[derive(Clone, Copy)]
pub(super) struct Round<W> {
    pub(super) state: [W; 8],
    ss1: W,
    ss2: W,
}

impl<W: Word> Round<W> {
    #[inline(always)]
    pub(super) fn new(state: [W; 8]) -> Self {
        Self { state, ss1: state[0], ss2: state[0] }
    }

    #[inline(always)]
    pub(super) fn first_quarter(&mut self, constant: W) {
        let a12 = self.state[0].rol(12);
        self.ss1 = a12.add(constant).add(self.state[4]).rol(7);
        self.ss2 = self.ss1 ^ a12;
    }

    /// Leaves TT2 in H.
    #[inline(always)]
    pub(super) fn second_quarter(&mut self, early: bool, w: W) {
        let [.., e, f, g, h] = &mut self.state;
        let gg = if early { f.xor3(*g, *e) } else { e.choose(*f, *g) };
        (*h, *f) = (h.add(w).add(gg).add(self.ss1), f.rol(19));
    }

    /// Leaves TT1 in D.
    #[inline(always)]
    pub(super) fn third_quarter(&mut self, early: bool, w_prime: W) {
        let [a, b, c, d, ..] = &mut self.state;
        let ff = if early { b.xor3(*c, *a) } else { a.majority(*b, *c) };
        *d = d.add(w_prime).add(ff).add(self.ss2);
    }

    #[inline(always)]
    pub(super) fn last_quarter(&mut self) {
        let [a, b, c, tt1, e, f, g, tt2] = self.state;
        self.state = [tt1, a, b.rol(9), c, permutation(tt2, 9), e, f, g];
    }
}

/// `W[j]` from `W[j - n]` for n = 16, 13, 9, 6 and 3.
#[inline(always)]
pub(super) fn expand<W: Word>([w16, w13, w9, w6, w3]: [W; 5]) -> W {
    after_p1(p1(before_p1(w16, w9, w3)), w13, w6)
}

// The three steps of `expand`, which can also be dealt out.

#[inline(always)]
pub(super) fn before_p1<W: Word>(w16: W, w9: W, w3: W) -> W {
    w16.xor3(w9, w3.rol(15))
}

#[inline(always)]
pub(super) fn p1<W: Word>(x: W) -> W {
    permutation(x, 15)
}

#[inline(always)]
pub(super) fn after_p1<W: Word>(x: W, w13: W, w6: W) -> W {
    x.xor3(w13.rol(7), w6)
}

/// P0 (9 bits) and P1 (15). The second rotation is a byte more than the first, which is one shuffle
/// where a vector rotation takes three instructions.
#[inline(always)]
fn permutation<W: Word>(x: W, bits: u32) -> W {
    let rotated = x.rol(bits);
    x.xor3(rotated, rotated.rol(8))
}
