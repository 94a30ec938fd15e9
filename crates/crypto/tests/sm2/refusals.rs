//! Bad input gets its own error, and never a panic.

use crate::support::{Replay, seeded};
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::exchange::{Answer, Initiator, Parties, Responder};
use chisu_crypto::sm2::{DEFAULT_ID, Error, Header, PreparedKey, PublicKey, SecretKey, Signature};
use num_bigint::BigUint;

#[test]
fn secret_keys_out_of_range() {
    for bad in [BigUint::ZERO, n() - 1_u8, n(), n() + 1_u8, BigUint::from_bytes_be(&[0xff; 32])] {
        assert_eq!(SecretKey::from_bytes(&bytes(&bad)).unwrap_err(), Error::InvalidSecretKey);
    }
    for length in [0, 31, 33] {
        assert_eq!(SecretKey::from_bytes(&vec![1; length]).unwrap_err(), Error::InvalidSecretKey);
    }
    for good in [1_u8.into(), n() - 2_u8] {
        let key = SecretKey::from_bytes(&bytes(&good)).unwrap();
        let signature = key.sign(DEFAULT_ID, b"", &mut seeded(1)).unwrap();
        assert_eq!(key.public_key().verify(DEFAULT_ID, b"", &signature), Ok(()));
    }
}

#[test]
fn generation_skips_draws_out_of_range() {
    let draws = [[0; 32], [0xff; 32], bytes(&n()), bytes(&(n() - 1_u8)), [7; 32]];
    assert_eq!(*SecretKey::generate(&mut Replay::new(draws.concat())).to_bytes(), [7; 32]);
}

#[test]
fn points_that_are_malformed_or_off_the_curve() {
    let good = key(1).public_key().to_bytes();
    for length in 0..65 {
        assert_eq!(PublicKey::from_bytes(&good[..length]), Err(Error::MalformedPoint));
    }
    for tag in (0..=255).filter(|&tag| tag != 4) {
        assert_eq!(
            PublicKey::from_bytes(&[&[tag], &good[1..]].concat()),
            Err(Error::MalformedPoint)
        );
    }
    assert_eq!(PublicKey::from_bytes(&[0]), Err(Error::MalformedPoint), "infinity");
    assert_eq!(PublicKey::from_bytes(&[&good[..], &[0]].concat()), Err(Error::MalformedPoint));
    assert_eq!(PublicKey::from_bytes(&[&[4], &[0; 64][..]].concat()), Err(Error::NotOnCurve));
    for position in 1..65 {
        assert_eq!(PublicKey::from_bytes(&flipped(&good, position)), Err(Error::NotOnCurve));
    }

    // About half of all x have a point. None of those may be written as x + p.
    let compressed = |x: &BigUint| PublicKey::from_bytes(&[&[2], &bytes(x)[..]].concat());
    let (on, off): (Vec<_>, Vec<_>) =
        (0..16_u8).map(BigUint::from).partition(|x| compressed(x).is_ok());
    assert_eq!(compressed(&off[0]), Err(Error::NotOnCurve));
    let mut aliased = compressed(&on[0]).unwrap().to_bytes();
    aliased[1..33].copy_from_slice(&bytes(&(p() + &on[0])));
    assert_eq!(PublicKey::from_bytes(&aliased), Err(Error::NotOnCurve));
    assert_eq!(compressed(&(p() + &on[0])), Err(Error::NotOnCurve));
}

#[test]
fn signatures_that_are_malformed() {
    for bad in [[0; 32], bytes(&n()), [0xff; 32]] {
        for pair in [[bad, [1; 32]], [[1; 32], bad]] {
            assert_eq!(Signature::from_bytes(pair.as_flattened()), Err(Error::MalformedSignature));
        }
    }
    for length in [0, 32, 63, 65, 96] {
        assert_eq!(Signature::from_bytes(&vec![1; length]), Err(Error::MalformedSignature));
    }

    let der = |text: &str| Signature::from_der(&hex::decode(text.replace(' ', "")).unwrap());
    let good = der("3006 020101 020102").unwrap().to_der();
    assert_eq!(hex::encode(&good), "3006020101020102");
    for length in 0..good.len() {
        assert_eq!(Signature::from_der(&good[..length]), Err(Error::MalformedSignature));
    }
    for (fault, text) in [
        ("zero", "3006 020100 020102"),
        ("negative", "3006 020181 020102"),
        ("empty integer", "3005 0200 020102"),
        ("padded integer", "3007 02020001 020102"),
        ("padded length", "308106 020101 020102"),
        ("indefinite length", "3080 020101 020102 0000"),
        ("trailing byte", "3006 020101 020102 00"),
        ("third integer", "3009 020101 020102 020103"),
        ("33 bytes", &format!("3026 0221{} 020102", "01".repeat(33))),
    ] {
        assert_eq!(der(text), Err(Error::MalformedSignature), "{fault}");
    }
}

#[test]
fn signatures_of_something_else() {
    let (signer, other) = (key(1), key(2));
    let (public, prepared) = (signer.public_key(), PreparedKey::new(signer.public_key()));
    let good = signer.sign(b"id", b"text", &mut seeded(1)).unwrap();
    assert_eq!(other.public_key().verify(b"id", b"text", &good), Err(Error::BadSignature));
    let changed = [31, 63].map(|at| Signature::from_bytes(&flipped(&good.to_bytes(), at)).unwrap());
    for (id, text, signature) in [
        (b"ID", b"text", good),
        (b"id", b"TEXT", good),
        (b"id", b"text", changed[0]),
        (b"id", b"text", changed[1]),
    ] {
        assert_eq!(public.verify(id, text, &signature), Err(Error::BadSignature));
        assert_eq!(prepared.verify(id, text, &signature), Err(Error::BadSignature));
    }

    let signature = signer.sign(&[0; 8191], b"", &mut seeded(1)).unwrap();
    assert_eq!(public.verify(&[0; 8191], b"", &signature), Ok(()));
    for length in [8192, 65536] {
        assert_eq!(signer.sign(&vec![0; length], b"", &mut seeded(1)), Err(Error::IdTooLong));
        assert_eq!(public.verify(&vec![0; length], b"", &signature), Err(Error::IdTooLong));
    }
}

/// The same nonce for two messages or two users would give the key away.
#[test]
fn a_stuck_generator_still_gives_distinct_nonces() {
    let (signer, stuck) = (key(1), &mut Replay::new(vec![9]));
    let nonce_x = |text: &[u8], rng: &mut Replay| {
        let e = signer.public_key().hasher(DEFAULT_ID).unwrap().chain(text).finalize();
        let signature = signer.sign(DEFAULT_ID, text, rng).unwrap().to_bytes();
        (BigUint::from_bytes_be(&signature[..32]) + n() * 2_u8 - BigUint::from_bytes_be(&e)) % n()
    };
    assert_ne!(nonce_x(b"one", stuck), nonce_x(b"two", stuck));
    assert_ne!(nonce_x(b"one", stuck), nonce_x(b"one", &mut Replay::new(vec![8])));
    let mut w = |id| *certificateless::issue(&signer, id, key(2).public_key(), stuck).unwrap().w();
    assert_ne!(w(b"one"), w(b"two"));
}

#[test]
fn ciphertexts_that_are_changed_or_cut() {
    let receiver = key(1);
    assert_eq!(receiver.public_key().encrypt(b"", &mut seeded(1)), Err(Error::EmptyPlaintext));
    let good = receiver.public_key().encrypt(b"letter", &mut seeded(1)).unwrap();
    assert_eq!(key(2).decrypt(&good), Err(Error::BadCiphertext));
    for position in 0..good.len() {
        let changed = match position {
            0 => Error::MalformedPoint,
            1..65 => Error::NotOnCurve,
            _ => Error::BadCiphertext,
        };
        assert_eq!(receiver.decrypt(&flipped(&good, position)), Err(changed));
        let cut =
            if position <= Header::LEN { Error::TruncatedCiphertext } else { Error::BadCiphertext };
        assert_eq!(receiver.decrypt(&good[..position]), Err(cut));
    }

    let (header, c2) = Header::split(&good).unwrap();
    let mut data = flipped(c2, 0);
    assert_eq!(receiver.decrypt_in_place(&header, &mut data), Err(Error::BadCiphertext));
    assert_eq!(data, [0; 6], "unverified plaintext is wiped");
}

#[test]
fn partial_keys_for_someone_else() {
    let (master, half) = (key(1), key(2));
    let partial =
        certificateless::issue(&master, b"alice", half.public_key(), &mut seeded(1)).unwrap();
    let changed = PartialKey::from_parts(*partial.w(), &flipped(&*partial.t_bytes(), 31)).unwrap();
    let cancelling = n() - BigUint::from_bytes_be(&*half.to_bytes());
    let cancelling = PartialKey::from_parts(*partial.w(), &bytes(&cancelling)).unwrap();
    for (half, partial, id, master) in [
        (&key(3), &partial, b"alice", &master),
        (&half, &changed, b"alice", &master),
        (&half, &cancelling, b"alice", &master),
        (&half, &partial, b"carol", &master),
        (&half, &partial, b"alice", &key(3)),
    ] {
        let result = certificateless::complete(half, partial, id, master.public_key());
        assert_eq!(result.unwrap_err(), Error::BadPartialKey);
    }
    for t in [&bytes(&n())[..], &[1; 31]] {
        assert_eq!(PartialKey::from_parts(*partial.w(), t).unwrap_err(), Error::BadPartialKey);
    }
}

#[test]
fn exchanges_that_are_not_confirmed() {
    let (a, b, other, rng) = (key(1), key(2), key(3), &mut seeded(1));
    let at_a = Parties { key: &a, id: b"a", peer: b.public_key(), peer_id: b"b" };
    let at_b = Parties { key: &b, id: b"b", peer: a.public_key(), peer_id: b"a" };
    for at_b in [Parties { key: &other, ..at_b }, Parties { peer_id: b"c", ..at_b }] {
        let (initiator, point) = Initiator::start(&at_a, rng).unwrap();
        let (_, answer) = Responder::answer(&at_b, &point, rng).unwrap();
        assert_eq!(initiator.finish(&answer).unwrap_err(), Error::BadConfirmation);
    }
    let (initiator, point) = Initiator::start(&at_a, rng).unwrap();
    let (responder, answer) = Responder::answer(&at_b, &point, rng).unwrap();
    let swapped = Answer { point: *other.public_key(), ..answer };
    assert_eq!(initiator.finish(&swapped).unwrap_err(), Error::BadConfirmation);
    assert_eq!(
        responder.finish(&answer.confirmation).unwrap_err(),
        Error::BadConfirmation,
        "reflected"
    );
}

/// A long-term key of -x̄·r cancels the one-time key r, at either end.
#[test]
fn exchanges_that_reach_infinity() {
    let (b, r) = (key(2), key(3));
    let mut x_bar = BigUint::from_bytes_be(&r.public_key().to_bytes()[17..33]);
    x_bar.set_bit(127, true);
    let a = SecretKey::from_bytes(&bytes(
        &(n() - x_bar * BigUint::from_bytes_be(&*r.to_bytes()) % n()),
    ))
    .unwrap();
    let at_a = Parties { key: &a, id: b"a", peer: b.public_key(), peer_id: b"b" };
    let at_b = Parties { key: &b, id: b"b", peer: a.public_key(), peer_id: b"a" };
    let (initiator, point) =
        Initiator::start(&at_a, &mut Replay::new(r.to_bytes().to_vec())).unwrap();
    assert_eq!(Responder::answer(&at_b, &point, &mut seeded(1)).unwrap_err(), Error::Infinity);
    assert_eq!(initiator.finish_unconfirmed(b.public_key()).unwrap_err(), Error::Infinity);
}

#[test]
fn debug_shows_public_values_only() {
    let key = key(1);
    let public = format!("PublicKey({})", hex::encode(key.public_key().to_compressed()));
    assert_eq!(format!("{key:?}"), format!("SecretKey {{ public: {public}, .. }}"));
    let partial = PartialKey::from_parts(*key.public_key(), &[2; 32]).unwrap();
    assert_eq!(format!("{partial:?}"), format!("PartialKey {{ w: {public}, .. }}"));
}

fn key(byte: u8) -> SecretKey {
    SecretKey::from_bytes(&[byte; 32]).unwrap()
}

fn flipped(bytes: &[u8], position: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[position] ^= 1;
    bytes
}

fn bytes(value: &BigUint) -> [u8; 32] {
    hex::decode(format!("{value:064x}")).unwrap().try_into().unwrap()
}

fn n() -> BigUint {
    BigUint::parse_bytes(b"fffffffeffffffffffffffffffffffff7203df6b21c6052b53bbf40939d54123", 16)
        .unwrap()
}

fn p() -> BigUint {
    BigUint::parse_bytes(b"fffffffeffffffffffffffffffffffffffffffff00000000ffffffffffffffff", 16)
        .unwrap()
}
