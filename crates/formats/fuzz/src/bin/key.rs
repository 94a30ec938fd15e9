//! Key files and enveloped keys. Whatever is read must come back from its standard form.
#![no_main]

use chisu_formats::key::{self, Key};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(key) = Key::read(file, Some("correct horse")) {
        let again = Key::read(&key::to_spki(key.public()).unwrap(), None).unwrap();
        assert_eq!(again.public(), key.public());
    }
    drop(key::unwrap_enveloped(&chisu_fuzz::KEY, file));
});
