//! When to try again: after 30 seconds, then four times as long each time, up to six hours.

use std::time::Duration;

use chisu_core::environment::Timestamp;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Backoff {
    at: Timestamp,
    tries: u32,
}

impl Backoff {
    pub const AT_ONCE: Self = Self { at: Timestamp::EPOCH, tries: 0 };

    pub fn after_first_try(now: Timestamp) -> Self {
        Self::AT_ONCE.tried(now)
    }

    pub fn tried(self, now: Timestamp) -> Self {
        let pause = FIRST.saturating_mul(4u32.saturating_pow(self.tries)).min(LONGEST);
        Self { at: now + pause, tries: self.tries.saturating_add(1) }
    }

    pub fn at(self) -> Timestamp {
        self.at
    }
}

const FIRST: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_hours(6);
