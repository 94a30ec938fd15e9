//! Agreement with RustCrypto's SM3, SM4 and modes on seeded input, and our side of its traits.

use crate::Seeded;
use aead::consts::{U7, U8, U12, U13, U16};
use aead::{Aead, KeyInit, Payload};
use chisu_crypto::{sm3 as our_sm3, sm4 as our_sm4};
use cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyIvInit, StreamCipher};
use digest::{Digest, Mac};

#[test]
fn digest_and_mac() {
    fn mac<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> Vec<u8> {
        M::new_from_slice(key).unwrap().chain_update(message).finalize().into_bytes().to_vec()
    }
    let mut seeded = Seeded::new(20);
    let mut reused = our_sm3::Sm3::new();
    for key_len in 0..=130 {
        let len = seeded.below(2000);
        let (key, message) = (seeded.bytes(key_len), seeded.bytes(len));
        std::io::copy(&mut message.as_slice(), &mut reused).unwrap();
        assert_eq!(reused.finalize_reset(), sm3::Sm3::digest(&message));
        let expected = mac::<hmac::Hmac<sm3::Sm3>>(&key, &message);
        assert_eq!(mac::<our_sm3::Hmac>(&key, &message), expected);
        assert_eq!(mac::<hmac::SimpleHmac<our_sm3::Sm3>>(&key, &message), expected);
    }
}

#[test]
fn hkdf_and_pbkdf2() {
    let mut seeded = Seeded::new(21);
    for (len, iterations) in [(0, 1), (1, 2), (32, 100), (33, 3), (100, 7), (255 * 32, 1)] {
        let (salt, secret, info) =
            (seeded.bytes(len % 70), seeded.bytes(len % 90), seeded.bytes(50));
        let (mut ours, mut theirs) = (vec![0; len], vec![0; len]);
        let prk = our_sm3::hkdf_extract(&salt, &secret);
        our_sm3::hkdf_expand(&*prk, &[&info[..7], &[], &info[7..]], &mut ours).unwrap();
        hkdf::Hkdf::<sm3::Sm3>::new(Some(&salt), &secret).expand(&info, &mut theirs).unwrap();
        assert_eq!(ours, theirs);

        our_sm3::pbkdf2(&secret, &salt, iterations.try_into().unwrap(), &mut ours).unwrap();
        pbkdf2::pbkdf2_hmac::<sm3::Sm3>(&secret, &salt, iterations, &mut theirs);
        assert_eq!(ours, theirs);
    }
}

#[test]
fn block_and_stream_ciphers() {
    fn both_ways<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt>(
        key: &[u8],
        text: &[u8],
    ) -> [Vec<u8>; 2] {
        let (cipher, [mut forward, mut backward]) =
            (C::new_from_slice(key).unwrap(), [text.to_vec(), text.to_vec()]);
        cipher.encrypt_blocks(cipher::Array::slice_as_chunks_mut(&mut forward).0);
        cipher.decrypt_blocks(cipher::Array::slice_as_chunks_mut(&mut backward).0);
        [forward, backward]
    }
    fn stream<C: KeyIvInit + StreamCipher>(key: &[u8], iv: &[u8], text: &[u8]) -> Vec<u8> {
        let mut out = vec![0; text.len()];
        C::new_from_slices(key, iv).unwrap().apply_keystream_b2b(text, &mut out);
        out
    }
    let mut seeded = Seeded::new(22);
    for _ in 0..40 {
        let len = seeded.below(3000);
        let (key, iv, text) = (seeded.bytes(16), seeded.bytes(16), seeded.bytes(len));
        assert_eq!(both_ways::<our_sm4::Sm4>(&key, &text), both_ways::<sm4::Sm4>(&key, &text));
        let expected = stream::<ctr::Ctr128BE<sm4::Sm4>>(&key, &iv, &text);
        assert_eq!(stream::<our_sm4::Ctr>(&key, &iv, &text), expected);
        assert_eq!(stream::<ctr::Ctr128BE<our_sm4::Sm4>>(&key, &iv, &text), expected);
    }
}

/// Also checks that it opens again.
fn seal<A: KeyInit + Aead>(key: &[u8], nonce: &[u8], aad: &[u8], msg: &[u8]) -> Vec<u8> {
    let (cipher, nonce) = (A::new_from_slice(key).unwrap(), nonce.try_into().unwrap());
    let sealed = cipher.encrypt(nonce, Payload { msg, aad }).unwrap();
    assert_eq!(cipher.decrypt(nonce, Payload { msg: &sealed, aad }).unwrap(), msg);
    sealed
}

#[test]
fn gcm() {
    let mut seeded = Seeded::new(23);
    for _ in 0..40 {
        let (aad_len, len) = (seeded.below(600), seeded.below(10_000));
        let (key, nonce, aad, text) =
            (seeded.bytes(16), seeded.bytes(12), seeded.bytes(aad_len), seeded.bytes(len));
        let expected = seal::<aes_gcm::AesGcm<sm4::Sm4, U12>>(&key, &nonce, &aad, &text);
        assert_eq!(seal::<our_sm4::Gcm>(&key, &nonce, &aad, &text), expected);
    }
}

#[test]
fn ccm() {
    let mut seeded = Seeded::new(24);
    let sizes = crate::lengths(256, 600).map(|len| (len, len * 7 % 300));
    // The length of associated data changes its encoding at 0xff00.
    for (len, aad_len) in sizes.chain([(5, 0xfeff), (5, 0xff00)]) {
        let (key, nonce, aad, text) =
            (seeded.array(), seeded.bytes(13), seeded.bytes(aad_len), seeded.bytes(len));
        let expected = seal::<ccm::Ccm<sm4::Sm4, U16, U12>>(&key, &nonce[..12], &aad, &text);
        assert_eq!(seal::<our_sm4::Ccm>(&key, &nonce[..12], &aad, &text), expected);

        let short_tags = our_sm4::Ccm::new(&key).with_tag_len(8).unwrap();
        let expected = seal::<ccm::Ccm<sm4::Sm4, U8, U7>>(&key, &nonce[..7], b"", &text);
        assert_eq!(short_tags.seal(&nonce[..7], b"", &text).unwrap(), expected);

        let (mut stream, mut data) =
            (short_tags.stream(&nonce, b"", len as u64).unwrap(), text.clone());
        seeded.pieces(&mut data).into_iter().for_each(|piece| stream.encrypt(piece).unwrap());
        data.extend(&stream.tag().unwrap()[..8]);
        assert_eq!(data, seal::<ccm::Ccm<sm4::Sm4, U8, U13>>(&key, &nonce, b"", &text));
    }
}
