//! Many streams at once, of any lengths.

use super::kernel::{Block, Engine, Job, MAX_LANES};
use super::{BLOCK_LEN, DIGEST_LEN, Sm3};
use crate::wipe::wipe;
use std::borrow::BorrowMut;

/// The digest of each message. Up to sixteen share a pass of the vector unit, which makes this
/// several times as fast as [`digest`](super::digest) on each.
pub fn digest_many(messages: &[impl AsRef<[u8]>]) -> Vec<[u8; DIGEST_LEN]> {
    Sm3::new().finalize_many(messages)
}

impl Sm3 {
    /// Appends each piece to the message of the hasher beside it, and leaves the pieces empty.
    pub fn update_many<H: BorrowMut<Self>>(streams: &mut [(H, &[u8])]) {
        compress_all(streams.iter_mut().filter_map(|(hasher, data)| {
            let hasher = hasher.borrow_mut();
            hasher.top_up(data).then(|| hasher.pending_job())
        }));
        compress_all(
            streams
                .iter_mut()
                .map(|(hasher, data)| Job::new(&mut hasher.borrow_mut().state, data.as_chunks().0)),
        );
        for (hasher, data) in streams {
            hasher.borrow_mut().keep_tail(std::mem::take(data));
        }
    }

    /// For each suffix, the digest of this hasher's message followed by it.
    pub fn finalize_many(&self, suffixes: &[impl AsRef<[u8]>]) -> Vec<[u8; DIGEST_LEN]> {
        if self.len.is_multiple_of(BLOCK_LEN as u64) {
            return self.finalize_many_from_boundary(suffixes);
        }
        let mut streams: Vec<_> =
            suffixes.iter().map(|suffix| (self.clone(), suffix.as_ref())).collect();
        Self::update_many(&mut streams);
        compress_all(
            streams
                .iter_mut()
                .filter_map(|(hasher, _)| hasher.mark_end().then(|| hasher.pending_job())),
        );
        compress_all(streams.iter_mut().map(|(hasher, _)| {
            hasher.append_length();
            hasher.pending_job()
        }));
        streams.iter().map(|(hasher, _)| *hasher.state).collect()
    }

    /// With no partial block to complete, a stream needs no hasher of its own, only a state.
    fn finalize_many_from_boundary(&self, suffixes: &[impl AsRef<[u8]>]) -> Vec<[u8; DIGEST_LEN]> {
        let mut states = vec![*self.state; suffixes.len()];
        compress_all(
            states
                .iter_mut()
                .zip(suffixes)
                .map(|(state, text)| Job::new(state, text.as_ref().as_chunks().0)),
        );
        let mut ends = [[[0; BLOCK_LEN]; 2]; MAX_LANES];
        for (states, suffixes) in states.chunks_mut(MAX_LANES).zip(suffixes.chunks(MAX_LANES)) {
            compress_all(states.iter_mut().zip(suffixes).zip(&mut ends).map(
                |((state, text), end)| {
                    let text = text.as_ref();
                    Job::new(
                        state,
                        pad(
                            end,
                            text.as_chunks::<BLOCK_LEN>().1,
                            self.len.wrapping_add(text.len() as u64),
                        ),
                    )
                },
            ));
            wipe(ends.as_flattened_mut().as_flattened_mut(), 0);
        }
        states
    }

    #[inline]
    fn pending_job(&mut self) -> Job<'_> {
        Job::new(&mut self.state, std::slice::from_ref(&self.pending))
    }
}

/// Writes the last one or two blocks of a message of `len` bytes over `zeros`.
#[inline]
fn pad<'a>(zeros: &'a mut [Block; 2], tail: &[u8], len: u64) -> &'a [Block] {
    let count = (tail.len() + 1 + size_of::<u64>()).div_ceil(BLOCK_LEN);
    if !tail.is_empty() {
        zeros[0][..tail.len()].copy_from_slice(tail);
    }
    zeros[0][tail.len()] = 0x80;
    zeros[count - 1][BLOCK_LEN - 8..].copy_from_slice(&len.wrapping_mul(8).to_be_bytes());
    &zeros[..count]
}

/// Below this many streams, a pass of the lanes takes longer than the streams do in turn.
const FEWEST_FOR_LANES: usize = 3;

/// Runs the jobs in lanes. Whenever the shortest ends, the next takes its lane.
#[inline]
fn compress_all<'a>(jobs: impl Iterator<Item = Job<'a>>) {
    let engine = Engine::best();
    if matches!(engine, Engine::Portable) {
        // Its lanes would take turns on the integer unit.
        return jobs.for_each(|job| alone(engine, job));
    }
    let mut lanes: [_; MAX_LANES] = std::array::from_fn(|_| Job::idle());
    let (width, mut busy) = (engine.lanes(), 0);
    for job in jobs.filter(|job| !job.blocks.is_empty()) {
        lanes[busy] = job;
        busy += 1;
        if busy == width {
            busy = run_shortest(engine, &mut lanes[..busy]);
        }
    }
    while busy >= FEWEST_FOR_LANES {
        busy = run_shortest(engine, &mut lanes[..busy]);
    }
    for job in &mut lanes[..busy] {
        alone(engine, std::mem::replace(job, Job::idle()));
    }
}

fn alone(engine: Engine, job: Job) {
    if let Some(state) = job.state.first_chunk_mut() {
        engine.compress(state, job.blocks);
    }
}

/// Runs until a job ends. Moves those that are left to the front, and returns their number.
fn run_shortest(engine: Engine, jobs: &mut [Job]) -> usize {
    let count = jobs.iter().map(|job| job.blocks.len()).fold(usize::MAX, usize::min);
    engine.compress_lanes(jobs, count);
    let mut left = 0;
    for lane in 0..jobs.len() {
        if jobs[lane].blocks.len() > count {
            jobs[lane].blocks = &jobs[lane].blocks[count..];
            jobs.swap(lane, left);
            left += 1;
        }
    }
    left
}
