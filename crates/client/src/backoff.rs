//! When to try again: after 30 seconds, then four times as long each time, up to six hours.

use std::time::Duration;

use chisu_core::environment::Timestamp;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

#[derive(Clone, Copy, Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Backoff {
    at: Timestamp,
    tries: u32,
}

impl Backoff {
    pub const AT_ONCE: Self = Self { at: Timestamp::EPOCH, tries: 0 };

    pub fn until(at: Timestamp) -> Self {
        Self { at, tries: 0 }
    }

    /// The pause that follows a try which had `tries` before it.
    pub fn pause(tries: u32) -> Duration {
        FIRST_PAUSE.saturating_mul(4u32.saturating_pow(tries)).min(LONGEST_PAUSE)
    }

    pub fn tried(&mut self, now: Timestamp) {
        *self = Self { at: now + Self::pause(self.tries), tries: self.tries.saturating_add(1) };
    }

    pub fn at(self) -> Timestamp {
        self.at
    }

    pub fn is_due(self, now: Timestamp) -> bool {
        is_due(self.at, now, LONGEST_PAUSE)
    }
}

/// A time that is more than `longest` off was set by a clock that has since been put right.
pub(crate) fn is_due(at: Timestamp, now: Timestamp, longest: Duration) -> bool {
    at <= now || at - now > longest
}

const FIRST_PAUSE: Duration = Duration::from_secs(30);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_hours(6);
