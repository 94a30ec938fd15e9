//! SM3 and its KDF against the reference, around every block, lane and stride boundary.

use crate::{Seeded, lengths, reference};
use chisu_crypto::sm3::para::{self, Schedule, Techniques};
use chisu_crypto::sm3::{self, Sm3};

#[test]
fn one_stream() {
    let mut seeded = Seeded::new(1);
    for len in lengths(8, 700).chain((2047..3200).step_by(63)).chain([2048, 2560, 20_000]) {
        let mut message = seeded.bytes(len);
        let expected = reference::sm3(&message);
        assert_eq!(sm3::digest(&message), expected, "{len} bytes");
        let pieces = seeded.pieces(&mut message);
        assert_eq!(
            pieces.iter().fold(Sm3::new(), Sm3::chain).finalize(),
            expected,
            "{len} bytes in pieces"
        );
    }
}

#[test]
fn many_streams_of_equal_length() {
    let mut seeded = Seeded::new(2);
    for count in 0..=33 {
        for len in [0, 55, 56, 64, 129] {
            let messages: Vec<_> = (0..count).map(|_| seeded.bytes(len)).collect();
            let expected: Vec<_> = messages.iter().map(|message| reference::sm3(message)).collect();
            assert_eq!(sm3::digest_many(&messages), expected, "{count} of {len} bytes");
        }
    }
}

#[test]
fn many_streams_of_unequal_length_after_a_prefix() {
    let mut seeded = Seeded::new(3);
    for prefix_len in [0, 1, 55, 63, 64, 100] {
        let prefix = seeded.bytes(prefix_len);
        let mut lens: Vec<_> = (0..70).map(|_| seeded.below(400)).collect();
        lens[5] = 5000;
        let suffixes: Vec<_> = lens.into_iter().map(|len| seeded.bytes(len)).collect();
        let expected: Vec<_> =
            suffixes.iter().map(|suffix| reference::sm3(&[&prefix[..], suffix].concat())).collect();
        assert_eq!(
            Sm3::new().chain(&prefix).finalize_many(&suffixes),
            expected,
            "after {prefix_len} bytes"
        );
    }
}

#[test]
fn many_streams_in_pieces() {
    let mut seeded = Seeded::new(4);
    let mut hashers = vec![Sm3::new(); 21];
    let mut messages = vec![Vec::new(); hashers.len()];
    for limit in [10, 300, 70, 1, 1000, 64, 200] {
        let lens: Vec<_> = hashers.iter().map(|_| seeded.below(limit)).collect();
        let pieces: Vec<_> = lens.into_iter().map(|len| seeded.bytes(len)).collect();
        Sm3::update_many(
            &mut hashers.iter_mut().zip(pieces.iter().map(Vec::as_slice)).collect::<Vec<_>>(),
        );
        messages.iter_mut().zip(pieces).for_each(|(message, piece)| message.extend(piece));
    }
    for (hasher, message) in hashers.into_iter().zip(messages) {
        assert_eq!(hasher.finalize(), reference::sm3(&message));
    }
}

#[test]
fn kdf() {
    let mut seeded = Seeded::new(5);
    let mut check = |z_len, lens: &[usize]| {
        let z = seeded.bytes(z_len);
        let expected = reference::kdf(&z, *lens.last().unwrap());
        for &len in lens {
            let mut out = vec![0xaa; len];
            sm3::kdf(&z, &mut out).unwrap();
            assert_eq!(out, expected[..len], "{len} bytes from {z_len}");
        }
    };
    check(64, &lengths(32, 1600).chain([20_000]).collect::<Vec<_>>());
    for z_len in 0..=130 {
        check(z_len, &[0, 1, 32, 65, 97, 545]);
    }
}

#[test]
fn the_shipped_schedule_of_parasm2() {
    check_schedules(
        &[Schedule::Interleaved],
        lengths(32, 2100).chain([8671, 8672, 8673, 9184, 20_000]),
    );
}

#[test]
fn every_other_schedule_of_parasm2() {
    let mut schedules = vec![Schedule::Bundled];
    for lanes in [1, 4, 8, 16] {
        let probe =
            Schedule::Apart(Techniques { lanes, ..Techniques::NONE }).encrypt(&[0; 64], &mut []);
        if lanes > 4 && probe == Err(para::Error::Lanes(lanes)) {
            continue;
        }
        schedules.extend((0..8).map(|on| {
            let [reuse_prefix, sparse_expansion, three_word_expansion] =
                [1, 2, 4].map(|bit| on & bit > 0);
            Schedule::Apart(Techniques {
                reuse_prefix,
                lanes,
                sparse_expansion,
                three_word_expansion,
            })
        }));
    }
    check_schedules(&schedules, [0, 1, 32, 33, 55, 56, 96, 479, 480, 481, 1500].into_iter());
}

fn check_schedules(schedules: &[Schedule], lens: impl Iterator<Item = usize>) {
    let mut seeded = Seeded::new(6);
    for len in lens {
        let (shared, message) = (seeded.array::<64>(), seeded.bytes(len));
        let c2 = reference::xor(&message, &reference::kdf(&shared, len));
        let c3 = reference::sm3(&[&shared[..32], &message, &shared[32..]].concat());
        for schedule in schedules {
            let mut data = message.clone();
            assert_eq!(
                (schedule.encrypt(&shared, &mut data), &data),
                (Ok(c3), &c2),
                "{schedule:?}, {len} bytes"
            );
            assert_eq!(
                (schedule.decrypt(&shared, &mut data), &data),
                (Ok(c3), &message),
                "{schedule:?}, {len} bytes"
            );
        }
    }
}
