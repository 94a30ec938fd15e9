//! What the fuzz targets share.

use std::sync::LazyLock;

use chisu_crypto::sm2::SecretKey;
use chisu_formats::key::Key;

/// The key that most of the seed files are for, so that the fuzzer gets past decryption.
pub static KEY: LazyLock<SecretKey> = LazyLock::new(|| {
    let file = include_bytes!("../../../chisu/tests/toolbox/interop/a-pkcs8.pem");
    Key::read(file, None).unwrap().private().unwrap().clone()
});
