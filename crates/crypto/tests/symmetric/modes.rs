//! SM4's modes against the reference, around every block, group and batch boundary.

use crate::{Seeded, lengths, reference};
use chisu_crypto::sm4::{self, Ctr, Decryptor, Encryptor, Gcm, Mode, Padding, Xts, XtsStandard};

/// Past two of the widest batches, and so past two runs of the modes that use scratch space.
const MOST: usize = 2 * 2048 + 300;

#[test]
fn ecb_and_cbc() {
    let mut seeded = Seeded::new(10);
    for len in (0..MOST).step_by(16) {
        let (key, iv, text) = (seeded.array(), seeded.array(), seeded.bytes(len));
        let judge = reference::Sm4::new(&key);
        check(&mut seeded, &key, Mode::Ecb(Padding::None), &text, &judge.ecb(&text));
        check(&mut seeded, &key, Mode::Cbc(iv, Padding::None), &text, &judge.cbc(&iv, &text));
    }
}

#[test]
fn padding() {
    let mut seeded = Seeded::new(11);
    for len in 0..70 {
        let (key, iv) = (seeded.array(), seeded.array());
        let text: Vec<_> = seeded.bytes(len).iter().map(|byte| byte | 1).collect();
        let missing = 16 - len % 16;
        for (padding, added) in
            [(Padding::Pkcs7, vec![missing as u8; missing]), (Padding::Zero, vec![0; missing % 16])]
        {
            let expected = reference::Sm4::new(&key).cbc(&iv, &[&text[..], &added].concat());
            check(&mut seeded, &key, Mode::Cbc(iv, padding), &text, &expected);
        }
    }
}

#[test]
fn ctr() {
    let mut seeded = Seeded::new(12);
    for len in lengths(64, MOST) {
        let (key, iv, text) = (seeded.array(), seeded.array(), seeded.bytes(len));
        check(&mut seeded, &key, Mode::Ctr(iv), &text, &reference::Sm4::new(&key).ctr(&iv, &text));
    }
}

#[test]
fn ctr_carries_through_all_128_bits() {
    let mut seeded = Seeded::new(13);
    let (key, text) = (seeded.array(), seeded.bytes(1001));
    let mut reused = Ctr::new(&key, &[0; 16]);
    for ones in [32, 64, 96, 128] {
        for before in [0, 1, 7, 15, 16, 17, 61, 62, 63] {
            let iv = ((u128::MAX >> (128 - ones)) - before).to_be_bytes();
            let expected = reference::Sm4::new(&key).ctr(&iv, &text);
            check(&mut seeded, &key, Mode::Ctr(iv), &text, &expected);
            let mut data = text.clone();
            reused.restart(&iv);
            data.chunks_mut(7).for_each(|piece| reused.apply(piece));
            assert_eq!(data, expected);
        }
    }
}

#[test]
fn cfb_and_ofb() {
    let mut seeded = Seeded::new(14);
    for len in lengths(1024, MOST) {
        let (key, iv, text) = (seeded.array(), seeded.array(), seeded.bytes(len));
        let judge = reference::Sm4::new(&key);
        check(&mut seeded, &key, Mode::Cfb(iv), &text, &judge.cfb(&iv, &text));
        check(&mut seeded, &key, Mode::Ofb(iv), &text, &judge.ofb(&iv, &text));
    }
}

/// Both directions, at once and in pieces.
fn check(seeded: &mut Seeded, key: &[u8; 16], mode: Mode, text: &[u8], expected: &[u8]) {
    let case = format!("{mode:?}, {} bytes", text.len());
    assert_eq!(sm4::encrypt(key, mode, text).unwrap(), expected, "{case}");
    assert_eq!(sm4::decrypt(key, mode, expected).unwrap(), text, "{case}");

    let (mut encryptor, mut out) = (Encryptor::new(key, mode), Vec::new());
    seeded.pieces(&mut text.to_vec()).iter().for_each(|piece| encryptor.update(piece, &mut out));
    encryptor.finish(&mut out).unwrap();
    assert_eq!(out, expected, "{case} in pieces");

    let (mut decryptor, mut out) = (Decryptor::new(key, mode), Vec::new());
    seeded
        .pieces(&mut expected.to_vec())
        .iter()
        .for_each(|piece| decryptor.update(piece, &mut out));
    decryptor.finish(&mut out).unwrap();
    assert_eq!(out, text, "{case} in pieces");
}

#[test]
fn gcm() {
    let mut seeded = Seeded::new(15);
    for len in lengths(16, 1100).chain(lengths(256, MOST).filter(|&len| len > 1100)) {
        let (nonce_len, aad_len) = ([12, 12, 1 + len % 40][len % 3], seeded.below(300));
        let (key, nonce) = (seeded.array(), seeded.bytes(nonce_len));
        let (aad, text) = (seeded.bytes(aad_len), seeded.bytes(len));
        check_gcm(&mut seeded, &key, &nonce, &aad, &text);
    }
}

/// A nonce of 16 bytes can be solved for, to put the counter just short of its end.
#[test]
fn gcm_counts_in_32_bits() {
    let mut seeded = Seeded::new(16);
    let (key, text) = (seeded.array(), seeded.bytes(700));
    let h = reference::Sm4::new(&key).encrypt(0);
    let square = |x| reference::ghash_product(x, x);
    let inverse = square((1..127).fold(h, |power, _| reference::ghash_product(square(power), h)));
    for before in [0, 1, 2, 15, 16, 17, 43] {
        let first = 0x0123_4567_89ab_cdef_0123_4567_ffff_ffff - before;
        let nonce =
            reference::ghash_product(reference::ghash_product(first, inverse) ^ 128, inverse);
        assert_eq!(reference::ghash_product(reference::ghash_product(nonce, h) ^ 128, h), first);
        check_gcm(&mut seeded, &key, &nonce.to_be_bytes(), b"", &text);
    }
}

fn check_gcm(seeded: &mut Seeded, key: &[u8; 16], nonce: &[u8], aad: &[u8], text: &[u8]) {
    let (gcm, sealed) = (Gcm::new(key), reference::Sm4::new(key).gcm(nonce, aad, text));
    let case = format!("{} bytes, {} of nonce, {} associated", text.len(), nonce.len(), aad.len());
    assert_eq!(gcm.seal(nonce, aad, text).unwrap(), sealed, "{case}");
    assert_eq!(gcm.open(nonce, aad, &sealed).unwrap(), text, "{case}");

    let (ciphertext, tag) = sealed.split_last_chunk().unwrap();
    let [mut sealer, mut checker, mut opener] = [(); 3].map(|()| gcm.stream(nonce, aad).unwrap());
    let mut data = text.to_vec();
    seeded.pieces(&mut data).into_iter().for_each(|piece| sealer.encrypt(piece).unwrap());
    assert_eq!((&data[..], &sealer.tag()), (ciphertext, tag), "{case} in pieces");
    for piece in seeded.pieces(&mut data) {
        checker.authenticate(piece).unwrap();
        opener.decrypt_unverified(piece).unwrap();
    }
    assert_eq!(
        (&data[..], checker.verify(tag), opener.verify(tag)),
        (text, Ok(()), Ok(())),
        "{case} in pieces"
    );
}

#[test]
fn xts() {
    let mut seeded = Seeded::new(17);
    for standard in [XtsStandard::Gb, XtsStandard::Ieee] {
        let double = if standard == XtsStandard::Gb {
            reference::ghash_double
        } else {
            reference::ieee_double
        };
        for len in lengths(512, MOST).filter(|&len| len >= 16) {
            let (key, tweak, text) = (seeded.array::<32>(), seeded.array(), seeded.bytes(len));
            let first = reference::Sm4::new(&key[16..]).encrypt(u128::from_be_bytes(tweak));
            let (xts, mut data) = (Xts::new(&key, standard), text.clone());
            xts.encrypt(&tweak, &mut data).unwrap();
            assert_eq!(
                data,
                reference::Sm4::new(&key[..16]).xts(first, double, &text),
                "{standard:?}, {len} bytes"
            );

            let (head, rest) = data.split_at_mut(16 * seeded.below(len / 16));
            let mut stream = xts.decrypting(&tweak);
            stream.update(head.as_chunks_mut().0);
            stream.finish(rest).unwrap();
            assert_eq!(data, text, "{standard:?}, {len} bytes");
        }
    }
}
