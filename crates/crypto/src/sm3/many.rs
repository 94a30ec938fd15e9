//! Many streams at once, of any lengths.

use super::kernel::{Engine, Job, MAX_LANES};
use super::{DIGEST_LEN, Sm3};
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

    #[inline]
    fn pending_job(&mut self) -> Job<'_> {
        Job::new(&mut self.state, std::slice::from_ref(&self.pending))
    }
}

/// Below this many streams, a pass of the lanes takes longer than the streams do in turn.
const FEWEST_FOR_LANES: usize = 3;

/// Runs the jobs in lanes. Whenever the shortest ends, the next takes its lane.
#[inline]
fn compress_all<'a>(jobs: impl Iterator<Item = Job<'a>>) {
    let mut jobs = jobs.filter(|job| !job.blocks.is_empty()).fuse().peekable();
    if jobs.peek().is_none() {
        return;
    }
    let engine = Engine::best();
    let mut lanes: [Job; MAX_LANES] = Default::default();
    let (width, mut busy) = (engine.lanes(), 0);
    loop {
        for (lane, job) in lanes[busy..width].iter_mut().zip(&mut jobs) {
            *lane = job;
            busy += 1;
        }
        if busy < FEWEST_FOR_LANES {
            break;
        }
        let count = lanes[..busy].iter().map(|job| job.blocks.len()).fold(usize::MAX, usize::min);
        engine.compress_lanes(&mut lanes[..busy], count);
        for lane in 0..std::mem::take(&mut busy) {
            if lanes[lane].blocks.len() > count {
                lanes[lane].blocks = &lanes[lane].blocks[count..];
                lanes.swap(lane, busy);
                busy += 1;
            }
        }
    }
    for job in &mut lanes[..busy] {
        if let Some(state) = job.state.first_chunk_mut() {
            engine.compress(state, job.blocks);
        }
    }
}
