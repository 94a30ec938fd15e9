//! The one thread that uses the database. Jobs that arrive during a disk sync share the next one,
//! and none is answered before its sync is done.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;

use chisu_core::environment::Environment;
use chisu_core::storage_key::StorageKey;
use tokio::sync::{Notify, oneshot};

use crate::Error;
use crate::store::{Mailbox, Store, Tx};

pub(crate) struct Writer {
    /// Not bounded here: the link bounds the calls in flight, and each has one job at most.
    jobs: Option<mpsc::Sender<Box<dyn Job>>>,
    thread: Option<JoinHandle<()>>,
    bells: Arc<Bells>,
}

/// One bell for each mailbox that has been waited on.
type Bells = Mutex<HashMap<Mailbox, Arc<Notify>>>;

impl Writer {
    pub fn spawn(
        mut store: Store,
        key: StorageKey,
        environment: Environment,
    ) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::channel::<Box<dyn Job>>();
        let bells = Arc::<Bells>::default();
        let ringing = bells.clone();
        let thread = std::thread::Builder::new().name("chisu-store".into()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let mut batch = vec![first];
                batch.extend(queue.try_iter().take(MAX_JOBS_PER_SYNC - 1));
                let committed = store.transact(&key, &environment, |tx| {
                    batch.iter_mut().try_for_each(|job| job.run(tx))
                });
                if let Ok(changed) = &committed {
                    let bells = ringing.lock().unwrap_or_else(PoisonError::into_inner);
                    changed.iter().filter_map(|m| bells.get(m)).for_each(|b| b.notify_waiters());
                }
                batch.into_iter().for_each(|job| job.answer(committed.as_ref().err()));
            }
        });
        Ok(Self { jobs: Some(jobs), thread: Some(thread.map_err(Error::system)?), bells })
    }

    /// Runs `work` atomically, and returns once it is on disk.
    pub async fn run<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        let (sender, receiver) = oneshot::channel();
        self.submit(work, move |result| drop(sender.send(result)));
        receiver.await.map_err(Error::system)?
    }

    /// As [`run`](Self::run), for callers that are not tasks.
    pub fn run_blocking<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        let (sender, receiver) = mpsc::channel();
        self.submit(work, move |result| drop(sender.send(result)));
        receiver.recv().map_err(Error::system)?
    }

    /// Rings after each commit that adds to the mailbox or moves its counter.
    pub fn bell(&self, mailbox: Mailbox) -> Arc<Notify> {
        self.bells
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(mailbox)
            .or_default()
            .clone()
    }

    fn submit<T: Send + 'static>(
        &self,
        work: impl Work<T>,
        reply: impl FnOnce(Result<T, Error>) + Send + 'static,
    ) {
        // If the thread is gone, `reply` is dropped here and its receiver reports that.
        if let Some(jobs) = &self.jobs {
            drop(jobs.send(Box::new(Pending { work: Some(work), result: None, reply })));
        }
    }
}

impl Drop for Writer {
    /// Waits for the database to close, which folds its log into the main file.
    fn drop(&mut self) {
        self.jobs = None;
        drop(self.thread.take().map(JoinHandle::join));
    }
}

pub(crate) trait Work<T>: FnOnce(&mut Tx<'_>) -> Result<T, Error> + Send + 'static {}

impl<T, F: FnOnce(&mut Tx<'_>) -> Result<T, Error> + Send + 'static> Work<T> for F {}

trait Job: Send {
    /// An error here fails the whole batch; the job's own refusal does not.
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<(), Error>;

    fn answer(self: Box<Self>, batch_failure: Option<&Error>);
}

struct Pending<W, T, R> {
    work: Option<W>,
    result: Option<Result<T, Error>>,
    reply: R,
}

impl<W: Work<T>, T: Send, R: FnOnce(Result<T, Error>) + Send> Job for Pending<W, T, R> {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<(), Error> {
        self.result = self.work.take().map(|work| tx.all_or_nothing(work)).transpose()?;
        Ok(())
    }

    fn answer(self: Box<Self>, batch_failure: Option<&Error>) {
        if let Some(result) = batch_failure.cloned().map(Err).or(self.result) {
            (self.reply)(result);
        }
    }
}

/// Bounds how long the first job of a batch waits for the last.
const MAX_JOBS_PER_SYNC: usize = 1024;
