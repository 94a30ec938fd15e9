//! How one node tells the others, through PostgreSQL, which mailboxes it has changed.

use std::convert::Infallible;
use std::future::poll_fn;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_postgres::AsyncMessage;

use super::DatabaseUrl;

pub(super) const SEND: &str = "SELECT FROM pg_notify('chisu', convert_from(?1, 'UTF8'))";

/// Each running node shares this advisory lock, so that a restore can tell that one is there.
pub(super) const NODES: i64 = 0x6368_6973_7502;

pub(super) fn encode(node: u64, mailboxes: &[i64]) -> impl Iterator<Item = String> {
    mailboxes.chunks(MOST_IN_A_NOTICE).map(move |some| {
        some.iter().fold(format!("{node:x}"), |notice, mailbox| notice + &format!(" {mailbox:x}"))
    })
}

/// Passes on what other nodes change, and `None` whenever some of it may have been missed.
pub(crate) async fn listen(url: DatabaseUrl, node: u64, tell: impl Fn(Option<Vec<i64>>)) {
    loop {
        listen_once(&url, &format!("{node:x}"), &tell).await;
        sleep(REDIAL_PAUSE).await;
    }
}

async fn listen_once(
    url: &DatabaseUrl,
    node: &str,
    tell: &impl Fn(Option<Vec<i64>>),
) -> Option<Infallible> {
    let (client, mut connection) = timeout(PATIENCE, url.connect()).await.ok()?.ok()?;
    let hear = async {
        loop {
            let message = poll_fn(|context| connection.poll_message(context)).await?.ok()?;
            if let AsyncMessage::Notification(notice) = message
                && let Some((sender, mailboxes)) = notice.payload().split_once(' ')
                && sender != node
            {
                tell(mailboxes.split(' ').map(|id| i64::from_str_radix(id, 16).ok()).collect());
            }
        }
    };
    let check = async {
        let start = format!("LISTEN chisu; SELECT pg_advisory_lock_shared({NODES})");
        timeout(PATIENCE, client.batch_execute(&start)).await.ok()?.ok()?;
        tell(None);
        loop {
            sleep(PING_INTERVAL).await;
            timeout(PATIENCE, client.batch_execute("")).await.ok()?.ok()?;
        }
    };
    tokio::select! { ended = hear => ended, ended = check => ended }
}

/// A notice holds 8,000 bytes.
const MOST_IN_A_NOTICE: usize = 450;

const REDIAL_PAUSE: Duration = Duration::from_millis(250);
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(8);
