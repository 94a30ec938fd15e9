//! Runs an operation on a thread, and then searches the process's memory, through Linux's `/proc`.
//!
//! No eight bytes of the secret may remain on the heap, freed or not. After SM2, none may remain on the
//! stack either; and so that derived values go too, the deepest stack that it touched must be zeros.

use crate::{Operation, Secret};
use rand::Rng;
use std::collections::HashSet;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Barrier, OnceLock};
use zeroize::Zeroizing;

const PAINT: u8 = 0xa5;
const PAINTED_LEN: usize = 256 << 10;

pub fn inspect(operation: &Operation) -> Result<String, String> {
    // What is set up on first use is public, and may use any amount of stack.
    (operation.run)(&[1; 64]);
    let mut secret = Box::new(Zeroizing::new([0; 64]));
    // The generator keeps its output, so the secret is a function of it.
    rand::rng().fill_bytes(&mut **secret);
    secret.iter_mut().for_each(|byte| *byte = !*byte);
    let fingerprints = fingerprints(&secret);

    let (barrier, stack) = (&Barrier::new(2), &OnceLock::new());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            stack.get_or_init(|| run_on_painted_stack(operation, &secret));
            drop(secret);
            barrier.wait();
            barrier.wait();
        });
        barrier.wait();
        let verdict = search(operation, &fingerprints, stack.get().unwrap());
        barrier.wait();
        verdict
    })
}

/// Returns the painted addresses, which lie below all that the thread does afterwards.
#[inline(never)]
fn run_on_painted_stack(operation: &Operation, secret: &Secret) -> Range<usize> {
    #[inline(never)]
    fn paint() -> usize {
        black_box(&[black_box(PAINT); PAINTED_LEN]).as_ptr().addr()
    }
    let mut gap = [0_u8; 16 << 10];
    black_box(&mut gap);
    let bottom = paint();
    (operation.run)(secret);
    black_box(&mut gap);
    bottom..bottom + PAINTED_LEN
}

fn search(
    operation: &Operation,
    fingerprints: &HashSet<u64>,
    stack: &Range<usize>,
) -> Result<String, String> {
    let scrubs_stack = operation.name.starts_with("sm2");
    for region in writable_regions() {
        let is_stack = region.contains(&stack.start);
        let is_secret = |word: &[u8; 8]| fingerprints.contains(&fingerprint(word));
        if (scrubs_stack || !is_stack) && read(&region).array_windows().any(is_secret) {
            return Err(format!("a copy is on the {}", if is_stack { "stack" } else { "heap" }));
        }
    }
    if !scrubs_stack {
        return Ok("heap".into());
    }
    let painted = read(stack);
    let touched = &painted[painted.iter().take_while(|&&byte| byte == PAINT).count()..];
    // Each call that writes zeros leaves its return address below them.
    if touched.iter().take(1024).filter(|&&byte| byte == 0).count() >= 1024 - 128 {
        Ok("heap and stack".into())
    } else {
        Err(format!("{} KiB of stack were used, and not all scrubbed", touched.len() >> 10))
    }
}

/// Each word of the secret as it is, as a big-endian limb, and as two big-endian halves.
fn fingerprints(secret: &Secret) -> HashSet<u64> {
    let orders = |word: &[u8; 8]| {
        [0, 7, 3].map(|flip| fingerprint(&std::array::from_fn(|i| word[i ^ flip])))
    };
    secret.as_chunks().0.iter().flat_map(orders).collect()
}

/// One to one, so that the search need not hold the secret itself.
fn fingerprint(word: &[u8; 8]) -> u64 {
    u64::from_ne_bytes(*word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// All but the main thread's stack, on which the secret was made.
fn writable_regions() -> Vec<Range<usize>> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let address = |hex| usize::from_str_radix(hex, 16).unwrap();
    let regions = maps.lines().filter(|line| line.contains(" rw-p ") && !line.ends_with("[stack]"));
    regions
        .map(|line| line.split(['-', ' ']).take(2).map(address).collect::<Vec<_>>())
        .map(|ends| ends[0]..ends[1])
        .collect()
}

fn read(region: &Range<usize>) -> Zeroizing<Vec<u8>> {
    let (mut memory, mut bytes) =
        (File::open("/proc/self/mem").unwrap(), Zeroizing::new(vec![0; region.len()]));
    memory.seek(SeekFrom::Start(region.start as u64)).unwrap();
    memory.read_exact(&mut bytes).unwrap();
    bytes
}
