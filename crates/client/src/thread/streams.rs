//! Which sequence numbers have arrived from another device, and which are missing.

use chisu_core::environment::Timestamp;
use chisu_core::ids::{DeviceId, StreamId};
use chisu_core::limits::MESSAGE_LIFETIME;
use chisu_core::payload::{Span, Stretch};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::Chat;
use crate::vault::{Place, record};

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Streams(Vec<Stream>);
record!(Streams, Streams, (Chat, DeviceId));

#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Stream {
    id: StreamId,
    /// One more than the highest number that has arrived or is known to be missing.
    next: u64,
    holes: Vec<Hole>,
}

#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
struct Hole {
    missing: Span,
    /// The entry that shows the gap, by its arrival, and the first number that it stood for.
    gap: u64,
    first: u64,
    since: Timestamp,
}

impl Streams {
    /// The stream `id`, which starts empty if it is new.
    pub fn stream(&mut self, id: StreamId) -> &mut Stream {
        let known = self.0.iter().position(|stream| stream.id == id);
        let index = known.unwrap_or_else(|| {
            if self.0.len() == MAX_STREAMS {
                self.0.remove(0);
            }
            self.0.push(Stream { id, next: 0, holes: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// What is worth asking for.
    pub fn missing(&self, now: Timestamp) -> Vec<Stretch> {
        let holes = self.0.iter().flat_map(|s| s.holes.iter().map(|hole| (s.id, hole)));
        let wanted = holes.filter(|(_, hole)| !hole.has_expired(now));
        wanted.map(|(stream, hole)| Stretch { stream, span: hole.missing }).collect()
    }
}

impl Hole {
    /// Its sender has given its messages up. It stays, since a relay may still hand them out.
    fn has_expired(&self, now: Timestamp) -> bool {
        now - self.since >= MESSAGE_LIFETIME
    }
}

impl Stream {
    /// Learns that the numbers just below `first` were never meant for this account. Returns the gap
    /// that has counted some of them, and how many.
    pub fn start_at(&mut self, first: u64) -> Option<(u64, u64)> {
        self.next = self.next.max(first);
        let index =
            self.holes.iter().position(|hole| hole.missing.contains(first.wrapping_sub(1)))?;
        let hole = &mut self.holes[index];
        let surplus = (hole.gap, first - std::mem::replace(&mut hole.missing.start, first));
        if hole.missing.end == first {
            self.holes.remove(index);
        }
        Some(surplus)
    }

    /// How many numbers below `end` have neither arrived nor been found missing.
    pub fn unseen_below(&self, end: u64) -> u64 {
        end.saturating_sub(self.next)
    }

    /// Adds those numbers to the last hole, if nothing has arrived after it. Returns its gap.
    pub fn extend_last_hole(&mut self, end: u64, now: Timestamp) -> Option<u64> {
        let is_open = |hole: &&mut Hole| hole.missing.end == self.next && !hole.has_expired(now);
        let hole = self.holes.last_mut().filter(is_open)?;
        (hole.missing.end, hole.since, self.next) = (end, now, end);
        Some(hole.gap)
    }

    /// Records those numbers as missing, shown by the entry `gap`.
    pub fn open_hole(&mut self, end: u64, gap: u64, now: Timestamp) {
        let missing = Span { start: self.next, end };
        self.holes.push(Hole { missing, gap, first: missing.start, since: now });
        self.next = end;
        self.bound_holes();
    }

    /// Whether `number` has been given to a message already, and is not missing.
    pub fn has_counted(&self, number: u64) -> bool {
        number < self.next && !self.holes.iter().any(|hole| hole.missing.contains(number))
    }

    /// Records a number that has been counted as missing after all, shown by the entry `gap`.
    pub fn reopen(&mut self, number: u64, gap: u64, now: Timestamp) {
        let missing = Span { start: number, end: number + 1 };
        self.holes.push(Hole { missing, gap, first: number, since: now });
        self.bound_holes();
    }

    /// Records that `number`, which is at most `next`, has arrived. Returns its place in history.
    pub fn arrive(&mut self, number: u64) -> Place {
        self.next = self.next.max(number + 1);
        let Some(index) = self.holes.iter().position(|hole| hole.missing.contains(number)) else {
            return Place::End;
        };
        let hole = self.holes[index];
        let sides =
            [Span { end: number, ..hole.missing }, Span { start: number + 1, ..hole.missing }];
        let rest = sides.into_iter().filter(|span| span.start < span.end);
        self.holes.splice(index..=index, rest.map(|missing| Hole { missing, ..hole }));
        self.bound_holes();
        Place::InGap { gap: hole.gap, rank: number - hole.first + 1 }
    }

    fn bound_holes(&mut self) {
        if self.holes.len() > MAX_HOLES {
            self.holes.remove(0);
        }
    }
}

/// Keeps ranks within SQLite's integers. A genuine stream never gets near it.
pub(super) const MAX_NUMBER: u64 = 1 << 62;

// Past these the oldest is forgotten. Its messages are still shown if they come, at the end.
pub(super) const MAX_STREAMS: usize = 32;
pub(super) const MAX_HOLES: usize = 256;

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;
    use rand::seq::SliceRandom;

    use super::*;

    #[test]
    fn any_order_of_arrival_sorts_back_into_the_order_of_sending() {
        for seed in 0..200 {
            let mut numbers: Vec<u64> = (0..60).collect();
            numbers.shuffle(&mut StdRng::seed_from_u64(seed));
            let mut streams = Streams::default();
            let (mut arrivals, mut history) = (1.., Vec::new());
            for &number in &numbers {
                let stream = streams.stream(StreamId([1; 16]));
                if stream.unseen_below(number) > 0 {
                    stream.open_hole(number, arrivals.next().unwrap(), Timestamp::EPOCH);
                }
                let order = match stream.arrive(number) {
                    Place::End => (arrivals.next().unwrap(), 0),
                    Place::InGap { gap, rank } => (gap, rank),
                };
                history.push((order, number));

                let (next, holes) = (stream.next, streams.missing(Timestamp::EPOCH));
                for number in 0..next {
                    let missing = holes.iter().any(|hole| hole.span.contains(number));
                    assert_ne!(missing, history.iter().any(|&(_, seen)| seen == number));
                }
            }
            history.sort_unstable();
            assert!(history.iter().map(|&(_, number)| number).eq(0..60), "seed {seed}");
            assert_eq!(streams.missing(Timestamp::EPOCH), []);
        }
    }

    #[test]
    fn an_expired_hole_is_not_asked_for_or_extended_and_still_shrinks() {
        let (mut streams, id) = (Streams::default(), StreamId([1; 16]));
        let later = Timestamp::EPOCH + MESSAGE_LIFETIME;
        streams.stream(id).open_hole(5, 77, Timestamp::EPOCH);
        assert_eq!(streams.missing(later), []);
        let stream = streams.stream(id);
        assert_eq!(stream.extend_last_hole(6, later), None);
        assert_eq!(stream.start_at(2), Some((77, 2)));
        assert!(matches!(stream.arrive(3), Place::InGap { gap: 77, rank: 4 }));
    }
}
