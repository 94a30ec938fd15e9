//! SM2 keys.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chisu_core::environment::Random;
use chisu_crypto::sm2::stream::Encryptor;
use chisu_crypto::sm2::{self, Header, SecretKey, Signature};
use chisu_crypto::sm4;
use chisu_formats::ciphertext::{self, Layout};
use chisu_formats::envelope::{self, Envelope};
use chisu_formats::key::{self, Key};
use chisu_toolbox::key_file::KeyFile;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;

use crate::buffer::{Input, new_bytes};
use crate::error::{FormatError, Result, invalid, raise};
use crate::forms::{
    Encoded, ciphertext_layout, export, load, read_key_file, signature_readings, signature_writer,
    signer_id,
};
use crate::long::{STRETCH_LEN, abandonable, in_pieces, is_short};
use crate::sm3::absorb;

/// An SM2 private key. It is wiped when the object goes.
#[pyclass(module = "chisu.sm2", frozen)]
pub struct PrivateKey(pub Arc<KeyFile>);

/// An SM2 public key. Two are equal if their SM2 points are.
#[pyclass(module = "chisu.sm2", frozen, eq, hash)]
pub struct PublicKey(pub Arc<KeyFile>);

/// A new private key. `hybrid` adds a post-quantum key, which `seal` then uses.
#[pyfunction]
#[pyo3(signature = (*, hybrid = false))]
pub fn generate_private_key(hybrid: bool) -> PrivateKey {
    PrivateKey(KeyFile::generate(hybrid, &mut Random::system()).into())
}

/// Reads a private key in any form, from bytes, from text or from a `pathlib.Path`.
#[pyfunction]
#[pyo3(signature = (data, passphrase = None))]
pub fn load_private_key(
    data: &Bound<'_, PyAny>,
    passphrase: Option<PyBackedStr>,
) -> Result<PrivateKey> {
    let keys = load(data, passphrase)?;
    keys.private()?;
    Ok(PrivateKey(keys.into()))
}

/// Reads the public key in any key file or certificate. A certificate is not checked.
#[pyfunction]
#[pyo3(signature = (data, passphrase = None))]
pub fn load_public_key(
    data: &Bound<'_, PyAny>,
    passphrase: Option<PyBackedStr>,
) -> Result<PublicKey> {
    let keys = load(data, passphrase)?;
    if matches!(keys.sm2, Key::Integer(_)) {
        // A digest or half of a point would pass, and nobody could open what was encrypted to it.
        return Err(raise::<FormatError>(
            "this is one bare number, and not a public key; if it is private, use load_private_key",
        ));
    }
    Ok(PublicKey(keys.to_public().into()))
}

#[pymethods]
impl PrivateKey {
    /// The matching public key.
    fn public_key(&self) -> PublicKey {
        PublicKey(self.0.to_public().into())
    }

    /// Whether it has a post-quantum key for sealed files.
    #[getter]
    fn hybrid(&self) -> bool {
        self.0.is_hybrid()
    }

    /// The key, unencrypted: PKCS#8 as "pem" or "der", or the bare number as "hex".
    #[pyo3(signature = (format = "pem".into()), text_signature = "($self, format='pem')")]
    fn private_bytes<'py>(&self, py: Python<'py>, format: String) -> Result<Bound<'py, PyBytes>> {
        export(py, &format, |format| self.0.write_private(format))
    }

    /// A signature, as "der" or as "raw" r and s. `id` defaults to b"1234567812345678".
    #[pyo3(signature = (data, *, id = None, layout = "der".into()), text_signature = "($self, data, *, id=None, layout='der')")]
    fn sign(
        &self,
        py: Python<'_>,
        data: Input,
        id: Option<Input>,
        layout: String,
    ) -> Result<Vec<u8>> {
        let (key, write) = (self.secret()?, signature_writer(&layout)?);
        let digest = absorb(py, key.public_key().hasher(signer_id(&id))?, &data)?.finalize();
        Ok(write(&py.detach(|| key.sign_digest(&digest, &mut Random::system()))))
    }

    /// Decrypts a ciphertext or an envelope, in any layout: binary, hex, base64 or PEM.
    fn decrypt<'py>(&self, py: Python<'py>, ciphertext: Encoded) -> Result<Bound<'py, PyAny>> {
        let (keys, is_long) = (self.0.clone(), ciphertext.0.len() > STRETCH_LEN);
        let work = move || Ok(ciphertext::decrypt_any(keys.private()?, &ciphertext.0)?);
        let plaintext = if is_long { abandonable(py, work) } else { py.detach(work) }?;
        new_bytes(py, plaintext.len(), |out| {
            in_pieces(py, &plaintext, |piece| {
                out.append(piece);
                Ok(())
            })
        })
    }

    /// Diffie-Hellman: the shared point's x. Derive keys from it; do not use it as one.
    fn exchange<'py>(&self, py: Python<'py>, peer: &PublicKey) -> Result<Bound<'py, PyBytes>> {
        let key = self.secret()?;
        Ok(PyBytes::new(py, &*py.detach(|| key.diffie_hellman(peer.point()))))
    }

    /// The private key in the envelope that a certificate authority made for this one.
    fn unwrap(&self, enveloped: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(key::unwrap_enveloped(self.secret()?, &read_key_file(enveloped)?)?.into())
    }
}

#[pymethods]
impl PublicKey {
    /// Whether it has a post-quantum key for sealed files.
    #[getter]
    fn hybrid(&self) -> bool {
        self.0.is_hybrid()
    }

    /// SubjectPublicKeyInfo as "pem" or "der", or 04, x and y as "hex". Only PEM keeps a hybrid key.
    #[pyo3(signature = (format = "pem".into()), text_signature = "($self, format='pem')")]
    fn public_bytes<'py>(&self, py: Python<'py>, format: String) -> Result<Bound<'py, PyBytes>> {
        export(py, &format, |format| self.0.write_public(format))
    }

    /// Raises `InvalidSignature` unless `signature`, in any layout and encoding, is good for `data`.
    #[pyo3(signature = (signature, data, *, id = None))]
    fn verify(
        &self,
        py: Python<'_>,
        signature: Encoded,
        data: Input,
        id: Option<Input>,
    ) -> Result<()> {
        let digest = absorb(py, self.point().hasher(signer_id(&id))?, &data)?.finalize();
        let verifies = |reading: &Signature| self.point().verify_digest(&digest, reading).is_ok();
        py.detach(|| match signature_readings(&signature.0)?.iter().any(verifies) {
            true => Ok(()),
            false => Err(sm2::Error::BadSignature.into()),
        })
    }

    /// Standard SM2 encryption, at any size. `layout` is "der", "c1c3c2", "c1c2c3" or "envelope".
    /// `prefix=False` leaves out the 04 that starts the raw layouts.
    #[pyo3(signature = (data, *, layout = "der".into(), prefix = true), text_signature = "($self, data, *, layout='der', prefix=True)")]
    fn encrypt<'py>(
        &self,
        py: Python<'py>,
        data: Input,
        layout: String,
        prefix: bool,
    ) -> Result<Bound<'py, PyAny>> {
        match ciphertext_layout(&layout, prefix)? {
            Some(layout) => self.encrypt_directly(py, &data, layout),
            None => self.envelop(py, &data),
        }
    }

    fn __repr__(&self) -> String {
        format!("<chisu.sm2.PublicKey {}>", hex::encode(self.point().to_compressed()))
    }
}

impl PrivateKey {
    pub fn secret(&self) -> Result<&SecretKey> {
        Ok(self.0.private()?)
    }
}

impl From<SecretKey> for PrivateKey {
    fn from(key: SecretKey) -> Self {
        Self(Arc::new(key.into()))
    }
}

impl PublicKey {
    pub fn point(&self) -> &sm2::PublicKey {
        self.0.sm2.public()
    }

    fn encrypt_directly<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        layout: Layout,
    ) -> Result<Bound<'py, PyAny>> {
        let (first, rest) = data.split_at(if is_short(data) { data.len() } else { 512 });
        let (mut first, len) = (first.to_vec(), data.len() as u64);
        let mut encryptor =
            py.detach(|| Encryptor::start(self.point(), &mut first, &mut Random::system()))?;
        let (start, end) = layout.frame(&Header { c1: *encryptor.c1(), c3: [0; 32] }, len)?;
        new_bytes(py, start.len() + data.len() + end.len(), |out| {
            out.append(&start);
            out.append(&first);
            in_pieces(py, rest, |piece| Ok(encryptor.update(out.append(piece))?))?;
            let (start, end) = layout.frame(&encryptor.finish(), len)?;
            out.filled()[..start.len()].copy_from_slice(&start);
            out.append(&end);
            Ok(())
        })
    }

    fn envelop<'py>(&self, py: Python<'py>, data: &[u8]) -> Result<Bound<'py, PyAny>> {
        let envelope =
            Envelope::new(self.point(), self.0.sm2.certificate(), &mut Random::system())?;
        let envelope::Mode::Classic(mode) = envelope.cipher.mode else {
            return Err(invalid("envelopes are written only in CBC").into());
        };
        let (mut encryptor, mut content) =
            (sm4::Encryptor::new(&envelope.cipher.key, mode), Vec::new());
        let len = (data.len() + 1).next_multiple_of(sm4::BLOCK_LEN);
        let start = envelope.start(len as u64)?;
        new_bytes(py, start.len() + len, |out| {
            out.append(&start);
            in_pieces(py, data, |piece| {
                encryptor.update(piece, &mut content);
                out.append(&std::mem::take(&mut content));
                Ok(())
            })?;
            encryptor.finish(&mut content)?;
            out.append(&content);
            Ok(())
        })
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.point() == other.point()
    }
}

impl Hash for PublicKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.point().hash(state);
    }
}
