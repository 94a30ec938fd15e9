//! The round and the message expansion (GB/T 32905, 5.3), for any number of lanes.

use crate::backend::vector::Word;

/// One round. `early` is true of the first sixteen; `words` are the standard's W and W'.
#[inline(always)]
pub(super) fn round<W: Word>(state: [W; 8], early: bool, constant: W, words: [W; 2]) -> [W; 8] {
    let mut round = Round::new(state);
    macro_rules! pieces {
        ($($piece:literal)+) => {$(
            round.piece($piece, early, constant, words);
        )+};
    }
    pieces!(0 1 2 3 4 5 6 7);
    round.state
}

/// A round in eight pieces of about equal work, which can be dealt out among another hash's rounds.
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

    /// Runs one piece, and returns the one or two words that it changed. TT1 grows in D, and TT2 in H.
    #[inline(always)]
    pub(super) fn piece(
        &mut self,
        piece: usize,
        early: bool,
        constant: W,
        words: [W; 2],
    ) -> [W; 2] {
        let Self { state: [a, b, c, d, e, f, g, h], ss1, ss2 } = self;
        match piece {
            0 => {
                *ss2 = a.rol(12);
                *ss1 = ss2.add(constant).add(*e);
            }
            1 => {
                *ss1 = ss1.rol(7);
                *ss2 = *ss2 ^ *ss1;
            }
            2 => *h = h.add(words[0]).add(*ss1),
            3 => *h = h.add(if early { f.xor3(*g, *e) } else { e.choose(*f, *g) }),
            4 => *h = p0(*h),
            5 => *d = d.add(words[1]).add(*ss2),
            6 => *d = d.add(if early { b.xor3(*c, *a) } else { a.majority(*b, *c) }),
            _ => self.state = [*d, *a, b.rol(9), *c, *h, *e, f.rol(19), *g],
        }
        match piece {
            0 | 1 => [self.ss1, self.ss2],
            2..5 => [self.state[7]; 2],
            5 | 6 => [self.state[3]; 2],
            _ => [self.state[2], self.state[6]],
        }
    }
}

/// `W[j]` from `W[j - n]` for n = 16, 13, 9, 6 and 3.
#[inline(always)]
pub(super) fn expand<W: Word>([w16, w13, w9, w6, w3]: [W; 5]) -> W {
    p1_plus(before_p1(w16, w9, w3), w13) ^ w6
}

// The steps of `expand`, which can also be dealt out.

#[inline(always)]
pub(super) fn before_p1<W: Word>(w16: W, w9: W, w3: W) -> W {
    w16.xor3(w9, w3.rol(15))
}

/// `P1(x) ^ (w13 <<< 7)`. P1's rotations, by 15 and 23, are whole bytes more than 7. So the three
/// share one rotation, which takes three vector instructions where one by bytes is a shuffle.
#[inline(always)]
pub(super) fn p1_plus<W: Word>(x: W, w13: W) -> W {
    x ^ w13.xor3(x.rol(8), x.rol(16)).rol(7)
}

/// Its rotations, by 9 and 17, are likewise a byte apart.
#[inline(always)]
fn p0<W: Word>(x: W) -> W {
    let rotated = x.rol(9);
    x.xor3(rotated, rotated.rol(8))
}
