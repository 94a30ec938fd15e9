//! Sealed files. Only the seed file itself may open.
#![no_main]

use std::io;

use chisu_core::hybrid;
use chisu_core::sealed::{Header, Identity};
use chisu_fuzz::KEY;
use std::sync::LazyLock;

const GENUINE: &[u8] = include_bytes!("../../../../chisu/tests/toolbox/fixtures/letter.sealed");

static HYBRID: LazyLock<hybrid::SecretKey> =
    LazyLock::new(|| hybrid::SecretKey::from_seed(b"fuzz"));

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut body = file;
    let Ok(header) = Header::read(&mut body) else { return };
    let Ok(opener) = header.unlock(&[Identity::Hybrid(&HYBRID), Identity::Sm2(&KEY)]) else {
        return;
    };
    assert_eq!(opener.open(body, io::sink()).is_ok(), file == GENUINE);
    assert_eq!(opener.open_signed(KEY.public_key(), body, io::sink()).is_ok(), file == GENUINE);
});
