//! Search. It decrypts and scans, so there is no index to leak and Chinese needs no tokenizer.

use std::ops::Range;

use chisu_core::environment::Timestamp;
use chisu_core::ids::EntryId;
use memchr::memmem::Finder;

use crate::vault::Vault;
use crate::{Chat, Client, Entry, Error};

struct Query {
    lower: String,
    /// The longest stretch that has no letter case. A row without it need not be decoded.
    sieve: Finder<'static>,
    now: Timestamp,
}

impl Client {
    /// Every message whose text or file name contains `text`, in any letter case, oldest first.
    pub fn search(&self, text: &str) -> impl Iterator<Item = Result<Entry, Error>> + use<'_> {
        let (query, mut next, mut helpers) =
            (Query::new(text, self.device.now()), Some(0), Vec::new());
        let stretches = std::iter::from_fn(move || {
            let found = self.search_from(next.take()?, &query, &mut helpers);
            Some(found.map(|(entries, rest)| {
                next = rest;
                entries
            }))
        });
        stretches.flat_map(|found| match found {
            Ok(entries) => entries.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// As [`search`](Self::search), latest first and a page at a time: up to `count` messages, of one
    /// conversation or all, that came before the entry `before`. It reads no further than it must.
    pub fn search_back(
        &self,
        text: &str,
        chat: Option<&Chat>,
        before: Option<EntryId>,
        count: usize,
    ) -> Result<Vec<Entry>, Error> {
        let (query, mut entries) = (Query::new(text, self.device.now()), Vec::new());
        let mut end = self.vault.read(|tx| match before {
            Some(id) => Ok(tx.entry(id)?.ok_or(Error::NoSuchEntry(id))?.arrival),
            None => Ok(tx.last_arrival()? + 1),
        })?;
        while end > 0 && entries.len() < count {
            let start = end.saturating_sub(STRETCH);
            let found = query.run(&self.vault, start..end)?.into_iter().rev();
            entries
                .extend(found.filter(|entry| chat.is_none_or(|chat| entry.conversation == *chat)));
            end = start;
        }
        entries.truncate(count);
        Ok(entries)
    }

    /// Searches one stretch on each core. Also returns where to go on from.
    fn search_from(
        &self,
        start: u64,
        query: &Query,
        helpers: &mut Vec<Vault>,
    ) -> Result<(Vec<Entry>, Option<u64>), Error> {
        let last = self.vault.read(|tx| tx.last_arrival())?;
        let mut stretches =
            (start..=last).step_by(STRETCH as usize).map(|from| from..from + STRETCH);
        let own = stretches.next().unwrap_or_default();
        while helpers.len() < stretches.clone().take(self.device.options.threads.get() - 1).count()
        {
            helpers.push(self.vault.try_clone()?);
        }
        let next = start + STRETCH * (1 + helpers.len() as u64);
        std::thread::scope(|scope| {
            let jobs = helpers.iter_mut().zip(stretches);
            let jobs: Vec<_> = jobs
                .map(|(vault, arrivals)| scope.spawn(move || query.run(vault, arrivals)))
                .collect();
            let mut entries = query.run(&self.vault, own)?;
            for job in jobs {
                entries.append(
                    &mut job.join().map_err(|_| Error::Internal("a search stopped".into()))??,
                );
            }
            Ok((entries, (next <= last).then_some(next)))
        })
    }
}

impl Query {
    fn new(text: &str, now: Timestamp) -> Self {
        let lower = text.to_lowercase();
        // The combining dot is what a Turkish capital I leaves behind.
        let has_case = |c: char| c.is_lowercase() || c.is_uppercase() || c == '\u{307}';
        let stretch = lower.split(has_case).max_by_key(|stretch| stretch.len()).unwrap_or_default();
        Self { sieve: Finder::new(stretch).into_owned(), lower, now }
    }

    fn run(&self, vault: &Vault, arrivals: Range<u64>) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        let matches = |entry: &Entry| {
            let Some(post) = entry.message().map(|message| &message.post) else { return false };
            let name = post.file.iter().map(|file| &file.name);
            name.chain([&post.text]).any(|text| text.to_lowercase().contains(&self.lower))
        };
        let sieve = |plain: &[u8]| self.sieve.find(plain).is_some();
        vault.read(|tx| {
            tx.sift(arrivals, sieve, |row| entries.extend(row.in_history(self.now).filter(matches)))
        })?;
        Ok(entries)
    }
}

/// The rows that a core takes at a time.
const STRETCH: u64 = 4096;
