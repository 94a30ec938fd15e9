//! The one thread that uses the database. Work that arrives during a disk sync shares the next one,
//! and none is answered before its sync is done.

mod batch;

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use self::batch::{Desk, Visitor};
use crate::authority::Authority;
use crate::metrics::Metrics;
use crate::sql::Sql;
use crate::store::{Findings, Letter, Mailbox, Posting, Skipped, Tx, Visit};
use crate::{Error, Options};

pub(crate) struct Writer {
    tasks: Option<mpsc::Sender<Task>>,
    thread: Option<JoinHandle<()>>,
    metrics: Arc<Metrics>,
}

/// Mail is most of a relay's work, so it is not done job by job, but a whole batch at once.
enum Task {
    Job(Box<dyn Job>, usize),
    Post(Posting, Answer<Skipped>),
    Visit(Visitor),
    /// Another node has changed these mailboxes, or with `None`, any.
    Stir(Option<Vec<Mailbox>>),
    /// Whether visitors may wait.
    Open(bool),
}

type Answer<T> = oneshot::Sender<Result<T, Error>>;

impl Task {
    /// What it costs, in rows of mail.
    fn weight(&self) -> usize {
        let of_letter = |letter: &Letter| letter.parts.len() + letter.content.len() / 512;
        let own = match self {
            Self::Job(_, rows) => JOB_WEIGHT + rows,
            Self::Post(posting, _) => posting.letters.iter().map(of_letter).sum(),
            Self::Visit(visitor) => visitor.visit.delete.len(),
            Self::Stir(_) | Self::Open(_) => 0,
        };
        CALL_WEIGHT + own
    }
}

impl Writer {
    pub fn spawn(
        sql: Box<dyn Sql>,
        authority: Arc<Authority>,
        options: Arc<Options>,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let (tasks, queue) = mpsc::channel();
        let desk = Desk::new(sql, authority, options, metrics.clone());
        let thread = std::thread::Builder::new().name("chisu-store".into());
        let thread = thread.spawn(move || desk.serve(&queue)).map_err(Error::system)?;
        Ok(Self { tasks: Some(tasks), thread: Some(thread), metrics })
    }

    /// Runs `work` atomically, and returns once it is on disk.
    pub async fn run<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        self.run_heavy(0, work).await
    }

    /// As [`run`](Self::run), for work that writes `rows` of mail.
    pub async fn run_heavy<T: Send + 'static>(
        &self,
        rows: usize,
        work: impl Work<T>,
    ) -> Result<T, Error> {
        self.ask(|answer| job(rows, work, move |result| drop(answer.send(result)))).await
    }

    /// As [`run`](Self::run), for callers that are not tasks.
    pub fn run_blocking<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        let (sender, receiver) = mpsc::channel();
        self.send(job(0, work, move |result| drop(sender.send(result))));
        receiver.recv().map_err(Error::system)?
    }

    pub async fn post(&self, posting: Posting) -> Result<Skipped, Error> {
        self.ask(|answer| Task::Post(posting, answer)).await
    }

    /// A visit that waits does so until it is dropped.
    pub async fn visit(&self, visit: Visit) -> Result<Findings, Error> {
        self.ask(|answer| Task::Visit(Visitor { visit, counter: None, answer })).await
    }

    pub fn stir(&self, mailboxes: Option<Vec<Mailbox>>) {
        self.send(Task::Stir(mailboxes));
    }

    pub fn allow_waiting(&self, allowed: bool) {
        self.send(Task::Open(allowed));
    }

    /// Whether a new call should be refused. The queue has no other bound. Heavy calls are refused
    /// first, so that they cannot crowd out chat.
    pub fn is_overloaded(&self, is_heavy: bool) -> bool {
        let most = if is_heavy { BATCH_WEIGHT } else { 3 * BATCH_WEIGHT };
        self.metrics.queued.get() >= most as i64
    }

    async fn ask<T>(&self, task: impl FnOnce(Answer<T>) -> Task) -> Result<T, Error> {
        let (sender, receiver) = oneshot::channel();
        self.send(task(sender));
        receiver.await.map_err(Error::system)?
    }

    fn send(&self, task: Task) {
        self.metrics.queued.inc_by(task.weight() as i64);
        // If the thread is gone, the task is dropped here and its caller hears of that.
        drop(self.tasks.as_ref().map(|tasks| tasks.send(task)));
    }
}

impl Drop for Writer {
    /// Waits for the database to close, which folds SQLite's log into the main file.
    fn drop(&mut self) {
        self.tasks = None;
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

fn job<T: Send + 'static>(
    rows: usize,
    work: impl Work<T>,
    reply: impl FnOnce(Result<T, Error>) + Send + 'static,
) -> Task {
    Task::Job(Box::new(Pending { work: Some(work), result: None, reply }), rows)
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

/// Bounds how long the first call of a batch waits for the last: about a tenth of a second.
const BATCH_WEIGHT: usize = 32 << 10;
const CALL_WEIGHT: usize = 32;
const JOB_WEIGHT: usize = 96;
