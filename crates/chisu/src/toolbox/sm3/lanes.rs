//! Many files hashed at once: on every core, and on each core in the vector unit's lanes.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use chisu_crypto::sm3::{DIGEST_LEN, Hmac, Sm3};

use crate::toolbox::files::Input;

pub type Outcome = anyhow::Result<[u8; DIGEST_LEN]>;

#[derive(Clone)]
pub enum Hasher {
    Plain(Sm3),
    Keyed(Hmac),
}

/// Gives `report` each file's index and outcome, in order, and stops if it fails.
pub fn hash_files(
    paths: &[PathBuf],
    hasher: &Hasher,
    threads: NonZeroUsize,
    mut report: impl FnMut(usize, Outcome) -> anyhow::Result<()> + Send,
) -> anyhow::Result<()> {
    let threads = threads.get().min(MAX_THREADS).min(paths.len()).max(1);
    let queue = Queue { paths, hasher, next: AtomicUsize::new(0) };
    let (mut waiting, mut due) = (BTreeMap::new(), 0);
    let in_order = Mutex::new(move |index, outcome| {
        waiting.insert(index, outcome);
        while let Some(outcome) = waiting.remove(&due) {
            report(due, outcome)?;
            due += 1;
        }
        Ok(())
    });
    let work = || {
        let done = |index, outcome| {
            in_order.lock().unwrap_or_else(PoisonError::into_inner)(index, outcome)
        };
        let result = queue.work(paths.len().div_ceil(threads).min(MAX_LANES), done);
        result.inspect_err(|_| queue.next.store(paths.len(), Ordering::Relaxed))
    };
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        work()?;
        others.into_iter().try_for_each(|other| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

struct Queue<'a> {
    paths: &'a [PathBuf],
    hasher: &'a Hasher,
    next: AtomicUsize,
}

struct Lane {
    index: usize,
    input: Input,
    hasher: Hasher,
    /// How the file ended, once it has.
    end: Option<std::io::Result<()>>,
}

impl Queue<'_> {
    fn work(
        &self,
        width: usize,
        done: impl Fn(usize, Outcome) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (mut lanes, mut buffers) = (Vec::new(), vec![0; width * STRIDE]);
        loop {
            while lanes.len() < width {
                let index = self.next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = self.paths.get(index) else { break };
                match Input::open(Some(path)) {
                    Ok(input) => {
                        let input =
                            if self.paths.len() == 1 { input.with_progress() } else { input };
                        lanes.push(Lane { index, input, hasher: self.hasher.clone(), end: None });
                    }
                    Err(error) => done(index, Err(error))?,
                }
            }
            if lanes.is_empty() {
                return Ok(());
            }
            advance(&mut lanes, &mut buffers);
            for lane in lanes.extract_if(.., |lane| lane.end.is_some()) {
                let digest = match lane.hasher {
                    Hasher::Plain(hasher) => hasher.finalize(),
                    Hasher::Keyed(hasher) => hasher.finalize(),
                };
                done(lane.index, lane.end.transpose().map(|_| digest).map_err(Into::into))?;
            }
        }
    }
}

/// Hashes the next piece of every lane's file.
fn advance(lanes: &mut [Lane], buffers: &mut [u8]) {
    let mut streams = Vec::with_capacity(lanes.len());
    for (lane, buffer) in lanes.iter_mut().zip(buffers.chunks_mut(STRIDE)) {
        // Filling the piece finds a file's end at once, so that its lane never idles for a round.
        let mut len = 0;
        while len < PIECE_LEN && lane.end.is_none() {
            match lane.input.read(&mut buffer[len..PIECE_LEN]) {
                Ok(0) => lane.end = Some(Ok(())),
                Ok(count) => len += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => lane.end = Some(Err(error)),
            }
        }
        match &mut lane.hasher {
            Hasher::Plain(hasher) => streams.push((hasher, &buffer[..len])),
            Hasher::Keyed(hasher) => hasher.update(&buffer[..len]),
        }
    }
    Sm3::update_many(&mut streams);
}

const MAX_LANES: usize = 16;
const PIECE_LEN: usize = 32 << 10;

/// A little more than a piece, so that the lanes fall in different sets of the cache.
const STRIDE: usize = PIECE_LEN + 256;

/// Keeps the open files under 256, the lowest limit that systems set.
const MAX_THREADS: usize = 15;
