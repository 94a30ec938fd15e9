//! The clock and the randomness, passed in so that a simulation can replace them.

use std::convert::Infallible;
use std::ops::{Add, Sub};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use rand_core::{CryptoRng, Rng, TryCryptoRng, TryRng, UnwrapErr, utils};
use zeroize::Zeroizing;

use crate::secret::Secret;

/// What a device or a relay takes from the world, apart from its transport.
#[derive(Clone)]
pub struct Environment {
    /// The source of the time.
    pub clock: Arc<dyn Clock>,
    /// The source of every key, nonce and id.
    pub random: Random,
}

impl Default for Environment {
    /// The operating system's clock and randomness.
    fn default() -> Self {
        Self { clock: Arc::new(SystemClock), random: Random::system() }
    }
}

/// A source of the time of day.
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Timestamp;
}

struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::EPOCH + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}

/// A clock that stands still until it is moved, for tests and simulations.
pub struct ManualClock(Mutex<Timestamp>);

impl ManualClock {
    /// A clock that shows `start`.
    pub fn new(start: Timestamp) -> Self {
        Self(Mutex::new(start))
    }

    /// Moves the clock on.
    pub fn advance(&self, by: Duration) {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *now = *now + by;
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Milliseconds since 1970, UTC. Arithmetic saturates, because other devices choose some values.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, MlsSize, MlsEncode, MlsDecode,
)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// The earliest time: work that is due then is due at once.
    pub const EPOCH: Self = Self(0);

    /// The earliest time that is later than this.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(span.as_millis()).unwrap_or(u64::MAX)))
    }
}

impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// A handle on a cryptographic generator. Clones draw from the same one.
#[derive(Clone)]
pub struct Random(Option<Arc<Mutex<dyn CryptoRng + Send>>>);

impl Random {
    /// The operating system's generator. It keeps no state here that a later theft could rewind.
    /// It panics if the system cannot give randomness, as nothing is safe to do then.
    pub fn system() -> Self {
        Self(None)
    }

    /// Any other generator, such as a seeded one.
    pub fn new(generator: impl CryptoRng + Send + 'static) -> Self {
        Self(Some(Arc::new(Mutex::new(generator))))
    }

    /// A generator for one job. Even if this one repeats itself or is predictable, its output is
    /// unknown to anybody without `secret`, and differs for each `context`.
    pub fn hedged(&mut self, secret: &[u8; 32], context: &[u8]) -> Self {
        let fresh = Secret::<32>::random(self);
        let hash = Sm3::new().chain("chisu/1 hedge").chain(secret).chain(&fresh[..]).chain(context);
        Self::new(Hedged { key: hash.finalize().into(), counter: 0 })
    }

    /// Fresh bytes that need no wiping.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill_bytes(&mut bytes);
        bytes
    }
}

impl TryRng for Random {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        match &self.0 {
            Some(shared) => shared.lock().unwrap_or_else(PoisonError::into_inner).fill_bytes(bytes),
            None => UnwrapErr(getrandom::SysRng).fill_bytes(bytes),
        }
        Ok(())
    }
}

impl TryCryptoRng for Random {}

struct Hedged {
    key: Zeroizing<[u8; 32]>,
    counter: u64,
}

impl TryRng for Hedged {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(32) {
            self.counter += 1;
            let hash = Sm3::new().chain(&self.key[..]).chain(self.counter.to_be_bytes());
            chunk.copy_from_slice(&Zeroizing::new(hash.finalize())[..chunk.len()]);
        }
        Ok(())
    }
}

impl TryCryptoRng for Hedged {}
