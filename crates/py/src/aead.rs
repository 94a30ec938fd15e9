//! SM4-GCM and SM4-CCM, shaped like `cryptography`'s `AESGCM` and `AESCCM`.

use chisu_core::environment::Random;
use chisu_core::secret::Secret;
use chisu_crypto::sm4::{Ccm, Error, Gcm, KEY_LEN, TAG_LEN};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::buffer::{Input, Output, deliver};
use crate::error::{Result, invalid};
use crate::long::{in_pieces, is_short};

/// A key for authenticated encryption. Never encrypt two messages under one nonce.
#[pyclass(name = "AEAD", module = "chisu.sm4", subclass, frozen)]
pub struct Aead {
    key: Key,
    tag_len: usize,
}

/// SM4-GCM. Nonces of 12 bytes are the usual ones, and the fastest.
#[pyclass(name = "SM4GCM", module = "chisu.sm4", extends = Aead, frozen)]
pub struct Sm4Gcm;

/// SM4-CCM. A nonce has 7 to 13 bytes, and a tag an even number from 4 to 16.
#[pyclass(name = "SM4CCM", module = "chisu.sm4", extends = Aead, frozen)]
pub struct Sm4Ccm;

enum Key {
    Gcm(Box<Gcm>),
    Ccm(Box<Ccm>),
}

#[pymethods]
impl Sm4Gcm {
    #[new]
    fn new(key: Input) -> Result<PyClassInitializer<Self>> {
        let key = Key::Gcm(Box::new(Gcm::new(key.exactly("an SM4 key")?)));
        Ok(PyClassInitializer::from(Aead { key, tag_len: TAG_LEN }).add_subclass(Self))
    }
}

#[pymethods]
impl Sm4Ccm {
    #[new]
    #[pyo3(signature = (key, tag_length = 16))]
    fn new(key: Input, tag_length: usize) -> Result<PyClassInitializer<Self>> {
        let key = Ccm::new(key.exactly("an SM4 key")?).with_tag_len(tag_length)?;
        let aead = Aead { key: Key::Ccm(Box::new(key)), tag_len: tag_length };
        Ok(PyClassInitializer::from(aead).add_subclass(Self))
    }
}

#[pymethods]
impl Aead {
    /// A random key.
    #[staticmethod]
    #[pyo3(signature = (bit_length = 128))]
    fn generate_key(py: Python<'_>, bit_length: usize) -> PyResult<Bound<'_, PyBytes>> {
        if bit_length != 8 * KEY_LEN {
            return Err(invalid("an SM4 key has 128 bits"));
        }
        Ok(PyBytes::new(py, &*Secret::<KEY_LEN>::random(&mut Random::system())))
    }

    /// The ciphertext, followed by its tag.
    #[pyo3(signature = (nonce, data, associated_data = None))]
    fn encrypt<'py>(
        &self,
        py: Python<'py>,
        nonce: Input,
        data: Input,
        associated_data: Option<Input>,
    ) -> Result<Bound<'py, PyAny>> {
        self.seal(py, [Some(&nonce), Some(&data), associated_data.as_ref()], None)
    }

    /// The plaintext. It raises `InvalidTag` if anything differs from what was encrypted.
    #[pyo3(signature = (nonce, data, associated_data = None))]
    fn decrypt<'py>(
        &self,
        py: Python<'py>,
        nonce: Input,
        data: Input,
        associated_data: Option<Input>,
    ) -> Result<Bound<'py, PyAny>> {
        self.open(py, [Some(&nonce), Some(&data), associated_data.as_ref()], None)
    }

    /// As `encrypt`, into `buf`. It returns the number of bytes written.
    fn encrypt_into<'py>(
        &self,
        nonce: Input,
        data: Input,
        associated_data: Option<Input>,
        buf: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        self.seal(buf.py(), [Some(&nonce), Some(&data), associated_data.as_ref()], Some(buf))
    }

    /// As `decrypt`, into `buf`, where a failure leaves no plaintext.
    fn decrypt_into<'py>(
        &self,
        nonce: Input,
        data: Input,
        associated_data: Option<Input>,
        buf: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        self.open(buf.py(), [Some(&nonce), Some(&data), associated_data.as_ref()], Some(buf))
    }
}

/// The nonce, the data and the associated data.
type Inputs<'a> = [Option<&'a Input>; 3];

fn slices(inputs: Inputs<'_>) -> [&[u8]; 3] {
    inputs.map(|input| input.map_or(&[][..], |input| input))
}

impl Aead {
    fn seal<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        target: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let [nonce, data, aad] = slices(inputs);
        deliver(py, target, &inputs, data.len() + self.tag_len, |out| {
            let tag = match &self.key {
                Key::Gcm(key) if is_short(data) => {
                    key.seal_in_place(nonce, aad, out.append(data))?
                }
                Key::Gcm(key) => {
                    let mut stream = key.stream(nonce, aad)?;
                    transform(py, data, out, |piece| stream.encrypt(piece))?;
                    stream.tag()
                }
                Key::Ccm(key) => {
                    let mut stream = key.stream(nonce, aad, data.len() as u64)?;
                    transform(py, data, out, |piece| stream.encrypt(piece))?;
                    stream.tag()?
                }
            };
            out.append(&tag[..self.tag_len]);
            Ok(())
        })
    }

    /// The tag is checked on our own copy, so a buffer that changes meanwhile cannot pass.
    fn open<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'_>,
        target: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let [nonce, sealed, aad] = slices(inputs);
        let len = sealed.len().checked_sub(self.tag_len).ok_or(Error::TagMismatch)?;
        let (data, tag) = sealed.split_at(len);
        let whole_tag = || tag.try_into().map_err(|_| Error::TagLength);
        deliver(py, target, &inputs, len, |out| {
            Ok(match &self.key {
                Key::Gcm(key) if is_short(data) => {
                    key.open_in_place(nonce, aad, out.append(data), whole_tag()?)
                }
                Key::Gcm(key) => {
                    let mut stream = key.stream(nonce, aad)?;
                    transform(py, data, out, |piece| stream.decrypt_unverified(piece))?;
                    stream.verify(whole_tag()?)
                }
                Key::Ccm(key) => {
                    let mut stream = key.stream(nonce, aad, len as u64)?;
                    transform(py, data, out, |piece| stream.decrypt_unverified(piece))?;
                    stream.verify(tag)
                }
            }?)
        })
    }
}

/// Copies `data` to `out`, and has `change` work on each piece while it is in the cache.
pub fn transform(
    py: Python<'_>,
    data: &[u8],
    out: &mut Output<'_>,
    mut change: impl FnMut(&mut [u8]) -> std::result::Result<(), Error> + Send,
) -> Result<()> {
    in_pieces(py, data, |piece| Ok(change(out.append(piece))?))
}
