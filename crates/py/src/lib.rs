//! `chisu._native`: the compiled half of the Python package. It converts arguments and errors, and
//! leaves the work to the other crates. `python/chisu` gives its classes their public names.

mod aead;
mod batch;
#[allow(unsafe_code)]
mod buffer;
mod cipher;
mod classic;
mod client;
mod error;
mod forms;
mod long;
mod sealed;
mod sm2;
mod sm3;
mod streams;
mod whole;

use std::collections::BTreeMap;

use chisu_crypto::cpu;
use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        aead::{Aead, Sm4Ccm, Sm4Gcm},
        back_ends,
        batch::{decrypt_many, encrypt_many, generate_many, sign_many, verify_many},
        cipher::CipherContext,
        client::{Contact, Device, Found, Group, Inbox, Message, Person},
        sealed::{seal, unseal},
        sm2::{PrivateKey, PublicKey, generate_private_key, load_private_key, load_public_key},
        sm3::{Hash, hmac_sm3, sm3_digest, sm3_many},
        whole::{cbc_decrypt, cbc_encrypt, ctr},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::cpu::cap().as_ref().map_err(crate::error::invalid)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

/// Each algorithm, and the back end that runs it on this processor.
#[pyfunction]
fn back_ends() -> BTreeMap<&'static str, &'static str> {
    cpu::back_ends().into_iter().collect()
}
