//! Connections that wait for mail, as a client's does all day.

use std::time::Duration;

use anyhow::ensure;
use chisu_link::MAX_WAIT;
use chisu_link::proto::{FetchRequest, SubmitRequest};
use chisu_rig::{Puppet, envelope};
use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::chat::body;
use super::process::resident_kib;
use super::site::{Site, dial_all};
use crate::figure::number;
use crate::table::{print, time};

pub async fn run(site: &Site) -> anyhow::Result<()> {
    let (count, job) = (site.people.len() as f64, format!("{} idle", site.people.len()));
    // A node reads the directory as it starts, which is not the cost of a connection.
    let settling = Duration::from_millis(site.people.len() as u64 / 4);
    sleep(settling).await;
    let (kib_before, seconds_before) = (resident_kib(site.relay)?, site.processor_seconds()?);
    let lines = dial_all(&site.people).await?;
    let connecting = site.processor_seconds()? - seconds_before;

    let mut waiting = Vec::new();
    for line in lines.clone() {
        let changes_since = Some(line.call(FetchRequest::default()).await?.changes_until);
        let wait_ms = MAX_WAIT.as_millis() as u32;
        waiting.push(tokio::spawn(async move {
            let fetch = FetchRequest { changes_since, wait_ms, ..FetchRequest::default() };
            while line.call(fetch.clone()).await?.mail.is_empty() {}
            anyhow::Ok(())
        }));
    }
    sleep(settling).await;
    let each = (resident_kib(site.relay)? - kib_before) / count;
    print(&format!("{job}: relay's memory for each"), &format!("{} KiB", number(each)), "");
    print(&format!("{job}: processor time to connect each"), &time(connecting / count), "");
    // Long enough for each wait to end and be made again.
    let (span, before) = (10 * settling, site.processor_seconds()?);
    sleep(span).await;
    let share = 100.0 * (site.processor_seconds()? - before) / span.as_secs_f64();
    print(&format!("{job}: share of one core"), &format!("{}%", number(share)), "");

    for some in site.people.chunks(1000) {
        let devices: Vec<_> = some.iter().map(Puppet::device).collect();
        let submit = SubmitRequest { envelopes: vec![envelope(body(0), &devices)], counter: 0 };
        ensure!(lines[0].call(submit).await?.skipped.is_empty(), "a message was refused");
    }
    try_join_all(waiting).await?.into_iter().collect()
}
