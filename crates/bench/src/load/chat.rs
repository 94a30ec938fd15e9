//! Pairs of people, each with one message of 256 bytes on its way. It counts when the receiver has it.

use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_core::ids::DeviceId;
use chisu_link::proto::mail::Item;
use chisu_link::proto::{FetchRequest, Mail, SubmitRequest};
use chisu_link::{Line, MAX_WAIT};
use chisu_rig::{Puppet, envelope};
use futures_util::future::try_join_all;

use super::Sizes;
use super::site::{Site, dial_all};
use crate::figure::number;
use crate::table::{print, time};

pub async fn run(site: &Site, job: &str, sizes: Sizes) -> anyhow::Result<()> {
    let mut pairs = Pair::all(&site.people).await?;
    let mut alone = talk(&mut pairs[..1], sizes.span / 8).await?;
    print(&format!("{job}: one message alone"), &spread(&mut alone), "");

    let (start, before) = (Instant::now(), site.processor_seconds()?);
    let mut times = talk(&mut pairs, sizes.span).await?;
    let (count, cpu) = (times.len() as f64, site.processor_seconds()? - before);
    let (job, rate) =
        (format!("{job}, {} pairs", pairs.len()), count / start.elapsed().as_secs_f64());
    print(&format!("{job}: messages a second"), &number(rate), "");
    print(&format!("{job}: each on its way"), &spread(&mut times), "");
    print(&format!("{job}: server's processor time for each"), &time(cpu / count), "");
    Ok(())
}

pub struct Pair {
    sender: Line,
    receiver: Line,
    to: DeviceId,
    sent: u64,
    /// What the receiver has, and deletes with its next call.
    taken: Vec<Vec<u8>>,
    changes_since: Option<u64>,
}

impl Pair {
    pub async fn all(people: &[Puppet]) -> anyhow::Result<Vec<Self>> {
        let lines = dial_all(people).await?;
        let pair = |(lines, people): (&[Line], &[Puppet])| Self {
            sender: lines[0].clone(),
            receiver: lines[1].clone(),
            to: people[1].device(),
            sent: 0,
            taken: Vec::new(),
            changes_since: None,
        };
        Ok(lines.chunks_exact(2).zip(people.chunks_exact(2)).map(pair).collect())
    }

    async fn pass_one(&mut self) -> anyhow::Result<()> {
        self.sent += 1;
        let body = body(self.sent);
        let envelopes = vec![envelope(body.clone(), &[self.to])];
        let submit = self.sender.call(SubmitRequest { envelopes, counter: self.sent });
        let fetch = self.receiver.call(FetchRequest {
            delete: std::mem::take(&mut self.taken),
            changes_since: self.changes_since,
            wait_ms: MAX_WAIT.as_millis() as u32,
            ..FetchRequest::default()
        });
        let (fetched, _) = tokio::try_join!(fetch, submit)?;
        let [Mail { id, item: Some(Item::Envelope(bytes)) }] = &fetched.mail[..] else {
            bail!("{} messages came in place of one", fetched.mail.len());
        };
        ensure!(Envelope::from_wire(bytes)?.sc1 == body, "another message came");
        (self.taken, self.changes_since) = (vec![id.clone()], Some(fetched.changes_until));
        Ok(())
    }
}

/// Returns the seconds that each message took.
pub async fn talk(pairs: &mut [Pair], span: Duration) -> anyhow::Result<Vec<f64>> {
    talk_with_pauses(pairs, span, Duration::ZERO).await
}

pub async fn talk_with_pauses(
    pairs: &mut [Pair],
    span: Duration,
    pause: Duration,
) -> anyhow::Result<Vec<f64>> {
    let end = Instant::now() + span;
    let each = pairs.iter_mut().map(|pair| async move {
        let mut times = Vec::new();
        while times.is_empty() || Instant::now() < end {
            let start = Instant::now();
            pair.pass_one().await?;
            times.push(start.elapsed().as_secs_f64());
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
        }
        anyhow::Ok(times)
    });
    Ok(try_join_all(each).await?.concat())
}

/// Different for each number.
pub fn body(number: u64) -> Vec<u8> {
    number.to_be_bytes().repeat(256 / 8)
}

/// The median and the 99th percentile.
pub fn spread(seconds: &mut [f64]) -> String {
    seconds.sort_by(f64::total_cmp);
    let at = |percent: usize| seconds.get(seconds.len() * percent / 100).map(|&it| time(it));
    at(50).zip(at(99)).map_or("none".into(), |(median, slow)| format!("{median} (99%: {slow})"))
}
