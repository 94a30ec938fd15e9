//! As much as the relay can store, and far more.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::ensure;
use chisu_core::codec::Wire;
use chisu_core::environment::Random;
use chisu_core::ids::{DeviceId, SlotName};
use chisu_core::limits::MAX_SC1_BYTES;
use chisu_link::proto::{FetchRequest, SubmitRequest, WriteSlotRequest};
use chisu_link::{Driver, Line, LinkError, Refusal, Request};
use chisu_rig::{Puppet, envelope};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep_until;

use super::Sizes;
use super::chat::{Pair, body, spread, talk_with_pauses};
use super::process::peak_kib;
use super::site::{Site, dial_all};
use crate::figure::number;
use crate::table::print;

/// The people who chat meanwhile.
pub const BYSTANDERS: usize = 10;

pub async fn groups(site: &Site, sizes: Sizes) -> anyhow::Result<()> {
    let group = Group::of(site, sizes);
    let lines = dial_all(group.members.iter().take(SENDERS)).await?;
    let rate = group.keep_busy(&lines, sizes.span, Group::message).await? * sizes.group as f64;
    print(
        &format!("groups of {}: deliveries stored a second", sizes.group),
        &number(rate),
        "100,000",
    );
    group.check().await
}

/// Commits are the most work for the fewest bytes, so one thread can offer ten times too many.
pub async fn overload(site: &Site, sizes: Sizes) -> anyhow::Result<()> {
    let (group, mut pairs) = (Group::of(site, sizes), bystanders(site).await?);
    let lines = dial_all(group.members).await?;
    let carried =
        group.keep_busy(&lines[..SENDERS.min(lines.len())], sizes.span / 2, Group::commit).await?;
    let (start, before) = (Instant::now(), group.accepted.get());
    let count = (10.0 * carried * sizes.span.as_secs_f64()) as usize;
    let offered = stream::iter(0..count)
        .then(|number| async move {
            sleep_until((start + sizes.span.mul_f64(number as f64 / count as f64)).into()).await;
            Ok(number)
        })
        .try_for_each_concurrent(None, |number| {
            group.offer(&lines[number % lines.len()], group.commit())
        });
    let ((), mut chat) =
        tokio::try_join!(offered, talk_with_pauses(&mut pairs, sizes.span, PAUSE))?;

    let a_second = |count: usize| number(count as f64 / start.elapsed().as_secs_f64());
    print("overload: commits that it can carry a second", &number(carried), "");
    print("overload: offered a second", &a_second(count), "");
    print("overload: accepted a second", &a_second(group.accepted.get() - before), "");
    print("overload: time to a refusal", &spread(&mut group.refusals.borrow_mut()), "");
    report(site, "overload", &mut chat)?;
    group.check().await
}

pub async fn greedy(site: &Site, sizes: Sizes) -> anyhow::Result<()> {
    let (group, mut pairs) = (Group::of(site, sizes), bystanders(site).await?);
    let (greedy, slow) = (&site.people[BYSTANDERS], &site.people[BYSTANDERS + 1]);
    let lines = dial_all(vec![greedy; CONNECTIONS]).await?;
    let large = (0..12).map(|byte| envelope(vec![byte; MAX_SC1_BYTES], &[slow.device()]));
    lines[0].call(SubmitRequest { envelopes: large.collect(), counter: 0 }).await?;
    let _stalled = stall(slow)?;

    let lines: Vec<Line> = lines.iter().cycle().take(4 * CONNECTIONS).cloned().collect();
    let flood = group.keep_busy(&lines, sizes.span, Group::message);
    let (rate, mut chat) =
        tokio::try_join!(flood, talk_with_pauses(&mut pairs, sizes.span, PAUSE))?;
    print("greedy: its deliveries a second", &number(rate * sizes.group as f64), "");
    report(site, "greedy", &mut chat)?;
    group.check().await
}

/// Asks for mail on many connections, and reads no answer while what it returns is kept.
fn stall(person: &Puppet) -> anyhow::Result<Driver> {
    let driver = Driver::new()?;
    driver.run(async {
        for line in dial_all(vec![person; CONNECTIONS]).await? {
            tokio::spawn(async move { line.call(FetchRequest::default()).await });
        }
        // Enough turns for the requests to leave.
        for _ in 0..4 {
            tokio::task::yield_now().await;
        }
        anyhow::Ok(())
    })??;
    Ok(driver)
}

async fn bystanders(site: &Site) -> anyhow::Result<Vec<Pair>> {
    Pair::all(&site.people[..BYSTANDERS]).await
}

fn report(site: &Site, job: &str, chat: &mut [f64]) -> anyhow::Result<()> {
    let peak = format!("{} MiB", number(peak_kib(site.relay)? / 1024.0));
    print(&format!("{job}: other people's messages"), &spread(chat), "");
    print(&format!("{job}: relay's peak memory"), &peak, "");
    Ok(())
}

struct Group<'a> {
    members: &'a [Puppet],
    devices: Vec<DeviceId>,
    made: Cell<u64>,
    accepted: Cell<usize>,
    /// The seconds that each took.
    refusals: RefCell<Vec<f64>>,
}

impl<'a> Group<'a> {
    fn of(site: &'a Site, sizes: Sizes) -> Self {
        let members = &site.people[site.people.len() - sizes.group..];
        let devices = members.iter().map(Puppet::device).collect();
        Self { members, devices, made: 0.into(), accepted: 0.into(), refusals: RefCell::default() }
    }

    fn message(&self) -> Request {
        self.made.update(|made| made + 1);
        let envelopes = vec![envelope(body(self.made.get()), &self.devices)];
        SubmitRequest { envelopes, counter: 0 }.into()
    }

    fn commit(&self) -> Request {
        let name = SlotName::random(&mut Random::system()).at(self.devices[0].route()).to_wire();
        let notify = self.devices.iter().map(Wire::to_wire).collect();
        WriteSlotRequest { name, content: body(0), notify, ..WriteSlotRequest::default() }.into()
    }

    /// Keeps one call under way on each line. Returns how many were accepted a second.
    async fn keep_busy(
        &self,
        lines: &[Line],
        span: Duration,
        call: fn(&Self) -> Request,
    ) -> anyhow::Result<f64> {
        let (start, before) = (Instant::now(), self.accepted.get());
        let each = lines.iter().map(|line| async move {
            while start.elapsed() < span {
                self.offer(line, call(self)).await?;
            }
            anyhow::Ok(())
        });
        try_join_all(each).await?;
        Ok((self.accepted.get() - before) as f64 / start.elapsed().as_secs_f64())
    }

    async fn offer(&self, line: &Line, request: Request) -> anyhow::Result<()> {
        let start = Instant::now();
        match line.exchange(request).await {
            Err(LinkError::Refused(Refusal::Busy)) => {
                self.refusals.borrow_mut().push(start.elapsed().as_secs_f64());
            }
            answer => answer.map(|_| self.accepted.update(|count| count + 1))?,
        }
        Ok(())
    }

    /// A member has all that was accepted, and nothing that was refused.
    async fn check(&self) -> anyhow::Result<()> {
        let (line, mut delete, mut count) = (self.members[0].dial().await?, Vec::new(), 0);
        loop {
            let mail = line.call(FetchRequest { delete, ..FetchRequest::default() }).await?.mail;
            if mail.is_empty() {
                let accepted = self.accepted.get();
                ensure!(count == accepted, "{accepted} were accepted, and {count} came");
                return Ok(());
            }
            count += mail.len();
            delete = mail.into_iter().map(|it| it.id).collect();
        }
    }
}

/// Enough that the relay always has a full batch waiting.
const SENDERS: usize = 48;

/// Nearly all that one account may have.
const CONNECTIONS: usize = 60;

const PAUSE: Duration = Duration::from_millis(50);
