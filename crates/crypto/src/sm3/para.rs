//! ParaSM2's techniques (Kang et al., *Cryptography* 10(3), 42), each behind its own switch, so that
//! they can be measured alone and together. Every schedule gives the standard's C2 and C3.
//!
//! This is for experiments. To encrypt, use the `sm2` module, which runs [`Schedule::Interleaved`],
//! rejects a mask of zeros, and releases nothing before C3 matches.

use super::kdf::MAX_OUTPUT;
use super::kernel::{
    Block, Counters, Engine, IV, Job, MAX_LANES, STRIDE, State, apply_mask, scalar,
};
use super::{BLOCK_LEN, DIGEST_LEN, Mask, OutputTooLong};
use crate::wipe::{Wiped, wipe};
use std::slice::from_ref;

/// How the KDF and the C3 hash share the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// One after the other.
    Apart(Techniques),
    /// The paper's bundle: two counter blocks and one block of C3, in three of four lanes.
    Bundled,
    /// C3 on the integer unit and the KDF on all of the vector unit's lanes, 512 bytes at a time in
    /// one pass over the data. From AVX2 up, the KDF runs between C3's rounds.
    Interleaved,
}

/// The switches of [`Schedule::Apart`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Techniques {
    /// Compress `x2 || y2` once, and not for each counter.
    pub reuse_prefix: bool,
    /// How many counters are hashed at once: 1, 4, 8 or 16.
    pub lanes: usize,
    /// Take the counter block's expanded words from tables.
    pub sparse_expansion: bool,
    /// Expand C3's blocks three words at a time on the vector unit, between their own rounds.
    pub three_word_expansion: bool,
}

impl Techniques {
    /// The standard's steps as written.
    pub const NONE: Self = Self {
        reuse_prefix: false,
        lanes: 1,
        sparse_expansion: false,
        three_word_expansion: false,
    };
}

/// Why a schedule did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No back end within the `CHISU_CPU` cap has that many lanes.
    #[error("no back end here has {0} lanes")]
    Lanes(usize),
    /// The message is longer than the KDF's output can be.
    #[error(transparent)]
    TooLong(#[from] OutputTooLong),
}

impl Schedule {
    /// Turns a message into C2 and returns C3. `shared` is `x2 || y2`.
    pub fn encrypt(self, shared: &[u8; 64], data: &mut [u8]) -> Result<[u8; DIGEST_LEN], Error> {
        self.run(shared, data, false)
    }

    /// Turns C2 into the message, and returns what C3 should be.
    pub fn decrypt(self, shared: &[u8; 64], data: &mut [u8]) -> Result<[u8; DIGEST_LEN], Error> {
        self.run(shared, data, true)
    }

    fn run(self, shared: &Block, data: &mut [u8], decrypting: bool) -> Result<State, Error> {
        if data.len() as u64 > MAX_OUTPUT {
            return Err(OutputTooLong.into());
        }
        match self {
            Self::Apart(techniques) if decrypting => {
                techniques.mask(shared, data)?;
                Ok(techniques.hash(shared, data))
            }
            Self::Apart(techniques) => {
                let c3 = techniques.hash(shared, data);
                techniques.mask(shared, data).map(|()| c3)
            }
            Self::Bundled => bundled(shared, data, decrypting),
            Self::Interleaved => {
                let mut mask = Mask::new(shared);
                if decrypting { mask.decrypt(data) } else { mask.encrypt(data) }?;
                Ok(mask.finish().0)
            }
        }
    }
}

impl Techniques {
    fn mask(self, shared: &Block, data: &mut [u8]) -> Result<(), Error> {
        let engine = if self.lanes == 1 { None } else { Some(with_lanes(self.lanes)?) };
        let compress = |states: &mut [State; MAX_LANES], blocks: &[Block; MAX_LANES]| {
            let mut pairs = states.iter_mut().zip(blocks);
            let Some(engine) = engine else {
                return pairs.for_each(|(state, block)| scalar::compress(state, block));
            };
            let mut jobs: [Job; MAX_LANES] = std::array::from_fn(|_| {
                pairs.next().map_or(Job::idle(), |(state, block)| Job::new(state, from_ref(block)))
            });
            jobs.chunks_mut(self.lanes).for_each(|jobs| engine.compress_lanes(jobs, 1));
        };
        let prefix = prefix(shared);
        let mut counters = Counters::new(&prefix);
        let (mut states, mut stride) = (Wiped([IV; MAX_LANES]), Wiped([0; STRIDE]));
        // The first stride starts with the unused counter 0.
        let (head, rest) = data.split_at_mut(data.len().min(STRIDE - DIGEST_LEN));
        for (index, piece) in [head].into_iter().chain(rest.chunks_mut(STRIDE)).enumerate() {
            states.fill(if self.reuse_prefix { *prefix } else { IV });
            if !self.reuse_prefix {
                compress(&mut states, &[*shared; MAX_LANES]);
            }
            let mask = match engine {
                Some(engine) if self.sparse_expansion => {
                    counters.set_prefix(&states[0]);
                    engine.derive(&mut counters, &mut stride);
                    stride.as_slice()
                }
                None if self.sparse_expansion => {
                    for state in states.iter_mut() {
                        scalar::compress_expanded(state, counters.expanded());
                        counters.advance(1);
                    }
                    states.as_flattened()
                }
                _ => {
                    compress(
                        &mut states,
                        &std::array::from_fn(|lane| counter_block(index * MAX_LANES + lane)),
                    );
                    states.as_flattened()
                }
            };
            apply_mask(piece, &mask[if index == 0 { DIGEST_LEN } else { 0 }..]);
        }
        Ok(())
    }

    fn hash(self, shared: &Block, message: &[u8]) -> State {
        let (mut text, mut state) = (c3_input(shared, message), IV);
        if self.three_word_expansion {
            Engine::best().compress_by_threes(&mut state, text.as_chunks().0);
        } else {
            text.as_chunks().0.iter().for_each(|block| scalar::compress(&mut state, block));
        }
        wipe(&mut text, 0);
        state
    }
}

/// Each step hashes one block and derives the mask of the next, so that it also serves decryption.
fn bundled(shared: &Block, data: &mut [u8], decrypting: bool) -> Result<State, Error> {
    let (engine, prefix) = (with_lanes(4)?, prefix(shared));
    let (mut text, mut c3) = (c3_input(shared, data), IV);
    for step in 0..=text.len() / BLOCK_LEN {
        let mut masks = Wiped([*prefix; 2]);
        let ([even, odd], counters) =
            (&mut *masks, [counter_block(2 * step), counter_block(2 * step + 1)]);
        let block = &text.as_chunks().0[step.saturating_sub(1)..step];
        let mut jobs = [
            Job::new(even, &counters[..1]),
            Job::new(odd, &counters[1..]),
            Job::new(&mut c3, block),
        ];
        engine.compress_lanes(&mut jobs[..2 + block.len()], 1);

        let [start, end] =
            [step, step + 1].map(|i| (i * BLOCK_LEN).saturating_sub(DIGEST_LEN).min(data.len()));
        apply_mask(
            &mut data[start..end],
            &masks.as_flattened()[if step == 0 { DIGEST_LEN } else { 0 }..],
        );
        if decrypting {
            text[DIGEST_LEN..][start..end].copy_from_slice(&data[start..end]);
        }
    }
    wipe(&mut text, 0);
    Ok(c3)
}

fn with_lanes(lanes: usize) -> Result<Engine, Error> {
    Engine::available().find(|engine| engine.lanes() == lanes).ok_or(Error::Lanes(lanes))
}

fn prefix(shared: &Block) -> Wiped<u8, DIGEST_LEN> {
    let mut state = Wiped(IV);
    scalar::compress(&mut state, shared);
    state
}

/// The counter, and the padding of a 68-byte message.
fn counter_block(counter: usize) -> Block {
    let mut block = [0; BLOCK_LEN];
    block[..4].copy_from_slice(&(counter as u32).to_be_bytes());
    block[4] = 0x80;
    block[62..].copy_from_slice(&(8u16 * 68).to_be_bytes());
    block
}

/// `x2 || M || y2`, padded.
fn c3_input(shared: &Block, message: &[u8]) -> Vec<u8> {
    let len = shared.len() + message.len();
    let zeros = &[0; BLOCK_LEN][..(len + 9).wrapping_neg() % BLOCK_LEN];
    [&shared[..32], message, &shared[32..], &[0x80], zeros, &(8 * len as u64).to_be_bytes()]
        .concat()
}
