//! Bad input gets its own error, and leaves no plaintext behind.

use chisu_crypto::sm3::para::{self, Schedule, Techniques};
use chisu_crypto::sm3::{self, Hmac, MacMismatch, OutputTooLong};
use chisu_crypto::sm4::{self, Ccm, Error, Gcm, Mode, Padding, Xts, XtsStandard};

const KEY: [u8; 16] = [7; 16];
const NONCE: [u8; 12] = [9; 12];

#[test]
fn any_changed_byte_fails_and_leaves_the_ciphertext() {
    type Open<'a> = &'a dyn Fn(&[u8], &[u8], &mut [u8], &[u8; 16]) -> Result<(), Error>;
    let (gcm, ccm) = (Gcm::new(&KEY), Ccm::new(&KEY));
    let modes: [(_, Open); 2] = [
        (gcm.seal(&NONCE, b"aad", &[1; 40]), &|nonce, aad, data, tag| {
            gcm.open_in_place(nonce, aad, data, tag)
        }),
        (ccm.seal(&NONCE, b"aad", &[1; 40]), &|nonce, aad, data, tag| {
            ccm.open_in_place(nonce, aad, data, tag)
        }),
    ];
    for (sealed, open) in modes {
        let good = [&NONCE[..], b"aad", &sealed.unwrap()].concat();
        for position in 0..good.len() {
            let mut bad = good.clone();
            bad[position] ^= 1 << (position % 8);
            let mut data = bad[15..55].to_vec();
            assert_eq!(
                open(&bad[..12], &bad[12..15], &mut data, bad.last_chunk().unwrap()),
                Err(Error::TagMismatch)
            );
            assert_eq!(data, bad[15..55]);
        }
    }
}

#[test]
fn truncated_messages() {
    let (gcm, ccm) = (Gcm::new(&KEY), Ccm::new(&KEY));
    let sealed =
        [gcm.seal(&NONCE, b"", &[1; 20]).unwrap(), ccm.seal(&NONCE, b"", &[1; 20]).unwrap()];
    for len in 0..36 {
        let error = Err(if len < 16 { Error::TooShort } else { Error::TagMismatch });
        assert_eq!(gcm.open(&NONCE, b"", &sealed[0][..len]), error);
        assert_eq!(ccm.open(&NONCE, b"", &sealed[1][..len]), error);
    }
    assert_eq!(gcm.stream(&NONCE, b"").unwrap().verify(&[0; 16]), Err(Error::TagMismatch));
    assert_eq!(
        Xts::new(&[1; 32], XtsStandard::Gb).encrypt(&[0; 16], &mut [0; 15]),
        Err(Error::TooShort)
    );
}

#[test]
fn sizes_that_gcm_and_ccm_forbid() {
    assert_eq!(Gcm::new(&KEY).seal(b"", b"", b"text"), Err(Error::NonceLength));
    let ccm = Ccm::new(&KEY);
    for nonce_len in [0, 6, 14, 16] {
        assert_eq!(ccm.seal(&vec![0; nonce_len], b"", b"text"), Err(Error::NonceLength));
    }
    for tag_len in [0, 2, 5, 15, 18] {
        assert_eq!(ccm.clone().with_tag_len(tag_len).err(), Some(Error::TagLength));
    }
    let tag = ccm.seal_in_place(&NONCE, b"", &mut []).unwrap();
    assert_eq!(ccm.open_in_place(&NONCE, b"", &mut [], &tag[..4]), Err(Error::TagLength));
    assert!(ccm.stream(&[0; 13], b"", 65_535).is_ok());
    assert_eq!(ccm.stream(&[0; 13], b"", 65_536).err(), Some(Error::TooLong));
    let mut stream = ccm.stream(&NONCE, b"", 3).unwrap();
    assert_eq!(stream.encrypt(&mut [0; 4]), Err(Error::TooLong));
    assert_eq!(stream.tag(), Err(Error::TooShort));
}

#[test]
fn partial_blocks_and_bad_padding() {
    let (bare, padded) = (Mode::Ecb(Padding::None), Mode::Ecb(Padding::Pkcs7));
    assert_eq!(sm4::encrypt(&KEY, bare, &[0; 17]), Err(Error::PartialBlock));
    assert_eq!(sm4::decrypt(&KEY, bare, &[0; 17]), Err(Error::PartialBlock));
    assert_eq!(sm4::decrypt(&KEY, padded, &[0; 31]), Err(Error::PartialBlock));
    assert_eq!(sm4::decrypt(&KEY, padded, &[]), Err(Error::TooShort));
    let unpad =
        |block: [u8; 16]| sm4::decrypt(&KEY, padded, &sm4::encrypt(&KEY, bare, &block).unwrap());
    for len in [0, 17, 128, 255] {
        assert_eq!(unpad([len; 16]), Err(Error::Padding));
    }
    for len in 1..=16 {
        for position in 0..15 {
            let mut block = [len as u8; 16];
            block[position] ^= 0x40;
            let expected = if position < 16 - len {
                Ok(block[..16 - len].to_vec())
            } else {
                Err(Error::Padding)
            };
            assert_eq!(unpad(block), expected);
        }
    }
}

#[test]
fn wrong_and_short_macs() {
    let keyed = Hmac::new(b"key").chain(b"message");
    let mut tag = keyed.clone().finalize();
    assert_eq!(keyed.clone().verify(&tag), Ok(()));
    assert_eq!(keyed.clone().verify(&tag[..31]), Err(MacMismatch));
    assert_eq!(keyed.clone().verify(&[]), Err(MacMismatch));
    tag[31] ^= 1;
    assert_eq!(keyed.verify(&tag), Err(MacMismatch));
}

#[test]
fn more_than_can_be_had() {
    assert_eq!(sm3::hkdf_expand(&[0; 32], &[], &mut [0; 255 * 32 + 1]), Err(OutputTooLong));
    let schedule = Schedule::Apart(Techniques { lanes: 0, ..Techniques::NONE });
    assert_eq!(schedule.encrypt(&[0; 64], &mut [0; 10]), Err(para::Error::Lanes(0)));
}
