//! This device's sequence numbers in one conversation, and whom each stretch of them was for.

use chisu_core::header::Sequence;
use chisu_core::ids::StreamId;
use chisu_core::payload::{Span, Stretch};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::device::Device;

#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Runs {
    next: Sequence,
    runs: Vec<Run>,
}

/// Messages between which nobody joined.
#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
struct Run {
    sent: Stretch,
    era: u32,
}

impl Runs {
    pub fn new(device: &Device) -> Self {
        let stream = StreamId::random(&mut device.random());
        Self { next: Sequence { stream, number: 0 }, runs: Vec::new() }
    }

    pub fn begin_stream(&mut self, device: &Device) {
        self.next = Self::new(device).next;
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The next number, for an audience whose newest member came in the era `newest`.
    pub fn take(&mut self, newest: u32) -> Sequence {
        let Sequence { stream, number } = self.next;
        match self.runs.last_mut() {
            Some(run) if run.sent.stream == stream && run.era >= newest => run.sent.span.end += 1,
            _ => {
                let span = Span { start: number, end: number + 1 };
                self.runs.push(Run { sent: Stretch { stream, span }, era: newest });
            }
        }
        // The oldest go unreported, which only the numbers of long-expired messages can suffer from.
        self.runs.drain(..self.runs.len().saturating_sub(MAX_RUNS));
        self.next.number += 1;
        Sequence { stream, number }
    }

    /// If `sequence` begins a run, the era of the run before: all who came later are new to it.
    pub fn era_before(&self, Sequence { stream, number }: Sequence) -> Option<u32> {
        let ends_here = |run: &&Run| run.sent.stream == stream && run.sent.span.end == number;
        self.runs.iter().find(ends_here).map(|run| run.era)
    }

    /// What was sent for somebody who came in the era `since`.
    pub fn sent_since(&self, since: u32) -> Vec<Stretch> {
        let entitled: Vec<&Run> = self.runs.iter().filter(|run| run.era >= since).collect();
        let streams = entitled.chunk_by(|one, other| one.sent.stream == other.sent.stream);
        let join = |runs: &[&Run]| {
            let (first, last) = (runs.first()?.sent, runs.last()?.sent);
            Some(Stretch { span: Span { end: last.span.end, ..first.span }, ..first })
        };
        streams.filter_map(join).collect()
    }
}

const MAX_RUNS: usize = 128;
