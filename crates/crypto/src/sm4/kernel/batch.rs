//! Independent blocks, in batches, for any back end.
//!
//! A *group* is four vectors of blocks: as many blocks as a vector has lanes. A batch is as many
//! groups as the back end keeps in flight.

use super::affine::tabulate;
use super::{Block, Cipher, RoundKeys, Wide, xor};
use crate::backend::vector::{Vector, Word};
use crate::wipe::{Wiped, wipe};

const MAX_GROUPS: usize = 8;
const MAX_GROUP_LEN: usize = 256;

/// Puts `blocks` through the cipher, and XORs them with `after`, which is empty or as long.
#[inline(always)]
pub(super) fn blocks<K: Cipher>(
    cipher: K,
    keys: &RoundKeys,
    blocks: &mut [Block],
    after: &[Block],
) {
    let (cpu, width) = (cipher.cpu(), Wide::<K>::BYTES);
    let (mut data, mut after) = (blocks.as_flattened_mut(), after.as_flattened());
    let mut groups = [[Wide::<K>::splat(cpu, 0).opaque(); 4]; MAX_GROUPS];
    let used = data.len().div_ceil(4 * width).min(K::GROUPS);
    while !data.is_empty() {
        let groups = &mut groups[..batch_size::<K>(data.len().div_ceil(4 * width))];
        let batch;
        (batch, data) = data.split_at_mut(data.len().min(groups.len() * 4 * width));
        for (group, bytes) in groups.iter_mut().zip(batch.chunks(4 * width)) {
            if bytes.len() == 4 * width {
                *group = load::<K>(cpu, bytes);
            } else {
                let mut padded = Wiped([0; MAX_GROUP_LEN]);
                padded[..bytes.len()].copy_from_slice(bytes);
                *group = load::<K>(cpu, &*padded);
            }
        }
        cipher.rounds(keys, groups);
        for (&group, bytes) in groups.iter().zip(batch.chunks_mut(4 * width)) {
            let mut group = unload::<K>(group);
            if bytes.len() < 4 * width {
                bytes.copy_from_slice(&spill(group)[..bytes.len()]);
                xor(bytes, after);
                break;
            }
            if let Some(mask) = after.split_off(..4 * width) {
                group = plus(group, mask);
            }
            store(group, bytes);
        }
    }
    wipe_groups(&mut groups[..used]);
}

/// XORs `data` with the encryptions of `counter` and its successors, in which only the last word
/// counts. If `spare` is given, also returns the encryption of the block that ends in that word. It
/// rides in the last lane, so that a short GCM message takes one pass with its tag's mask.
#[inline(always)]
pub(super) fn counters<K: Cipher>(
    cipher: K,
    keys: &RoundKeys,
    counter: u128,
    mut data: &mut [u8],
    spare: Option<u32>,
) -> Block {
    let (cpu, width, lanes) = (cipher.cpu(), Wide::<K>::BYTES, Wide::<K>::LANES);
    let mut fixed = [Wide::<K>::splat(cpu, 0); 3];
    for (i, word) in fixed.iter_mut().enumerate() {
        *word = K::enter(Vector::splat(cpu, (counter >> (96 - 32 * i)) as u32));
    }
    // Transposing puts part `p` of vector `v` in lane `4 p + v`.
    let offsets = const { tabulate!(16, |lane| (lane % 4 * Wide::<K>::PARTS + lane / 4) as u32) };
    let mut next = Wide::<K>::splat(cpu, counter as u32).add(Vector::load_words(cpu, &offsets));
    let mut left = (data.len().div_ceil(16) + usize::from(spare.is_some())).div_ceil(lanes);
    let mut groups = [[next; 4]; MAX_GROUPS];
    let used = left.min(K::GROUPS);
    let mut spared = [0; 16];
    while left > 0 {
        let groups = &mut groups[..batch_size::<K>(left)];
        for group in groups.iter_mut() {
            left -= 1;
            if let (0, Some(spare)) = (left, spare) {
                let last_lane = Wide::<K>::load_words(cpu, &LAST_OF_SIXTEEN[16 - lanes..]);
                next = last_lane.choose(Vector::splat(cpu, spare), next);
            }
            let words = [fixed[0], fixed[1], fixed[2], K::enter(next)];
            *group = if K::SLICED { words } else { Vector::transpose(words) };
            next = next.add(Vector::splat(cpu, lanes as u32));
        }
        cipher.rounds(keys, groups);
        for &group in groups.iter() {
            let stream = unload::<K>(group);
            if let Some(bytes) = data.split_off_mut(..4 * width) {
                store(plus(stream, bytes), bytes);
            } else {
                spared = stream[3].part(Wide::<K>::PARTS - 1);
                xor(std::mem::take(&mut data), &*spill(stream));
            }
        }
    }
    wipe_groups(&mut groups[..used]);
    spared
}

const LAST_OF_SIXTEEN: [u32; 16] = tabulate!(16, |lane| if lane == 15 { u32::MAX } else { 0 });

/// How many of the groups that are left to take next. The last two batches are made even, since a
/// small one costs nearly as much as a full one.
#[inline(always)]
fn batch_size<K: Cipher>(left: usize) -> usize {
    if left <= K::GROUPS { left } else { left.div_ceil(2).min(K::GROUPS) }
}

/// The opaque zero keeps this from becoming a call.
#[inline(always)]
fn wipe_groups<V: Vector>(groups: &mut [[V; 4]]) {
    if let Some(&[first, ..]) = groups.first() {
        wipe(groups, [V::splat(first.cpu(), 0).opaque(); 4]);
    }
}

#[inline(always)]
fn load<K: Cipher>(cpu: K::Cpu, bytes: &[u8]) -> [Wide<K>; 4] {
    let mut group = [Vector::splat(cpu, 0); 4];
    for (i, vector) in group.iter_mut().enumerate() {
        *vector = K::enter(Wide::<K>::load(cpu, &bytes[i * Wide::<K>::BYTES..]).swap_bytes());
    }
    if K::SLICED { Vector::transpose(group) } else { group }
}

/// Back to the order of bytes in memory.
#[inline(always)]
fn unload<K: Cipher>(group: [Wide<K>; 4]) -> [Wide<K>; 4] {
    let [a, b, c, d] = group;
    let mut group = if K::SLICED { Vector::transpose([d, c, b, a]) } else { group };
    for vector in &mut group {
        *vector = K::leave(*vector).swap_bytes();
    }
    group
}

#[inline(always)]
fn plus<V: Vector>(mut group: [V; 4], bytes: &[u8]) -> [V; 4] {
    for (i, vector) in group.iter_mut().enumerate() {
        *vector = *vector ^ V::load(vector.cpu(), &bytes[i * V::BYTES..]);
    }
    group
}

#[inline(always)]
fn store<V: Vector>(group: [V; 4], bytes: &mut [u8]) {
    for (i, vector) in group.iter().enumerate() {
        vector.store(&mut bytes[i * V::BYTES..]);
    }
}

#[inline(always)]
fn spill<V: Vector>(group: [V; 4]) -> Wiped<u8, MAX_GROUP_LEN> {
    let mut bytes = Wiped::default();
    store(group, &mut *bytes);
    bytes
}
