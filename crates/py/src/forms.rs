//! The forms in which SM2's keys, signatures and ciphertexts come and go.

use std::io::Read;
use std::path::PathBuf;

use chisu_crypto::sm2::{DEFAULT_ID, Signature};
use chisu_formats::ciphertext::Layout;
use chisu_formats::key::MAX_FILE_LEN;
use chisu_formats::{Bytes, signature};
use chisu_toolbox::key_file::{Error, Format, KeyFile};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyString};

use crate::buffer::Input;
use crate::error::{Result, choose, invalid};
use crate::long::abandonable;
use crate::streams;

/// Bytes, or the text that spells them.
pub struct Encoded(pub Input);

impl FromPyObject<'_, '_> for Encoded {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<PyString>() {
            Ok(text) => text.encode_utf8()?.extract()?,
            Err(_) => object.extract()?,
        }))
    }
}

pub fn load(data: &Bound<'_, PyAny>, passphrase: Option<PyBackedStr>) -> Result<KeyFile> {
    let file = read_key_file(data)?;
    match passphrase {
        // Its maker chose the cost, which may be seconds.
        Some(text) => abandonable(data.py(), move || Ok(KeyFile::read(&file, Some(&text))?)),
        None => Ok(KeyFile::read(&file, None)?),
    }
}

/// Takes one byte past the limit, for the readers to refuse.
pub fn read_key_file(data: &Bound<'_, PyAny>) -> Result<Bytes> {
    if !data.hasattr("__fspath__")? {
        let Encoded(bytes) = data.extract()?;
        return Ok(Bytes::new(bytes[..bytes.len().min(MAX_FILE_LEN + 1)].to_vec()));
    }
    let file = streams::open(&data.extract::<PathBuf>()?)?;
    let len = file.metadata()?.len().min(MAX_FILE_LEN as u64) + 1;
    let mut bytes = Bytes::new(Vec::with_capacity(len as usize));
    file.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn export<'py>(
    py: Python<'py>,
    format: &str,
    write: impl FnOnce(Format) -> std::result::Result<Bytes, Error>,
) -> Result<Bound<'py, PyBytes>> {
    let format = choose(
        "format",
        format,
        &[("pem", Format::Pem), ("der", Format::Der), ("hex", Format::Hex)],
    )?;
    let bytes = write(format)?;
    Ok(PyBytes::new(py, if format == Format::Hex { bytes.trim_ascii_end() } else { &bytes }))
}

pub fn signer_id(id: &Option<Input>) -> &[u8] {
    id.as_deref().unwrap_or(DEFAULT_ID)
}

pub fn signature_writer(layout: &str) -> Result<fn(&Signature) -> Vec<u8>> {
    choose(
        "layout",
        layout,
        &[
            ("der", Signature::to_der as _),
            ("raw", (|signature: &Signature| signature.to_bytes().to_vec()) as _),
        ],
    )
}

pub fn signature_readings(bytes: &[u8]) -> Result<Vec<Signature>> {
    if bytes.len() > signature::MAX_FILE_LEN {
        return Err(chisu_formats::Error::NotASignature.into());
    }
    Ok(signature::readings(bytes)?)
}

/// `None` stands for the envelope.
pub fn ciphertext_layout(name: &str, prefix: bool) -> Result<Option<Layout>> {
    let layouts = [
        ("der", Some(Layout::Der)),
        ("c1c3c2", Some(Layout::C1C3C2 { prefix })),
        ("c1c2c3", Some(Layout::C1C2C3 { prefix })),
        ("envelope", None),
    ];
    match choose("layout", name, &layouts)? {
        None | Some(Layout::Der) if !prefix => {
            Err(invalid("prefix=False needs the layout c1c3c2 or c1c2c3").into())
        }
        layout => Ok(layout),
    }
}
