//! Encryption in place and in pieces is byte for byte the one-shot operation.

use crate::support::{Replay, seeded};
use chisu_crypto::sm2::stream::{Checker, Encryptor};
use chisu_crypto::sm2::{Error, Header, SecretKey, batch};
use chisu_crypto::sm3;
use rand::Rng;

#[test]
fn any_split_gives_the_same_bytes() {
    let key = SecretKey::generate(&mut seeded(1));
    for length in [1, 31, 32, 33, 64, 513, 1500, 40_000] {
        let mut message = vec![0; length];
        seeded(2).fill_bytes(&mut message);
        let ciphertext = key.public_key().encrypt(&message, &mut seeded(3)).unwrap();
        let (header, c2) = Header::split(&ciphertext).unwrap();

        let mut data = message.clone();
        assert_eq!(key.public_key().encrypt_in_place(&mut data, &mut seeded(3)), Ok(header));
        assert_eq!(data, c2);
        key.decrypt_in_place(&header, &mut data).unwrap();
        assert_eq!(data, message);

        for piece in [1, 33, 512, 20_000] {
            let (first, rest) = data.split_at_mut(piece.max(32).min(length));
            let mut encryptor = Encryptor::start(key.public_key(), first, &mut seeded(3)).unwrap();
            rest.chunks_mut(piece).for_each(|piece| encryptor.update(piece).unwrap());
            assert_eq!(*encryptor.c1(), header.c1);
            assert_eq!((encryptor.finish(), &data[..]), (header, c2));

            let mut checker = Checker::new(&key, &header);
            data.chunks(piece).for_each(|piece| checker.update(piece).unwrap());
            let mut decryptor = checker.finish().unwrap();
            data.chunks_mut(piece).for_each(|piece| decryptor.update(piece).unwrap());
            assert_eq!((decryptor.finish(), &data), (Ok(()), &message));
        }
    }
}

#[test]
fn a_changed_stream_is_refused_in_either_pass() {
    let (key, rng) = (SecretKey::generate(&mut seeded(1)), &mut seeded(2));
    let mut c2 = [7; 100];
    let header = key.public_key().encrypt_in_place(&mut c2, rng).unwrap();
    let check = |c2: &[u8]| {
        let mut checker = Checker::new(&key, &header);
        checker.update(c2).and_then(|()| checker.finish())
    };
    for bad in [&[], &c2[..99], &[&c2[..], &[0]].concat(), &[0; 100]] {
        assert_eq!(check(bad).unwrap_err(), Error::BadCiphertext);
        let mut decryptor = check(&c2).unwrap();
        decryptor.update(&mut bad.to_vec()).unwrap();
        assert_eq!(decryptor.finish(), Err(Error::BadCiphertext));
    }

    assert_eq!(
        Encryptor::start(key.public_key(), &mut [], rng).unwrap_err(),
        Error::EmptyPlaintext
    );
    let mut short = Encryptor::start(key.public_key(), &mut [0; 31], rng).unwrap();
    assert_eq!(short.update(&mut [0]), Err(Error::ShortFirstPiece));
}

/// One k in 256 would leave a one-byte message as it is.
#[test]
fn a_zero_mask_is_never_made_or_accepted() {
    let key = SecretKey::generate(&mut seeded(1));
    let (public, rng) = (key.public_key(), &mut seeded(2));
    let (unlucky, c1) = std::iter::repeat_with(|| SecretKey::generate(rng))
        .find_map(|k| {
            let ciphertext =
                public.encrypt(&[0; 32], &mut Replay::new(k.to_bytes().to_vec())).unwrap();
            (ciphertext[Header::LEN] == 0).then(|| (*k.to_bytes(), *k.public_key()))
        })
        .unwrap();
    let draws = || Replay::new([unlucky, [5; 32]].concat());
    let expected = public.encrypt(b"a", &mut Replay::new(vec![5])).unwrap();
    assert_eq!(public.encrypt(b"a", &mut draws()).unwrap(), expected);
    assert_eq!(batch::encrypt(&[(public, b"a")], &mut draws()), [Ok(expected.clone())]);
    let mut data = *b"a";
    let header = Encryptor::start(public, &mut data, &mut draws()).unwrap().finish();
    assert_eq!([&header.to_bytes()[..], &data].concat(), expected);

    // The shared point is one of the two with this x: neither's C3 may pass.
    let x = key.diffie_hellman(&c1);
    for tag in [2, 3] {
        let shared = crate::PublicKey::from_bytes(&[&[tag], &x[..]].concat()).unwrap().to_bytes();
        let c3 = sm3::digest(&[&shared[1..33], b"a", &shared[33..]].concat());
        assert_eq!(
            key.decrypt_in_place(&Header { c1, c3 }, &mut [b'a']),
            Err(Error::BadCiphertext)
        );
    }
}
