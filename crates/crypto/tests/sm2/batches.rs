//! A batch gives what its jobs give one by one, at each length around a group of lanes.

use crate::support::seeded;
use chisu_crypto::sm2::{CompactKey, Error, SecretKey, batch};

const LENGTHS: [usize; 8] = [0, 1, 2, 3, 7, 8, 9, 19];

#[test]
fn keys_and_shared_secrets() {
    for count in LENGTHS {
        let (keys, peers) =
            (batch::generate(count, &mut seeded(1)), batch::generate(count, &mut seeded(2)));
        let rng = &mut seeded(1);
        assert_eq!(keys.len(), count);
        assert!(keys.iter().all(|key| key.public_key() == SecretKey::generate(rng).public_key()));
        let jobs: Vec<_> = keys.iter().zip(peers.iter().map(SecretKey::public_key)).collect();
        let expected =
            peers.iter().zip(&keys).map(|(peer, key)| peer.diffie_hellman(key.public_key()));
        assert_eq!(batch::diffie_hellman(&jobs), expected.collect::<Vec<_>>());
    }
}

#[test]
fn signatures_with_some_jobs_failing() {
    for count in LENGTHS {
        let (keys, texts) = (batch::generate(count, &mut seeded(1)), texts(count));
        let id = |i: usize| &[b'a'; 8192][..if i % 7 == 4 { 8192 } else { i }];
        let jobs: Vec<_> = (0..count).map(|i| (&keys[i], id(i), &texts[i][..])).collect();
        let signatures = batch::sign(&jobs, &mut seeded(2));
        let expected = jobs.iter().map(|(key, id, text)| key.sign(id, text, &mut seeded(2)));
        assert_eq!(signatures, expected.collect::<Vec<_>>());

        let signature =
            |i: usize| signatures[if i % 7 == 4 || i % 7 == 2 { 0 } else { i }].as_ref().unwrap();
        let jobs: Vec<_> = (0..count)
            .map(|i| (keys[i].public_key(), id(i), &texts[i][..], signature(i)))
            .collect();
        let expected = (0..count).map(|i| match i % 7 {
            2 => Err(Error::BadSignature),
            4 => Err(Error::IdTooLong),
            _ => Ok(()),
        });
        assert_eq!(batch::verify(&jobs), expected.collect::<Vec<_>>());
    }
}

#[test]
fn encryption_with_some_jobs_failing() {
    for count in LENGTHS {
        let (keys, texts) = (batch::generate(count, &mut seeded(1)), texts(count));
        let jobs: Vec<_> = (0..count).map(|i| (keys[i].public_key(), &texts[i][..])).collect();
        let ciphertexts = batch::encrypt(&jobs, &mut seeded(2));
        let tables: Vec<_> = keys.iter().map(|key| CompactKey::new(key.public_key())).collect();
        let jobs: Vec<_> = (0..count).map(|i| (&tables[i], &texts[i][..])).collect();
        assert_eq!(batch::encrypt_compact(&jobs, &mut seeded(2)), ciphertexts);
        let ciphertexts =
            Vec::from_iter(ciphertexts.into_iter().zip(&texts).map(|(ciphertext, text)| {
                assert_eq!(ciphertext == Err(Error::EmptyPlaintext), text.is_empty());
                ciphertext.unwrap_or_default()
            }));

        let key = |i: usize| &keys[if i % 5 == 3 { 0 } else { i }];
        let jobs: Vec<_> = (0..count).map(|i| (key(i), &ciphertexts[i][..])).collect();
        let expected = (0..count).map(|i| match i % 5 {
            1 => Err(Error::TruncatedCiphertext),
            3 => Err(Error::BadCiphertext),
            _ => Ok(texts[i].clone().into()),
        });
        assert_eq!(batch::decrypt(&jobs), expected.collect::<Vec<_>>());
    }
}

/// Every fifth is empty.
fn texts(count: usize) -> Vec<Vec<u8>> {
    (0..count).map(|i| vec![i as u8; if i % 5 == 1 { 0 } else { 5 + 9 * i }]).collect()
}
