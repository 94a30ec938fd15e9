//! Ciphertexts and envelopes.
#![no_main]

use std::io;

use chisu_formats::{ciphertext, envelope};
use chisu_fuzz::KEY;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(plaintext) = ciphertext::decrypt(&KEY, file) {
        assert!(!plaintext.is_empty() && plaintext.len() < file.len());
    }
    if let Ok(Some(envelope::Opened { mut content, .. })) = envelope::open(&KEY, file) {
        assert!(io::copy(&mut content, &mut io::sink()).unwrap_or(0) < file.len() as u64);
    }
});
