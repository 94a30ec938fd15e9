//! CTR (GB/T 17964), and the keystream that it shares with GCM and CCM.

use super::kernel::{self, RoundKeys, xor};
use super::{BLOCK_LEN, Block, KEY_LEN};
use crate::wipe::Wiped;

/// One CTR message, in pieces of any length. The whole IV is the counter: big-endian, and wrapping.
#[derive(Clone)]
pub struct Ctr {
    keys: Wiped<u32, 32>,
    stream: Keystream,
}

impl Ctr {
    /// Starts a message. Never use a counter value twice under one key.
    pub fn new(key: &[u8; KEY_LEN], iv: &Block) -> Self {
        let mut ctr = Self {
            keys: Wiped::default(),
            stream: Keystream::new(u128::from_be_bytes(*iv), u128::MAX),
        };
        kernel::expand(key, &mut ctr.keys);
        ctr
    }

    /// Starts another message under the same key. With `iv + n`, that is block `n` of the first.
    pub fn restart(&mut self, iv: &Block) {
        (self.stream.counter, self.stream.used) = (u128::from_be_bytes(*iv), AHEAD);
    }

    /// Encrypts or decrypts the next piece.
    pub fn apply(&mut self, data: &mut [u8]) {
        self.stream.apply(&self.keys, data);
    }
}

/// How much keystream is made for a small piece. Sixteen blocks take little longer than one.
const AHEAD: usize = 16 * BLOCK_LEN;

/// A position in a counter's keystream.
#[derive(Clone)]
pub(super) struct Keystream {
    /// The first that is not yet encrypted.
    counter: u128,
    /// The bits of the counter that count: the low 32, or all.
    counting: u128,
    ahead: Wiped<u8, AHEAD>,
    used: usize,
}

impl Keystream {
    pub(super) fn new(counter: u128, counting: u128) -> Self {
        Self { counter, counting, ahead: Wiped::default(), used: AHEAD }
    }

    pub(super) fn apply(&mut self, keys: &RoundKeys, mut data: &mut [u8]) {
        loop {
            let (head, rest) = data.split_at_mut(data.len().min(AHEAD - self.used));
            xor(head, &self.ahead[self.used..]);
            self.used += head.len();
            if rest.is_empty() {
                return;
            }
            // The kernel counts in 32 bits, so a run stops where those would carry into the rest.
            // GCM's counter, which can be secret, never carries.
            let room = if self.counting > u32::MAX.into() {
                (1 << 32) - u64::from(self.counter as u32)
            } else {
                1 << 32
            };
            let room =
                usize::try_from(room * BLOCK_LEN as u64).unwrap_or(usize::MAX - (BLOCK_LEN - 1));
            let len;
            if rest.len() < AHEAD {
                len = room.min(AHEAD);
                self.used = AHEAD - len;
                self.ahead.fill(0);
                kernel::counters(keys, self.counter, &mut self.ahead[self.used..], None);
                data = rest;
            } else {
                len = room.min(rest.len());
                let run;
                (run, data) = rest.split_at_mut(len);
                let partial = (len % BLOCK_LEN > 0)
                    .then(|| (self.counter as u32).wrapping_add((len / BLOCK_LEN) as u32));
                self.ahead[AHEAD - BLOCK_LEN..].copy_from_slice(&kernel::counters(
                    keys,
                    self.counter,
                    run,
                    partial,
                ));
                self.used = AHEAD - len.wrapping_neg() % BLOCK_LEN;
            }
            let next = self.counter.wrapping_add(len.div_ceil(BLOCK_LEN) as u128);
            self.counter = self.counter & !self.counting | next & self.counting;
        }
    }
}
