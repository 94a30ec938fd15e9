//! A stream, cut into batches that several cores work on, in constant memory.
//!
//! Each thread takes one batch through every stage, so that the batch stays in that core's cache.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use zeroize::Zeroize;

/// How a stream is cut and shared.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    /// The length of every batch but the last. It must not be zero.
    pub batch_len: usize,
    /// The last batch holds at least this much of the stream's end, if the stream is that long.
    pub tail_len: usize,
    /// The most threads to use, with the caller's.
    pub threads: NonZeroUsize,
}

/// A piece of the stream. A stage may change its content and its length.
pub struct Batch {
    /// The batch's place in the stream, from zero.
    pub index: u64,
    /// Whether the stream ends here. The last batch may be empty.
    pub is_last: bool,
    buffer: Vec<u8>,
    /// Where the content starts: on a cache line. An allocator's 16 bytes past a page are the worst
    /// place for the kernel to copy a file to on AMD's processors.
    start: usize,
    len: usize,
}

impl Pipeline {
    /// Passes each batch to `in_order`, then to `in_parallel`, then to `finish`, again in order.
    /// The error is the earliest batch's, and no later batch reaches `finish`.
    ///
    /// An error has to wait for a read that is under way. An input that may stall can cut the wait
    /// short, by returning [`io::ErrorKind::Interrupted`] now and then.
    pub fn run<T, E: From<io::Error> + Send>(
        self,
        input: impl Read + Send,
        in_order: impl FnMut(&mut Batch) -> Result<(), E> + Send,
        in_parallel: impl Fn(&mut Batch) -> Result<T, E> + Sync,
        finish: impl FnMut(&[u8], T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        self.run_watching(input, |_| Ok(()), in_order, in_parallel, finish)
    }

    /// As [`run`](Self::run), and when a read is interrupted shows `stalled` the batch so far.
    pub(super) fn run_watching<T, E: From<io::Error> + Send>(
        self,
        input: impl Read + Send,
        stalled: impl Fn(&Batch) -> Result<(), E> + Sync,
        in_order: impl FnMut(&mut Batch) -> Result<(), E> + Send,
        in_parallel: impl Fn(&mut Batch) -> Result<T, E> + Sync,
        finish: impl FnMut(&[u8], T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let source = Mutex::new(Source { input, held: Batch::new(), next: Some(0) });
        let (first, last) = (Turns::new(in_order), Turns::new((finish, Ok(()))));
        let failed = AtomicBool::new(false);
        let interrupted = |batch: &Batch| match failed.load(Ordering::Relaxed) {
            true => Err(io::Error::from(io::ErrorKind::Interrupted).into()),
            false => stalled(batch),
        };
        let work = |after_first_read: &dyn Fn()| {
            let mut batch = Batch::new();
            while !failed.load(Ordering::Relaxed) {
                let Some(read) = lock(&source).fill(&mut batch, self, interrupted) else { return };
                if batch.index == 0 && !batch.is_last {
                    after_first_read();
                }
                // A failed batch still takes its turns, or those behind it would wait for ever.
                let result = first
                    .take(batch.index, |stage| stage(read.map(|()| &mut batch)?))
                    .and_then(|()| in_parallel(&mut batch));
                last.take(batch.index, |(stage, outcome)| {
                    if outcome.is_ok() {
                        *outcome = result.and_then(|value| stage(batch.bytes(), value));
                        failed.store(outcome.is_err(), Ordering::Relaxed);
                    }
                });
            }
        };
        thread::scope(|scope| {
            work(&|| {
                for _ in 1..self.threads.get().min(MAX_THREADS) {
                    // If the system has no thread to give, the others do the work.
                    drop(thread::Builder::new().spawn_scoped(scope, || work(&|| ())));
                }
            });
        });
        last.state.into_inner().unwrap_or_else(PoisonError::into_inner).1.1
    }
}

impl Batch {
    fn new() -> Self {
        Self { index: 0, is_last: false, buffer: Vec::new(), start: 0, len: 0 }
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..][..self.len]
    }

    /// The content, to change in place.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..][..self.len]
    }

    /// Cuts the content, or extends it by bytes that the caller must overwrite.
    pub fn set_len(&mut self, len: usize) {
        if len > self.room() {
            // Growing in place could leave plaintext behind in freed memory.
            let mut larger = vec![0; len + CACHE_LINE];
            let start = larger.as_ptr().addr().wrapping_neg() % CACHE_LINE;
            larger[start..][..self.len].copy_from_slice(self.bytes());
            self.start = start;
            std::mem::replace(&mut self.buffer, larger).as_mut_slice().zeroize();
        }
        self.len = len;
    }

    fn room(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Adds to the content.
    pub fn extend(&mut self, bytes: &[u8]) {
        let start = self.len;
        self.set_len(start + bytes.len());
        self.bytes_mut()[start..].copy_from_slice(bytes);
    }

    /// Reads until the content is `len` long or the input ends. A short input costs a short buffer.
    fn read_up_to<E: From<io::Error>>(
        &mut self,
        len: usize,
        input: &mut impl Read,
        interrupted: impl Fn(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        while self.len < len {
            let filled = self.len;
            self.set_len(self.room().max(8 * filled).max(4096).min(len));
            let read = input.read(&mut self.bytes_mut()[filled..]);
            self.len = filled;
            match read {
                Ok(0) => break,
                Ok(count) => self.len += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => interrupted(self)?,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.buffer.as_mut_slice().zeroize();
    }
}

struct Source<R> {
    input: R,
    /// What was read beyond the previous batch.
    held: Batch,
    /// `None` after the last batch.
    next: Option<u64>,
}

impl<R: Read> Source<R> {
    fn fill<E: From<io::Error>>(
        &mut self,
        batch: &mut Batch,
        shape: Pipeline,
        interrupted: impl Fn(&Batch) -> Result<(), E>,
    ) -> Option<Result<(), E>> {
        batch.index = self.next?;
        batch.set_len(0);
        batch.extend(self.held.bytes());
        let full = shape.batch_len + shape.tail_len;
        let read = batch.read_up_to(full, &mut self.input, interrupted);
        batch.is_last = batch.len < full;
        self.next = (!batch.is_last).then_some(batch.index + 1);
        if !batch.is_last {
            self.held.set_len(0);
            self.held.extend(&batch.bytes()[shape.batch_len..]);
            batch.set_len(shape.batch_len);
        }
        Some(read)
    }
}

/// A value that the batches use one at a time, in their order.
struct Turns<T> {
    state: Mutex<(u64, T)>,
    moved_on: Condvar,
}

impl<T> Turns<T> {
    fn new(value: T) -> Self {
        Self { state: Mutex::new((0, value)), moved_on: Condvar::new() }
    }

    fn take<R>(&self, turn: u64, act: impl FnOnce(&mut T) -> R) -> R {
        let waited = self.moved_on.wait_while(lock(&self.state), |(next, _)| *next != turn);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let result = act(&mut state.1);
        state.0 += 1;
        drop(state);
        self.moved_on.notify_all();
        result
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const CACHE_LINE: usize = 64;

/// Reading and writing are serial, so more threads would add only memory: a batch each.
const MAX_THREADS: usize = 32;
