//! CBC and CTR in one call. For a short message, `Cipher`'s four objects cost more than the work.

use chisu_crypto::sm4::{self, BLOCK_LEN, Ctr, KEY_LEN, Mode, Padding};
use chisu_formats::Bytes;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::aead::transform;
use crate::buffer::{Input, new_bytes};
use crate::classic::Classic;
use crate::error::Result;
use crate::long::is_short;

/// Encrypts or decrypts a whole message in CTR. Never use a nonce twice under one key.
#[pyfunction]
#[pyo3(signature = (key, nonce, data, /))]
pub fn ctr(py: Python<'_>, key: Input, nonce: Input, data: Input) -> Result<Bound<'_, PyAny>> {
    let mut cipher = Ctr::new(key.exactly("an SM4 key")?, nonce.exactly("the nonce")?);
    new_bytes(py, data.len(), |out| {
        transform(py, &data, out, |piece| {
            cipher.apply(piece);
            Ok(())
        })
    })
}

/// Encrypts a whole message in CBC, with PKCS #7 padding. The IV must be unpredictable.
#[pyfunction]
#[pyo3(signature = (key, iv, data, /))]
pub fn cbc_encrypt(py: Python<'_>, key: Input, iv: Input, data: Input) -> Result<Bound<'_, PyAny>> {
    let (key, mode) = cbc(&key, &iv)?;
    if is_short(&data) {
        return Ok(PyBytes::new(py, &sm4::encrypt(key, mode, &data)?).into_any());
    }
    run(py, Classic::new(key, mode, false), &data, (data.len() + 1).next_multiple_of(BLOCK_LEN))
}

/// Undoes `cbc_encrypt`. Never tell a peer whether their padding was good.
#[pyfunction]
#[pyo3(signature = (key, iv, data, /))]
pub fn cbc_decrypt(py: Python<'_>, key: Input, iv: Input, data: Input) -> Result<Bound<'_, PyAny>> {
    let (key, mode) = cbc(&key, &iv)?;
    if is_short(&data) {
        return Ok(PyBytes::new(py, &Bytes::new(sm4::decrypt(key, mode, &data)?)).into_any());
    }
    run(py, Classic::new(key, mode, true), &data, data.len())
}

fn cbc<'a>(key: &'a Input, iv: &Input) -> Result<(&'a [u8; KEY_LEN], Mode)> {
    Ok((key.exactly("an SM4 key")?, Mode::Cbc(*iv.exactly("the IV")?, Padding::Pkcs7)))
}

fn run<'py>(
    py: Python<'py>,
    mut cipher: Classic,
    data: &[u8],
    at_most: usize,
) -> Result<Bound<'py, PyAny>> {
    new_bytes(py, at_most, |out| {
        let mut rest = Bytes::default();
        cipher.update(py, data, out)?;
        cipher.finish(&mut rest)?;
        out.append(&rest);
        Ok(())
    })
}
