//! Lu: each SM algorithm against its international rival, by one plan on two platforms.

pub mod java;
pub mod native;
pub mod small_device;
pub mod traffic;

use super::Args;
use super::report::{Section, Table, size};
use crate::clock::trimmed_mean;

/// One measurement: `rounds` samples, each the mean nanoseconds of `iterations` calls.
#[derive(Clone, Copy)]
pub struct Job {
    pub algorithm: &'static str,
    /// `generate`, `encrypt`, `decrypt` or `hash`.
    pub action: &'static str,
    pub bytes: usize,
    pub iterations: usize,
    pub rounds: usize,
}

pub trait Platform {
    /// A title, and what runs the algorithms.
    fn describe(&self) -> (&'static str, String);

    /// Fails if a ciphertext does not decrypt, or the digest of "abc" is not the standard's.
    fn samples(&mut self, job: Job) -> anyhow::Result<Vec<f64>>;
}

pub fn compare(args: &Args, mut platform: impl Platform) -> anyhow::Result<Section> {
    let (rounds, keys) = args.scale((30, 1000), (3, 1));
    let [public, hashes, ciphers] = args.scale([1000, 20_000, 10_000], [3, 10, 10]);
    let (title, about) = platform.describe();
    let mut section = Section::new(
        title,
        format!(
            "{about} Each figure is the mean of the middle third of {rounds} rounds in processor time: \
             {public} calls a round for SM2 and RSA on 32 bytes, {hashes} for the hashes, and {ciphers} for \
             the ciphers. Key generation is the mean of the middle 60% of {keys} keys. The ciphers run in \
             CBC with padding, and set their key in each call."
        ),
    );
    let mut time = |algorithm, action, bytes, iterations| {
        let job = Job { algorithm, action, bytes, iterations, rounds };
        let (job, cut) = match action {
            "generate" => (Job { iterations: 1, rounds: keys, ..job }, keys / 5),
            _ => (job, rounds / 3),
        };
        platform.samples(job).map(|samples| trimmed_mean(samples, cut))
    };

    let actions = ["generate", "encrypt", "decrypt"];
    let mut table = Table::new("SM2 and RSA-3072", "µs", actions);
    for (action, algorithm) in pairs(actions, ["SM2", "RSA-3072"]) {
        table.add(algorithm, time(algorithm, action, 32, public)? / 1e3);
    }
    section.tables.push(table);

    let mut table = Table::new("SM3 and SHA-256", "ns", HASH_SIZES.map(size));
    for (bytes, algorithm) in pairs(HASH_SIZES, ["SM3", "SHA-256"]) {
        table.add(algorithm, time(algorithm, "hash", bytes, hashes)?);
    }
    section.tables.push(table);

    let mut table = Table::new("SM4 and AES-256", "ns", CIPHER_SIZES.map(size));
    for (bytes, algorithm) in pairs(CIPHER_SIZES, ["SM4", "AES-256"]) {
        for action in ["encrypt", "decrypt"] {
            table.add(&format!("{algorithm} {action}"), time(algorithm, action, bytes, ciphers)?);
        }
    }
    section.tables.push(table);
    // Or `samples` would have failed.
    section.check(
        true,
        "each cipher decrypts its own ciphertext, and each hash gives its standard's digest",
    )?;
    Ok(section)
}

/// Rivals run next to each other, so that a change in the machine's speed hits both.
fn pairs<T: Copy>(
    cases: impl IntoIterator<Item = T>,
    rivals: [&'static str; 2],
) -> impl Iterator<Item = (T, &'static str)> {
    cases.into_iter().flat_map(move |case| rivals.map(|rival| (case, rival)))
}

/// The start of a hash's digest of "abc", from its standard.
fn digest_of_abc(algorithm: &str) -> &'static str {
    if algorithm == "SM3" { "66c7f0f462eeedd9" } else { "ba7816bf8f01cfea" }
}

// The paper's text gives the ends of these, and 8 to 64 and 512 bytes for the ciphers.
const HASH_SIZES: [usize; 5] = [8, 64, 1 << 10, 8 << 10, 128 << 10];
const CIPHER_SIZES: [usize; 8] = [8, 16, 32, 64, 128, 512, 1024, 4096];
