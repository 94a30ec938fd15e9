//! Limits on what any one party takes of a node, so that none can starve the others.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use chisu_core::address::{Address, Domain};
use chisu_crypto::sm2::PublicKey;
use chisu_link::{Refusal, Reply, Request, Room};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::{Session, Shared};

pub(crate) struct Guard {
    relay: Arc<Shared>,
    arrivals: Limiter,
    /// For others, and for partners.
    work: [Limiter; 2],
    written_kib: [Limiter; 2],
    seats: Mutex<Seats>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Party {
    /// Whoever has not yet proved who they are.
    Stranger(IpAddr),
    Account(Address),
    Partner(Domain),
}

struct Limiter {
    rate: DefaultKeyedRateLimiter<Party>,
    burst: NonZeroU32,
}

#[derive(Default)]
struct Seats {
    /// How many connections each has, and the memory that they share.
    by_party: HashMap<Party, (usize, Room)>,
    strangers: usize,
}

/// One connection's place among its party's.
struct Seat {
    guard: Arc<Guard>,
    party: Party,
    room: Room,
}

pub(crate) struct Guarded {
    session: Session,
    seat: Mutex<Arc<Seat>>,
}

impl Guard {
    pub fn new(relay: Arc<Shared>) -> Arc<Self> {
        let options = &relay.options;
        let work = u64::from(options.calls_per_second.get()) * CALL;
        let daily_kib = u64::from(options.daily_mib.get()) << 10;
        let (arrivals, second) =
            (options.connections_per_second.get().into(), Duration::from_secs(1));
        Arc::new(Self {
            arrivals: Limiter::new(arrivals, second, 10),
            work: [1, PARTNER_ACCOUNTS].map(|scale| Limiter::new(work * scale, second, 5)),
            written_kib: [1, PARTNER_ACCOUNTS]
                .map(|scale| Limiter::new(daily_kib * scale, Duration::from_hours(24), 1)),
            seats: Mutex::default(),
            relay,
        })
    }

    pub fn admit(
        self: &Arc<Self>,
        from: IpAddr,
    ) -> Option<impl FnOnce(Option<PublicKey>) -> Guarded + use<>> {
        let party = Party::Stranger(match from.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from(u128::from(address) >> 64 << 64).into(),
            address => address,
        });
        let Shared { metrics, options, .. } = &*self.relay;
        let has_room = (metrics.connections.get() as usize) < options.max_connections;
        let seat = (has_room && self.arrivals.take(&party, 1).is_ok()).then(|| self.seat(party));
        let Some(seat) = seat.flatten() else {
            metrics.refused_connections.inc();
            return None;
        };
        let relay = self.relay.clone();
        Some(move |key| Guarded { session: Session::new(relay, key), seat: Mutex::new(seat) })
    }

    /// Forgets those who have been quiet.
    pub fn tidy(&self) {
        for Limiter { rate, .. } in
            self.work.iter().chain(&self.written_kib).chain([&self.arrivals])
        {
            rate.retain_recent();
            rate.shrink_to_fit();
        }
    }

    fn seat(self: &Arc<Self>, party: Party) -> Option<Arc<Seat>> {
        let mut seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        let (most, bytes) = match party {
            Party::Stranger(_) if seats.strangers >= MAX_STRANGERS => return None,
            Party::Stranger(_) => (MAX_STRANGERS / 8, 0),
            Party::Account(_) => (64, 32 << 20),
            Party::Partner(_) => (256, 96 << 20),
        };
        let (count, room) = seats.by_party.entry(party.clone()).or_insert((0, Room::new(bytes)));
        let room = (*count < most).then(|| room.clone())?;
        *count += 1;
        seats.strangers += usize::from(matches!(party, Party::Stranger(_)));
        self.relay.metrics.connections.inc();
        Some(Arc::new(Seat { guard: self.clone(), party, room }))
    }

    /// Holds a call back until its party has earned it, or refuses it if that would take long.
    async fn pace(&self, party: &Party, request: &Request) -> Result<(), Refusal> {
        let (size, class) =
            (request.size() as u64, usize::from(matches!(party, Party::Partner(_))));
        let (cost, written) = match request {
            Request::Submit(_) | Request::Forward(_) => (size / 200, size),
            Request::WriteSlot(write) => (write.notify.len() as u64, size),
            Request::Lookup(lookup) => (4 * lookup.addresses.len() as u64, 0),
            Request::Claim(claim) => (4 * claim.devices.len() as u64, 0),
            Request::Find(_) | Request::Invite(_) | Request::CheckPartners(_) => (250 * CALL, 0),
            Request::Hello(_) | Request::Redeem(_) | Request::Greet(_) => (CALL + size / 16, 0),
            _ => (size >> 16, 0),
        };
        let give_up = Instant::now() + LONGEST_HOLD;
        while let Err(wait) = self.work[class].take(party, CALL + cost) {
            if Instant::now() + wait > give_up {
                return Err(Refusal::Busy);
            }
            tokio::time::sleep(wait).await;
        }
        if self.relay.writer.is_overloaded(cost > HEAVY) {
            return Err(Refusal::Busy);
        }
        self.written_kib[class].take(party, written.div_ceil(1 << 10)).map_err(|_| Refusal::Quota)
    }
}

impl Limiter {
    /// Allows `amount` in each `period`, and as much as `periods` of them at once.
    fn new(amount: u64, period: Duration, periods: u64) -> Self {
        let clamp =
            |n: u64| NonZeroU32::new(n.try_into().unwrap_or(u32::MAX)).unwrap_or(NonZeroU32::MIN);
        let (each, burst) = (period / clamp(amount).get(), clamp(amount * periods));
        let quota = Quota::with_period(each).unwrap_or(Quota::per_second(NonZeroU32::MAX));
        Self { rate: RateLimiter::keyed(quota.allow_burst(burst)), burst }
    }

    /// The error is how long to wait.
    fn take(&self, party: &Party, amount: u64) -> Result<(), Duration> {
        let amount = NonZeroU32::new(amount.min(self.burst.get().into()) as u32);
        match amount.map(|amount| self.rate.check_key_n(party, amount)) {
            Some(Ok(Err(refused))) => Err(refused.wait_time_from(self.rate.clock().now())),
            _ => Ok(()),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.guard.seats.lock().unwrap_or_else(PoisonError::into_inner);
        seats.strangers -= usize::from(matches!(self.party, Party::Stranger(_)));
        match seats.by_party.get_mut(&self.party) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => drop(seats.by_party.remove(&self.party)),
        }
        self.guard.relay.metrics.connections.dec();
    }
}

impl Guarded {
    /// Moves the connection to its own party's seats, once it has proved who it is.
    fn seat(&self) -> Result<Arc<Seat>, Refusal> {
        let mut seat = self.seat.lock().unwrap_or_else(PoisonError::into_inner);
        if let Party::Stranger(_) = seat.party
            && let Some(party) = self.session.party()
        {
            *seat = seat.guard.seat(party).ok_or(Refusal::Busy)?;
        }
        Ok(seat.clone())
    }
}

impl chisu_link::Session for Guarded {
    async fn handle(&self, request: Request) -> Result<Reply, Refusal> {
        let (name, seat) = (request.name(), self.seat()?);
        let answer = match seat.guard.pace(&seat.party, &request).await {
            Ok(()) => self.session.handle(request).await,
            Err(refusal) => Err(refusal),
        };
        seat.guard.relay.metrics.note_call(name, answer.as_ref().err());
        self.seat().and(answer)
    }

    fn room(&self) -> Option<Room> {
        let seat = self.seat().ok().filter(|seat| !matches!(seat.party, Party::Stranger(_)))?;
        Some(seat.room.clone())
    }
}

/// Work is counted in deliveries to one mailbox. A call costs about as much as this many.
const CALL: u64 = 20;

/// More than any call of a chat between a few people.
const HEAVY: u64 = 10 * CALL;

/// A partner may do as much as this many accounts.
const PARTNER_ACCOUNTS: u64 = 16;

const MAX_STRANGERS: usize = 4096;
const LONGEST_HOLD: Duration = Duration::from_secs(1);
