//! Every operation that takes a secret. Keys, randomness and plaintexts are all secret here.

use crate::{Operation, Secret};
use chisu_crypto::rand_core::{Infallible, TryCryptoRng, TryRng, utils};
use chisu_crypto::sm2::exchange::{Initiator, Parties, Responder};
use chisu_crypto::sm2::stream::{Checker, Encryptor};
use chisu_crypto::sm2::{CompactKey, DEFAULT_ID, PreparedKey, SecretKey, batch, certificateless};
use chisu_crypto::sm3::para::{Schedule, Techniques};
use chisu_crypto::sm3::{self, Hmac};
use chisu_crypto::sm4::{self, Ccm, Gcm, Mode, Padding, Xts, XtsStandard};
use chisu_crypto::taint::reveal_bytes;
use std::hint::black_box;
use std::num::NonZeroU32;
use std::sync::LazyLock;
use zeroize::Zeroizing;

macro_rules! operations {
    ($($name:literal: |$secret:ident| $body:expr,)+) => {
        &[$(Operation { name: $name, run: |$secret| _ = black_box(&$body) }),+]
    };
}

pub const SYMMETRIC: &[Operation] = operations![
    "sm3": |secret| each_length(secret, |text| sm3::digest(text)),
    "sm3-many": |secret| {
        let text = text(secret, 600);
        sm3::digest_many(&Vec::from_iter((0..19).map(|i| &text[..31 * i])))
    },
    "sm3-hmac": |secret| each_length(secret, |text| {
        let tag = Hmac::new(text).chain(secret).finalize();
        assert!(Hmac::new(text).chain(secret).verify(&tag).is_ok());
        assert!(Hmac::new(text).verify(&tag).is_err());
    }),
    "sm3-hkdf": |secret| sm3::hkdf_expand(&*sm3::hkdf_extract(secret, secret), &[secret], &mut [0; 70]),
    "sm3-pbkdf2": |secret| sm3::pbkdf2(secret, b"salt", NonZeroU32::new(3).unwrap(), &mut [0; 300]),
    "sm3-kdf": |secret| each_length(secret, |out| (sm3::kdf(secret, out), sm3::kdf(&secret[..61], out))),
    "sm3-para": |secret| {
        let all = Techniques { reuse_prefix: true, lanes: 4, sparse_expansion: true, three_word_expansion: true };
        for schedule in [Schedule::Apart(Techniques::NONE), Schedule::Apart(all), Schedule::Bundled, Schedule::Interleaved] {
            let mut text = text(secret, 1500);
            black_box(&(schedule.encrypt(secret, &mut text), schedule.decrypt(secret, &mut text)));
        }
    },
    "sm4-ecb": |secret| round_trips(secret, Mode::Ecb(Padding::Pkcs7)),
    "sm4-cbc": |secret| round_trips(secret, Mode::Cbc([1; 16], Padding::Pkcs7)),
    "sm4-ctr": |secret| round_trips(secret, Mode::Ctr([0xff; 16])),
    "sm4-cfb": |secret| round_trips(secret, Mode::Cfb([1; 16])),
    "sm4-ofb": |secret| round_trips(secret, Mode::Ofb([1; 16])),
    "sm4-gcm": |secret| each_length(secret, |text| {
        let gcm = Gcm::new(sm4_key(secret));
        // Any nonce but one of 12 bytes is hashed, and so gives a secret counter.
        for nonce in [&[1; 12][..], &[1; 20]] {
            let tag = gcm.seal_in_place(nonce, b"aad", text).unwrap();
            assert!(gcm.open_in_place(nonce, b"aad", text, &tag).is_ok());
            assert!(gcm.open_in_place(nonce, b"", text, &tag).is_err());
        }
    }),
    "sm4-gcm-stream": |secret| each_length(secret, |text| {
        let gcm = Gcm::new(sm4_key(secret));
        let [mut sealing, mut opening] = [(); 2].map(|()| gcm.stream(&[1; 20], b"aad").unwrap());
        text.chunks_mut(333).for_each(|piece| sealing.encrypt(piece).unwrap());
        text.chunks_mut(50).for_each(|piece| opening.decrypt_unverified(piece).unwrap());
        assert!(opening.verify(&sealing.tag()).is_ok());
    }),
    "sm4-ccm": |secret| each_length(secret, |text| {
        let ccm = Ccm::new(sm4_key(secret));
        let tag = ccm.seal_in_place(&[1; 12], b"aad", text).unwrap();
        assert!(ccm.open_in_place(&[1; 12], b"aad", text, &tag).is_ok());
        assert!(ccm.open_in_place(&[1; 12], b"", text, &tag).is_err());
    }),
    "sm4-xts": |secret| each_length(secret, |text| {
        [XtsStandard::Gb, XtsStandard::Ieee].map(|standard| {
            let xts = Xts::new(secret.first_chunk().unwrap(), standard);
            (xts.encrypt(&[1; 16], text), xts.decrypt(&[1; 16], text))
        })
    }),
];

pub const SM2: &[Operation] = operations![
    "sm2-keygen": |secret| SecretKey::generate(&mut Random(secret)),
    "sm2-sign": |secret| key(secret).sign(DEFAULT_ID, b"text", &mut Random(secret)).unwrap(),
    "sm2-ecdh": |secret| key(secret).diffie_hellman(PEER.public_key()),
    "sm2-encrypt-prepared": |secret| PEER.encrypt(&text(secret, 32), &mut Random(secret)).unwrap(),
    "sm2-encrypt-decrypt": |secret| {
        let key = key(secret);
        // The last is long enough for the KDF and C3 to share a pass.
        for length in [32, 1500, 9000] {
            let mut text = text(secret, length);
            let header = key.public_key().encrypt_in_place(&mut text, &mut Random(secret)).unwrap();
            key.decrypt_in_place(&header, &mut text).unwrap();
            key.decrypt_in_place(&header, &mut text).unwrap_err();
        }
    },
    "sm2-stream": |secret| {
        let (key, mut text) = (key(secret), text(secret, 1500));
        let mut encryptor = Encryptor::start(key.public_key(), &mut text[..33], &mut Random(secret)).unwrap();
        encryptor.update(&mut text[33..]).unwrap();
        let mut checker = Checker::new(&key, &encryptor.finish());
        checker.update(&text).unwrap();
        let mut decryptor = checker.finish().unwrap();
        decryptor.update(&mut text).unwrap();
        decryptor.finish().unwrap()
    },
    "sm2-batch-sign": |secret| {
        let keys = batch::generate(9, &mut Random(secret));
        batch::sign(&[(&keys[0], DEFAULT_ID, &b"text"[..]); 9], &mut Random(secret))
    },
    "sm2-batch-ecdh": |secret| batch::diffie_hellman(&[(&key(secret), PEER.public_key()); 9]),
    "sm2-batch-encrypt-compact": |secret| {
        batch::encrypt_compact(&[(&*COMPACT_PEER, &text(secret, 32)[..]); 9], &mut Random(secret))
    },
    "sm2-batch-encrypt": |secret| {
        let (key, text) = (key(secret), text(secret, 32));
        let mut ciphertext = batch::encrypt(&[(key.public_key(), &text[..]); 9], &mut Random(secret)).remove(0).unwrap();
        reveal_bytes(&mut ciphertext);
        assert!(batch::decrypt(&[(&key, &ciphertext[..]); 9]).iter().all(Result::is_ok));
    },
];

/// These also multiply in variable time by public values that change with the secret, which a
/// timing test cannot tell from a leak. Their secret steps are those of the operations above.
pub const SM2_WITH_PUBLIC_STEPS: &[Operation] = operations![
    "sm2-exchange": |secret| {
        let key = key(secret);
        let parties = Parties { key: &key, id: b"a", peer: key.public_key(), peer_id: b"a" };
        let (initiator, point) = Initiator::start(&parties, &mut Random(secret)).unwrap();
        let (responder, answer) = Responder::answer(&parties, &point, &mut Random(secret)).unwrap();
        let (shared, confirmation) = initiator.finish(&answer).unwrap();
        (shared.derive(&mut [0; 48]), responder.finish(&confirmation).unwrap())
    },
    "sm2-certificateless": |secret| {
        let (master, half) = (key(secret), SecretKey::generate(&mut Random(secret)));
        let partial = certificateless::issue(&master, b"id", half.public_key(), &mut Random(secret)).unwrap();
        certificateless::complete(&half, &partial, b"id", master.public_key()).unwrap()
    },
];

static PEER: LazyLock<PreparedKey> = LazyLock::new(|| PreparedKey::new(key(&[1; 64]).public_key()));
static COMPACT_PEER: LazyLock<CompactKey> = LazyLock::new(|| CompactKey::new(PEER.public_key()));

fn key(secret: &Secret) -> SecretKey {
    SecretKey::from_bytes(&secret[..32]).unwrap()
}

fn sm4_key(secret: &Secret) -> &[u8; 16] {
    secret.first_chunk().unwrap()
}

fn text(secret: &Secret, length: usize) -> Zeroizing<Vec<u8>> {
    Zeroizing::new((0..length).map(|i| secret[i % 64]).collect())
}

/// Lengths that reach a lone block, each kernel's tail and its widest loop.
fn each_length<T>(secret: &Secret, work: impl Fn(&mut [u8]) -> T) {
    for length in [1, 16, 17, 64, 100, 300, 600, 1500, 4500] {
        black_box(&work(&mut text(secret, length)));
    }
}

fn round_trips(secret: &Secret, mode: Mode) {
    each_length(secret, |text| {
        let ciphertext = sm4::encrypt(sm4_key(secret), mode, text).unwrap();
        Zeroizing::new(sm4::decrypt(sm4_key(secret), mode, &ciphertext).unwrap())
    });
}

/// Answers every request with the second half of the secret.
struct Random<'a>(&'a Secret);

impl TryRng for Random<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.copy_from_slice(&self.0[32..32 + out.len()]);
        Ok(())
    }
}

impl TryCryptoRng for Random<'_> {}
