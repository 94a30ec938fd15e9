//! Gathering tasks into one transaction, and keeping the visitors who wait for mail.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use chisu_link::Refusal;

use super::{Answer, BATCH_WEIGHT, Job, Task};
use crate::authority::Authority;
use crate::metrics::Metrics;
use crate::sql::{Mode, Sql};
use crate::store::{Findings, Mailbox, Posting, Skipped, Tx, Visit};
use crate::{Error, Options};

pub(super) struct Desk {
    sql: Box<dyn Sql>,
    authority: Arc<Authority>,
    options: Arc<Options>,
    metrics: Arc<Metrics>,
    /// They cost nothing until their mailbox changes, and are then answered by the same transaction.
    waiting: HashMap<Mailbox, Vec<Visitor>>,
    may_wait: bool,
    tidied_at: Instant,
    /// A running mean.
    commit_time: Duration,
}

pub(super) struct Visitor {
    pub visit: Visit,
    /// The mailbox's counter, as the visitor first found it.
    pub counter: Option<u64>,
    pub answer: Answer<Findings>,
}

#[derive(Default)]
struct Batch {
    jobs: Vec<Box<dyn Job>>,
    posts: Vec<(Posting, Answer<Skipped>)>,
    visitors: Vec<Visitor>,
    weight: usize,
}

/// What a transaction has decided for one visitor.
enum Verdict {
    Served,
    Refused(Refusal),
    Waits,
    NextBatch,
}

struct Outcome {
    posted: Vec<Result<Skipped, Refusal>>,
    verdicts: Vec<Verdict>,
    /// For those who are served, in order.
    findings: Vec<Findings>,
}

impl Desk {
    pub fn new(
        sql: Box<dyn Sql>,
        authority: Arc<Authority>,
        options: Arc<Options>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let (waiting, tidied_at, commit_time) = (HashMap::new(), Instant::now(), Duration::ZERO);
        Self { sql, authority, options, metrics, waiting, may_wait: true, tidied_at, commit_time }
    }

    pub fn serve(mut self, queue: &mpsc::Receiver<Task>) {
        let mut batch = Batch::default();
        loop {
            while batch.is_empty() {
                let Ok(task) = queue.recv() else { return };
                self.take(task, &mut batch);
            }
            // A slow disk is worth a short wait for the calls that are still streaming in.
            let gap =
                if self.commit_time > SLOW_COMMIT { self.commit_time / 8 } else { Duration::ZERO };
            let last_call = Instant::now() + self.commit_time;
            while batch.weight < BATCH_WEIGHT
                && let Ok(task) = queue.recv_timeout(gap.min(last_call - Instant::now()))
            {
                self.take(task, &mut batch);
            }
            let start = Instant::now();
            let outcome = self.transact(&mut batch).inspect_err(|_| self.sql.roll_back());
            self.metrics.note_transaction(start.elapsed(), outcome.is_ok());
            batch = self.answer(batch, outcome);
            if self.tidied_at.elapsed() > TIDY_INTERVAL {
                self.waiting.retain(|_, all| all.iter().any(|one| !one.answer.is_closed()));
                self.tidied_at = Instant::now();
            }
        }
    }

    fn take(&mut self, task: Task, batch: &mut Batch) {
        let weight = task.weight();
        self.metrics.queued.dec_by(weight as i64);
        batch.weight += weight;
        match task {
            Task::Job(job, _) => batch.jobs.push(job),
            Task::Post(posting, answer) => batch.posts.push((posting, answer)),
            Task::Visit(visitor) => batch.visitors.push(visitor),
            Task::Stir(Some(changed)) => batch.visitors.extend(wake(&mut self.waiting, &changed)),
            Task::Stir(None) | Task::Open(_) => {
                if let Task::Open(may_wait) = task {
                    self.may_wait = may_wait;
                }
                let all: Vec<Mailbox> = self.waiting.keys().copied().collect();
                batch.visitors.extend(wake(&mut self.waiting, &all));
            }
        }
    }

    fn transact(&mut self, batch: &mut Batch) -> Result<Outcome, Error> {
        let Batch { jobs, posts, visitors, .. } = batch;
        self.sql.begin(Mode::Write)?;
        let mut tx = Tx::new(&mut *self.sql, &self.authority, &self.options);
        jobs.iter_mut().try_for_each(|job| job.run(&mut tx))?;

        let postings: Vec<&Posting> = posts.iter().map(|(posting, _)| posting).collect();
        let parts = postings.iter().flat_map(|it| &it.letters).flat_map(|letter| &letter.parts);
        let callers =
            postings.iter().map(|it| it.from).chain(visitors.iter().map(|it| it.visit.mailbox));
        tx.load_mailboxes(callers.chain(parts.map(|(mailbox, _)| *mailbox)))?;
        let mut counters =
            tx.begin_visits(visitors.iter_mut().map(|it| &mut it.visit).collect())?;
        let posted = tx.deliver(&postings)?;
        let mut woken = wake(&mut self.waiting, tx.changed());
        counters.extend(tx.begin_visits(woken.iter_mut().map(|it| &mut it.visit).collect())?);
        visitors.append(&mut woken);

        let (mut verdicts, mut served, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (Visitor { visit, counter, .. }, found) in visitors.iter_mut().zip(counters) {
            verdicts.push(match found.map(|found| *counter.get_or_insert(found)) {
                Err(refusal) => Verdict::Refused(refusal),
                Ok(_) if self.may_wait && !tx.is_ready(visit)? => Verdict::Waits,
                Ok(_) if bytes > MAX_MAIL_BYTES => Verdict::NextBatch,
                Ok(counter) => {
                    bytes += tx.mail_bytes(visit)?;
                    served.push((&*visit, counter));
                    Verdict::Served
                }
            });
        }
        let findings = tx.end_visits(&served)?;
        tx.settle()?;
        let changed: Vec<i64> = tx.changed().iter().map(|mailbox| mailbox.0).collect();
        let start = Instant::now();
        self.sql.commit(&changed)?;
        self.commit_time = (7 * self.commit_time + start.elapsed().min(4 * SLOW_COMMIT)) / 8;
        Ok(Outcome { posted, verdicts, findings })
    }

    /// Returns the start of the next batch.
    fn answer(&mut self, batch: Batch, outcome: Result<Outcome, Error>) -> Batch {
        batch.jobs.into_iter().for_each(|job| job.answer(outcome.as_ref().err()));
        let mut next = Batch::default();
        let Outcome { posted, verdicts, findings } = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                batch.posts.into_iter().for_each(|(_, to)| drop(to.send(Err(error.clone()))));
                batch.visitors.into_iter().for_each(|it| drop(it.answer.send(Err(error.clone()))));
                return next;
            }
        };
        for ((_, answer), skipped) in batch.posts.into_iter().zip(posted) {
            drop(answer.send(skipped.map_err(Error::from)));
        }
        let mut findings = findings.into_iter();
        for (visitor, verdict) in batch.visitors.into_iter().zip(verdicts) {
            match verdict {
                Verdict::Served => {
                    drop(visitor.answer.send(Ok(findings.next().unwrap_or_default())))
                }
                Verdict::Refused(refusal) => drop(visitor.answer.send(Err(refusal.into()))),
                Verdict::NextBatch => next.visitors.push(visitor),
                Verdict::Waits => {
                    let others = self.waiting.entry(visitor.visit.mailbox).or_default();
                    others.retain(|other| !other.answer.is_closed());
                    others.reserve_exact(1);
                    others.push(Visitor { counter: None, ..visitor });
                }
            }
        }
        next
    }
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.posts.is_empty() && self.visitors.is_empty()
    }
}

fn wake<'a>(
    waiting: &mut HashMap<Mailbox, Vec<Visitor>>,
    changed: impl IntoIterator<Item = &'a Mailbox>,
) -> Vec<Visitor> {
    let visitors = changed.into_iter().filter_map(|mailbox| waiting.remove(mailbox)).flatten();
    visitors.filter(|visitor| !visitor.answer.is_closed()).collect()
}

const SLOW_COMMIT: Duration = Duration::from_millis(2);

/// Of the replies of one batch.
const MAX_MAIL_BYTES: u64 = 16 << 20;

const TIDY_INTERVAL: Duration = Duration::from_mins(1);
