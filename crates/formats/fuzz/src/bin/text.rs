//! Hex, base64 and PEM, signatures in them, and lists of digests.
#![no_main]

use std::io::Read;

use chisu_formats::checksums::{self, Line};
use chisu_formats::signature;
use chisu_formats::text::{self, Decoder, Encoding};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = text::decode(file);
    for encoding in Encoding::detect(file).into_iter().chain([Encoding::Hex, Encoding::Base64]) {
        let mut streamed = Vec::new();
        let read = Decoder::new(file, encoding).read_to_end(&mut streamed);
        assert_eq!(read.ok().map(|_| &streamed), encoding.decode(&text).as_deref());
    }
    for found in signature::readings(file).into_iter().flatten() {
        assert!(signature::readings(&found.to_der()).unwrap().contains(&found));
    }
    for line in checksums::lines(file).iter().map(Vec::as_slice).chain([text.as_bytes()]) {
        assert!(Line::parse(line).is_none_or(|line| !line.name.is_empty()));
    }
});
