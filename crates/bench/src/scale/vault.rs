//! A vault with a long history. Its messages are queued and never sent, which is the cheapest way to
//! fill it; reading treats them as it does any other. Its files are in the system's cache.

use anyhow::ensure;
use chisu_client::{Address, Client};

use super::chatter::{COMMON_WORD, Chatter, RARE_WORD, drafts};
use super::site::{Site, check_texts};
use super::table::Rows;
use crate::clock::{Taken, timed};

/// What has been written so far, to check the answers by.
struct Written {
    chatter: Chatter,
    count: usize,
    /// How many messages hold each of [`WORDS`].
    matches: [usize; 2],
    /// The last conversation written to, and its latest page.
    latest: (Address, Vec<String>),
}

/// The sizes rise, so one vault grows through them.
pub fn run(site: &Site, sizes: &[(usize, Rows)]) -> anyhow::Result<()> {
    let owner = site.enrol()?.address().clone();
    let latest = (owner.clone(), Vec::new());
    let mut written = Written { chatter: Chatter::new(), count: 0, matches: [0; 2], latest };
    for (size, rows) in sizes {
        written.fill(&mut site.open(&owner)?, *size)?;

        let (client, opening) = timed(|| site.open(&owner))?;
        let (page, paging) = timed(|| Ok(client.page(&written.latest.0, None, PAGE)?))?;
        check_texts(&page, &written.latest.1)?;
        rows.time("open, without stretching the passphrase", opening, "");
        rows.time(&format!("the latest {PAGE}, straight after opening"), paging, "20 ms");

        for ((kind, word), expected) in WORDS.into_iter().zip(written.matches) {
            let taken = search(&client, word, expected)?;
            rows.time(&format!("search, {kind} word ({expected} found)"), taken, "2 s");
        }
    }
    Ok(())
}

impl Written {
    fn fill(&mut self, client: &mut Client, size: usize) -> anyhow::Result<()> {
        for friend in (0..CONVERSATIONS).cycle() {
            let texts = self.chatter.lines(BATCH.min(size - self.count));
            if texts.is_empty() {
                break;
            }
            let to = client.resolve(&format!("friend{friend}"))?;
            client.queue_all(&to, &drafts(&texts))?;
            self.count += texts.len();
            for ((_, word), matches) in WORDS.iter().zip(&mut self.matches) {
                *matches += texts.iter().filter(|text| text.contains(word)).count();
            }
            self.latest = (to, texts[texts.len().saturating_sub(PAGE)..].into());
        }
        Ok(())
    }
}

fn search(client: &Client, word: &str, expected: usize) -> anyhow::Result<Taken> {
    let (found, taken) = timed(|| {
        client.search(word).try_fold(0, |found, entry| {
            ensure!(entry?.text().is_some_and(|text| text.contains(word)), "a result lacks {word}");
            Ok(found + 1)
        })
    })?;
    ensure!(found == expected, "{word} was found {found} times, and written {expected} times");
    Ok(taken)
}

const WORDS: [(&str, &str); 2] = [("rare", RARE_WORD), ("common", COMMON_WORD)];
const PAGE: usize = 50;
const CONVERSATIONS: usize = 5;
const BATCH: usize = 5000;
