//! The thread that keeps an unlocked app online.

use std::time::Duration;

use chisu_client::{Client, Delay, Error, Report};

use super::events::{Delayed, Event, Health};
use super::failure::{Cause, Failure};
use super::session::Session;
use super::state::hold;
use super::views;

pub fn run(session: &Session, mut client: Client) {
    let mut pause = Duration::ZERO;
    while !session.waker.is_closed() {
        match turn(session, &mut client) {
            Ok(()) => pause = Duration::ZERO,
            Err(error) => {
                let failure = Failure::from(error);
                let is_final = failure.code == Cause::Revoked;
                report(session, |health| health.connection = Some(failure));
                pause = if is_final {
                    REVOKED_PAUSE
                } else {
                    (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE)
                };
                // The jitter keeps a domain's devices from all coming back at once.
                session.waker.sleep(pause.mul_f64(rand::random_range(0.5..1.0)));
            }
        }
    }
}

fn turn(session: &Session, client: &mut Client) -> Result<(), Error> {
    let synced = client.sync_step();
    // A sync that fails half-way has still stored mail.
    session.publish(client);
    let Report { more, delayed, backup_refused, .. } = synced?;
    let delayed = delayed.iter().filter_map(|(chat, delay)| {
        Some(Delayed { chat: views::chat_id(chat), why: explain(*delay)? })
    });
    report(session, |health| {
        (health.connection, health.delayed) = (None, delayed.collect());
        if let Some(refusal) = backup_refused {
            health.backup = Some(refusal.into());
        }
    });
    if more { Ok(()) } else { client.wait(Duration::MAX) }
}

pub fn report(session: &Session, change: impl FnOnce(&mut Health)) {
    let mut health = hold(&session.health);
    let before = health.clone();
    change(&mut health);
    if *health != before && !session.waker.is_closed() {
        session.tell(Event::Health(health.clone()));
    }
}

fn explain(delay: Delay) -> Option<Failure> {
    let code = match delay {
        // The file's own progress says so.
        Delay::Uploading => return None,
        Delay::Refused(refusal) => return Some(refusal.into()),
        Delay::NotJoined => Cause::NotJoined,
        Delay::KeyChanged => Cause::KeyChanged,
        Delay::Rejoining => Cause::Rejoining,
        _ => Cause::Other,
    };
    Some(Failure::new(code, delay))
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A revoked device goes on only so that its disappearing messages are erased.
const REVOKED_PAUSE: Duration = Duration::from_mins(1);
