use std::io::{self, Read};
use std::num::NonZeroUsize;

use chisu_crypto::{sm2, sm3, sm4};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use super::chunks::{PLAIN_LEN, SEALED_LEN, TRAILER_LEN};
use super::*;
use crate::environment::Random;
use crate::hybrid;
use crate::passphrase::Cost;

const CHEAP: Cost = Cost { memory_kib: 8, passes: 1, lanes: 1 };

struct Setting {
    random: Random,
    key: sm2::SecretKey,
}

impl Setting {
    fn new() -> Self {
        let mut random = Random::new(StdRng::seed_from_u64(4));
        Self { key: sm2::SecretKey::generate(&mut random), random }
    }

    fn message(&mut self, len: usize) -> Vec<u8> {
        let mut message = vec![0; len];
        self.random.fill_bytes(&mut message);
        message
    }

    fn sealer(&mut self) -> Sealer {
        Sealer::new(&[Recipient::Sm2(self.key.public_key())], &mut self.random).unwrap()
    }

    fn seal(&mut self, message: &[u8], signed: bool, threads: usize) -> Vec<u8> {
        let sealer = self.sealer().threads(NonZeroUsize::new(threads).unwrap());
        let (input, mut file) = (Trickle(message), Vec::new());
        match signed {
            true => sealer.seal_signed(&self.key, input, &mut file, &mut self.random).unwrap(),
            false => sealer.seal(input, &mut file).unwrap(),
        }
        file
    }

    fn open(&self, mut file: &[u8], signed: bool, output: &mut Vec<u8>) -> Result<(), Error> {
        let opener = Header::read(&mut file)?.unlock(&[Identity::Sm2(&self.key)])?;
        let opener = opener.threads(NonZeroUsize::new(3).unwrap());
        match signed {
            true => opener.open_signed(self.key.public_key(), Trickle(file), output),
            false => opener.open(Trickle(file), output),
        }
    }
}

/// Gives its bytes in pieces that line up with nothing, as a pipe does.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(10_007);
        self.0.read(&mut buffer[..len])
    }
}

#[test]
fn every_length_around_a_chunk_or_a_batch_comes_back() {
    let mut setting = Setting::new();
    for chunks in [0, 1, 16, 33] {
        for (threads, offset) in (1..).zip([-81, -17, -1, 0, 1]) {
            let message = setting.message((chunks * PLAIN_LEN).saturating_add_signed(offset));
            for (signed, checked) in [(false, false), (true, false), (true, true)] {
                let (file, mut opened) = (setting.seal(&message, signed, threads), Vec::new());
                setting.open(&file, checked, &mut opened).unwrap();
                assert!(opened == message, "{} bytes", message.len());
            }
        }
    }
}

#[test]
fn changing_cutting_or_adding_any_byte_fails() {
    let mut setting = Setting::new();
    for signed in [false, true] {
        let file = setting.seal(b"a letter on silk", signed, 1);
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1 << (at % 8);
            let longer = [&file[..=at], &[0], &file[at + 1..]].concat();
            for bad in [&changed, &file[..at], &longer] {
                assert!(setting.open(bad, false, &mut Vec::new()).is_err(), "at {at}");
            }
        }
    }
}

#[test]
fn moved_or_missing_chunks_fail_and_only_a_true_prefix_is_released() {
    let (mut setting, mut rng) = (Setting::new(), StdRng::seed_from_u64(5));
    let message = setting.message(36 * PLAIN_LEN);
    let file = setting.seal(&message, false, 2);
    let (header, body) = file.split_at(file.len() - 36 * SEALED_LEN - sm4::TAG_LEN);
    for round in 0..48 {
        let mut chunks: Vec<_> = body.chunks(SEALED_LEN).collect();
        let at = rng.random_range(0..37);
        match round % 4 {
            0 => chunks.swap(at, (at + rng.random_range(1..37)) % 37),
            1 => drop(chunks.remove(at)),
            2 => chunks.insert(at, chunks[at]),
            _ => chunks.truncate(at),
        }
        let mut released = Vec::new();
        let result = setting.open(&[header, &chunks.concat()].concat(), false, &mut released);
        assert!(matches!(result, Err(Error::Damaged)) && message.starts_with(&released));
    }
}

#[test]
fn each_kind_of_recipient_opens_and_nobody_else() {
    let Setting { mut random, key } = Setting::new();
    let pair = hybrid::SecretKey::generate(&mut random);
    let recipients = [
        Recipient::Sm2(key.public_key()),
        Recipient::Hybrid(&pair.public_bytes()),
        Recipient::Passphrase("尺素", CHEAP),
    ];
    let mut file = Vec::new();
    Sealer::new(&recipients, &mut random).unwrap().seal(&b"silk"[..], &mut file).unwrap();
    let mut body = &file[..];
    let header = Header::read(&mut body).unwrap();
    for identity in [Identity::Sm2(&key), Identity::Hybrid(&pair), Identity::Passphrase("尺素")] {
        let mut opened = Vec::new();
        header.unlock(&[identity]).unwrap().open(body, &mut opened).unwrap();
        assert_eq!(opened, b"silk");
    }
    let strangers = [
        Identity::Sm2(&sm2::SecretKey::generate(&mut random)),
        Identity::Hybrid(&hybrid::SecretKey::generate(&mut random)),
    ];
    assert!(matches!(header.unlock(&strangers), Err(Error::NotARecipient)));
    assert!(matches!(header.unlock(&[Identity::Passphrase("x")]), Err(Error::Passphrase(_))));
}

#[test]
fn a_recipient_cannot_put_other_content_under_a_signature_or_a_digest() {
    let mut setting = Setting::new();
    let key = FileKey::random(&mut setting.random);
    // The same key and salt, as a recipient could reuse them.
    let sealer = || Sealer::with_key(key.clone(), &mut Random::new(StdRng::seed_from_u64(6)));
    let [genuine, mut forged] = [b"pay 1", b"pay 9"].map(|message| {
        let mut file = Vec::new();
        sealer().seal_signed(&setting.key, &message[..], &mut file, &mut setting.random).unwrap();
        file
    });
    let trailer = genuine.len() - TRAILER_LEN;
    forged[trailer..].copy_from_slice(&genuine[trailer..]);
    let mut body = &forged[..];
    let opener = Header::read(&mut body).unwrap().unlock_with_key(&key).unwrap();
    opener.open(body, io::sink()).unwrap();
    let result = opener.open_signed(setting.key.public_key(), body, io::sink());
    assert!(matches!(result, Err(Error::WrongSigner)));

    let other = sealer().seal_digested(&b"pay 1"[..], io::sink()).unwrap();
    let mut file = Vec::new();
    let digest = sealer().seal_digested(&b"pay 9"[..], &mut file).unwrap();
    let mut body = &file[..];
    let opener = Header::read(&mut body).unwrap().unlock_with_key(&key).unwrap();
    opener.open_digested(&digest, body, io::sink()).unwrap();
    assert!(matches!(opener.open_digested(&other, body, io::sink()), Err(Error::WrongDigest)));
    let result = opener.open_signed(setting.key.public_key(), body, io::sink());
    assert!(matches!(result, Err(Error::NotSigned)));
}

#[test]
fn the_limits_hold_for_writers_and_readers() {
    let Setting { mut random, key } = Setting::new();
    let crowd = vec![Recipient::Sm2(key.public_key()); MAX_RECIPIENTS + 1];
    for recipients in [&[][..], &crowd, &[Recipient::Passphrase("x", CHEAP); 2]] {
        assert!(matches!(Sealer::new(recipients, &mut random), Err(Error::Recipients)));
    }
    for (kind, count) in [(1, MAX_RECIPIENTS + 1), (3, 2)] {
        let fields = crate::codec::encode(&([0u8; 33], vec![[kind, 0u8]; count]));
        let len = (fields.len() as u32).to_be_bytes();
        let file = [b"chisu-sealed\x01", &len[..], &fields, &[0; 32]].concat();
        assert!(matches!(Header::read(&mut &file[..]), Err(Error::Recipients)));
    }
    let mut endless = b"chisu-sealed\x01\xff\xff\xff\xff".chain(io::repeat(0));
    assert!(matches!(Header::read(&mut endless), Err(Error::Header(Malformed::Encoding))));
    let newer = Header::read(&mut &b"chisu-sealed\x02\0\0\0\0"[..]);
    assert!(matches!(newer, Err(Error::Header(Malformed::Version(2)))));
}

#[test]
fn a_failing_input_or_output_stops_every_thread() {
    let mut setting = Setting::new();
    let threads = NonZeroUsize::new(4).unwrap();
    let full = &mut vec![0; 40 * PLAIN_LEN][..];
    let result = setting.sealer().threads(threads).seal(io::repeat(1), full);
    assert!(matches!(result, Err(Error::Io(_))));

    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
    let input = io::repeat(1).take(40 * PLAIN_LEN as u64).chain(Broken);
    assert!(matches!(setting.sealer().threads(threads).seal(input, io::sink()), Err(Error::Io(_))));
}

/// Follows `docs/sealed-file.md` with the bare primitives.
#[test]
fn the_specification_reads_a_file() {
    let mut setting = Setting::new();
    let message = setting.message(PLAIN_LEN + 5);
    let file = setting.seal(&message, true, 1);
    let (header, rest) = file.split_at(216);
    assert_eq!(&header[..18], b"chisu-sealed\x01\0\0\0\xa7\x01");
    let salt = &header[18..50];
    assert_eq!(header[50..55], [0x40, 132, 1, 0x40, 129]);
    let file_key = setting.key.decrypt(&header[55..184]).unwrap();
    let derive = |label: &str| {
        let key = sm3::Hmac::new(label.as_bytes()).chain(&*file_key).finalize();
        sm3::Hmac::new(&key).chain(salt).chain([1]).finalize()
    };
    let mac = sm3::Hmac::new(&derive("chisu/1 sealed header")).chain(&header[..184]);
    mac.verify(&header[184..]).unwrap();

    let cipher = sm4::Gcm::new(derive("chisu/1 sealed chunks").first_chunk().unwrap());
    let open = |index, kind, sealed| {
        cipher.open(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, index, kind], &[], sealed).unwrap()
    };
    let (first, last, trailer) = (&rest[..65_552], &rest[65_552..65_573], &rest[65_573..]);
    assert!([open(0, 0, first), open(1, 1, last)].concat() == message);

    let hash = |kind: &str, data: &[u8]| {
        let label = format!("{:\0<64}", format!("chisu/1 sealed {kind} digest"));
        sm3::digest(&[label.as_bytes(), data].concat())
    };
    let parts = [hash("header", header), hash("chunk", first), hash("chunk", last)];
    let digest = hash("file", &[parts.as_flattened(), &65_541u64.to_be_bytes()].concat());
    let signature = sm2::Signature::from_bytes(&open(0, 2, trailer)).unwrap();
    setting.key.public_key().verify(b"chisu/1 sealed file", &digest, &signature).unwrap();
}
