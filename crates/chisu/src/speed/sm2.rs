//! The SM2 rows. Each call draws fresh randomness and hashes Z, and only the `prepared` and `compact` rows
//! keep a table for the other party's key. The known answers are GB/T 32918.5's worked examples.

use super::Op;
use super::timer::{Timer, pattern};
use anyhow::Result;
use chisu_crypto::sm2::{CompactKey, DEFAULT_ID, Header, PreparedKey, SecretKey, Signature, batch};
use rand::rng;
use std::hint::black_box;

pub(super) const OPS: &[Op] = &[
    ("sm2-keygen", keygen),
    ("sm2-sign", sign),
    ("sm2-verify", verify),
    ("sm2-ecdh", ecdh),
    ("sm2-encrypt", encrypt),
    ("sm2-decrypt", decrypt),
    ("sm2-prepare", prepare),
    ("sm2-verify-prepared", verify_prepared),
    ("sm2-encrypt-prepared", encrypt_prepared),
    ("sm2-keygen-x8", keygen_x8),
    ("sm2-sign-x8", sign_x8),
    ("sm2-verify-x8", verify_x8),
    ("sm2-ecdh-x8", ecdh_x8),
    ("sm2-encrypt-x8", encrypt_x8),
    ("sm2-compact", compact),
    ("sm2-encrypt-compact-x8", encrypt_compact_x8),
    ("sm2-decrypt-x8", decrypt_x8),
];

fn keygen(timer: &mut Timer) -> Result<()> {
    timer.check(key()?.public_key().to_bytes()[..] == hex::decode(PUBLIC)?)?;
    timer.time(0, || SecretKey::generate(&mut rng()).public_key().to_bytes())
}

fn sign(timer: &mut Timer) -> Result<()> {
    let key = key()?;
    let call = || key.sign(DEFAULT_ID, MESSAGE, &mut rng());
    timer.check(key.public_key().verify(DEFAULT_ID, MESSAGE, &call()?).is_ok())?;
    timer.time(0, call)
}

fn verify(timer: &mut Timer) -> Result<()> {
    let (key, signature) = (*key()?.public_key(), signature()?);
    let call = || key.verify(DEFAULT_ID, MESSAGE, &signature);
    timer.check(call().is_ok())?;
    timer.time(0, call)
}

fn ecdh(timer: &mut Timer) -> Result<()> {
    let (key, peer) = (key()?, Header::split(&hex::decode(CIPHERTEXT)?)?.0.c1);
    let call = || key.diffie_hellman(&peer);
    timer.check(call()[..] == hex::decode(SHARED_X)?)?;
    timer.time(0, call)
}

fn encrypt(timer: &mut Timer) -> Result<()> {
    let key = key()?;
    SIZES.into_iter().try_for_each(|size| {
        let message = pattern(size);
        let call = || key.public_key().encrypt(&message, &mut rng());
        timer.check(*key.decrypt(&call()?)? == message)?;
        timer.time(size, call)
    })
}

/// Decrypts into a buffer that it keeps: `decrypt` would add the time to wipe and free its result.
fn decrypt(timer: &mut Timer) -> Result<()> {
    let key = key()?;
    timer.check(*key.decrypt(&hex::decode(CIPHERTEXT)?)? == b"encryption standard")?;
    SIZES.into_iter().try_for_each(|size| {
        let (message, mut plaintext) = (pattern(size), vec![0; size]);
        let ciphertext = key.public_key().encrypt(&message, &mut rng())?;
        let call = |plaintext: &mut [u8]| {
            let (header, c2) = Header::split(&ciphertext)?;
            plaintext.copy_from_slice(c2);
            key.decrypt_in_place(&header, plaintext)
        };
        timer.check(call(&mut plaintext).is_ok() && plaintext == message)?;
        timer.time(size, || call(black_box(&mut plaintext)))
    })
}

fn prepare(timer: &mut Timer) -> Result<()> {
    let key = *key()?.public_key();
    let call = || PreparedKey::new(&key);
    timer.check(call().verify(DEFAULT_ID, MESSAGE, &signature()?).is_ok())?;
    timer.time(0, call)
}

fn verify_prepared(timer: &mut Timer) -> Result<()> {
    let (key, signature) = (PreparedKey::new(key()?.public_key()), signature()?);
    let call = || key.verify(DEFAULT_ID, MESSAGE, &signature);
    timer.check(call().is_ok())?;
    timer.time(0, call)
}

fn encrypt_prepared(timer: &mut Timer) -> Result<()> {
    let (key, message) = (key()?, pattern(SIZES[0]));
    let prepared = PreparedKey::new(key.public_key());
    let call = || prepared.encrypt(&message, &mut rng());
    timer.check(*key.decrypt(&call()?)? == message)?;
    timer.time(message.len(), call)
}

fn keygen_x8(timer: &mut Timer) -> Result<()> {
    for key in eight_keys() {
        timer.check(SecretKey::from_bytes(&*key.to_bytes())?.public_key() == key.public_key())?;
    }
    timer.time_batch(0, 8, eight_keys)
}

fn sign_x8(timer: &mut Timer) -> Result<()> {
    let keys = eight_keys();
    let jobs: Vec<_> = keys.iter().map(|key| (key, DEFAULT_ID, MESSAGE)).collect();
    let call = || batch::sign(&jobs, &mut rng());
    for (key, signature) in keys.iter().zip(call()) {
        timer.check(key.public_key().verify(DEFAULT_ID, MESSAGE, &signature?).is_ok())?;
    }
    timer.time_batch(0, 8, call)
}

fn verify_x8(timer: &mut Timer) -> Result<()> {
    let sign =
        |key: &SecretKey| Ok((*key.public_key(), key.sign(DEFAULT_ID, MESSAGE, &mut rng())?));
    let signed = eight_keys().iter().map(sign).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<_> =
        signed.iter().map(|(key, signature)| (key, DEFAULT_ID, MESSAGE, signature)).collect();
    let call = || batch::verify(&jobs);
    timer.check(call() == [Ok(()); 8])?;
    timer.time_batch(0, 8, call)
}

fn ecdh_x8(timer: &mut Timer) -> Result<()> {
    let (keys, peers) = (eight_keys(), eight_keys());
    let jobs: Vec<_> = keys.iter().zip(peers.iter().map(SecretKey::public_key)).collect();
    let call = || batch::diffie_hellman(&jobs);
    timer.check(jobs.iter().map(|(key, peer)| key.diffie_hellman(peer)).eq(call()))?;
    timer.time_batch(0, 8, call)
}

fn encrypt_x8(timer: &mut Timer) -> Result<()> {
    let (keys, message) = (eight_keys(), pattern(SIZES[0]));
    let jobs: Vec<_> = keys.iter().map(|key| (key.public_key(), &message[..])).collect();
    let call = || batch::encrypt(&jobs, &mut rng());
    for (key, ciphertext) in keys.iter().zip(call()) {
        timer.check(*key.decrypt(&ciphertext?)? == message)?;
    }
    timer.time_batch(message.len(), 8, call)
}

fn compact(timer: &mut Timer) -> Result<()> {
    let key = key()?;
    let call = || CompactKey::new(key.public_key());
    let ciphertext = batch::encrypt_compact(&[(&call(), MESSAGE)], &mut rng()).remove(0)?;
    timer.check(*key.decrypt(&ciphertext)? == MESSAGE)?;
    timer.time(0, call)
}

fn encrypt_compact_x8(timer: &mut Timer) -> Result<()> {
    let (keys, message) = (eight_keys(), pattern(SIZES[0]));
    let tables: Vec<_> = keys.iter().map(|key| CompactKey::new(key.public_key())).collect();
    let jobs: Vec<_> = tables.iter().map(|table| (table, &message[..])).collect();
    let call = || batch::encrypt_compact(&jobs, &mut rng());
    for (key, ciphertext) in keys.iter().zip(call()) {
        timer.check(*key.decrypt(&ciphertext?)? == message)?;
    }
    timer.time_batch(message.len(), 8, call)
}

fn decrypt_x8(timer: &mut Timer) -> Result<()> {
    let (keys, message) = (eight_keys(), pattern(SIZES[0]));
    let encrypt = |key: &SecretKey| key.public_key().encrypt(&message, &mut rng());
    let ciphertexts = keys.iter().map(encrypt).collect::<Result<Vec<_>, _>>()?;
    let jobs: Vec<_> = keys.iter().zip(ciphertexts.iter().map(Vec::as_slice)).collect();
    let call = || batch::decrypt(&jobs);
    for plaintext in call() {
        timer.check(*plaintext? == message)?;
    }
    timer.time_batch(message.len(), 8, call)
}

fn key() -> Result<SecretKey> {
    Ok(SecretKey::from_bytes(&hex::decode(SECRET)?)?)
}

fn signature() -> Result<Signature> {
    Ok(Signature::from_bytes(&hex::decode(SIGNATURE)?)?)
}

fn eight_keys() -> Vec<SecretKey> {
    batch::generate(8, &mut rng())
}

const SIZES: [usize; 4] = [32, 64 << 10, 1 << 20, 16 << 20];
const MESSAGE: &[u8] = b"message digest";
const SECRET: &str = "3945208f7b2144b13f36e38ac6d39f95889393692860b51a42fb81ef4df7c5b8";
const PUBLIC: &str = "04\
    09f9df311e5421a150dd7d161e4bc5c672179fad1833fc076bb08ff356f35020\
    ccea490ce26775a52dc6ea718cc1aa600aed05fbf35e084a6632f6072da9ad13";
const SIGNATURE: &str = "\
    f5a03b0648d2c4630eeac513e1bb81a15944da3827d5b74143ac7eaceee720b3\
    b1b6aa29df212fd8763182bc0d421ca1bb9038fd1f7f42d4840b69c485bbc1aa";
const CIPHERTEXT: &str = "04\
    04ebfc718e8d1798620432268e77feb6415e2ede0e073c0f4f640ecd2e149a73\
    e858f9d81e5430a57b36daab8f950a3c64e6ee6a63094d99283aff767e124df0\
    59983c18f809e262923c53aec295d30383b54e39d609d160afcb1908d0bd8766\
    21886ca989ca9c7d58087307ca93092d651efa";
const SHARED_X: &str = "335e18d751e51f040e27d468138b7ab1dc86ad7f981d7d416222fd6ab3ed230d";
