//! SM3, with `hashlib`'s interface.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chisu_crypto::sm3::{self, Hmac, Sm3};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::buffer::Input;
use crate::error::Result;
use crate::long::{STRETCH_LEN, in_pieces, is_short};

/// An SM3 hash. It works wherever one of `hashlib`'s does, as in `hmac.new(key, data, sm3)`.
#[pyclass(name = "sm3", module = "chisu", frozen)]
pub struct Hash(Mutex<Sm3>);

#[pymethods]
impl Hash {
    #[new]
    #[pyo3(signature = (data = None, *, usedforsecurity = true))]
    fn new(py: Python<'_>, data: Option<Input>, usedforsecurity: bool) -> Result<Self> {
        let _ = usedforsecurity;
        Ok(Self(Mutex::new(absorb(py, Sm3::new(), data.as_deref().unwrap_or_default())?)))
    }

    #[classattr]
    fn name() -> &'static str {
        "sm3"
    }

    #[classattr]
    fn digest_size() -> usize {
        sm3::DIGEST_LEN
    }

    #[classattr]
    fn block_size() -> usize {
        sm3::BLOCK_LEN
    }

    /// Appends to the message. If it is interrupted, it appends nothing.
    #[pyo3(signature = (data, /))]
    fn update(&self, py: Python<'_>, data: Input) -> Result<()> {
        let mut state = self.state(py);
        if is_short(&data) {
            state.update(&data);
        } else {
            *state = absorb(py, state.clone(), &data)?;
        }
        Ok(())
    }

    /// The digest of the message so far.
    fn digest<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.state(py).clone().finalize())
    }

    /// The digest, in lower-case hex.
    fn hexdigest(&self, py: Python<'_>) -> String {
        hex::encode(self.state(py).clone().finalize())
    }

    /// An independent hash of the same message.
    fn copy(&self, py: Python<'_>) -> Self {
        Self(Mutex::new(self.state(py).clone()))
    }
}

impl Hash {
    fn state(&self, py: Python<'_>) -> MutexGuard<'_, Sm3> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

/// The digest in one call, which for a short message is faster than making an object.
#[pyfunction]
#[pyo3(signature = (data, /))]
pub fn sm3_digest(py: Python<'_>, data: Input) -> Result<[u8; 32]> {
    Ok(if is_short(&data) { sm3::digest(&data) } else { absorb(py, Sm3::new(), &data)?.finalize() })
}

/// The digest of each message. They share the vector unit, which makes this several times as fast.
#[pyfunction]
pub fn sm3_many(py: Python<'_>, messages: &Bound<'_, PyAny>) -> Result<Vec<[u8; 32]>> {
    let messages: Vec<Input> = crate::batch::collect(messages)?;
    let mut digests = Vec::with_capacity(messages.len());
    let mut rest = &messages[..];
    while !rest.is_empty() {
        // A group fills every lane, and beyond that holds one stretch of work.
        let mut len = 0;
        let fitting = rest.iter().take_while(|message| {
            len += message.len() + sm3::BLOCK_LEN;
            len <= STRETCH_LEN
        });
        let group;
        (group, rest) = rest.split_at(fitting.count().max(LANES).min(rest.len()));
        digests.extend(digest_group(py, group)?);
    }
    Ok(digests)
}

fn digest_group(py: Python<'_>, group: &[Input]) -> Result<Vec<[u8; 32]>> {
    py.check_signals()?;
    let longest = group.iter().map(|message| message.len()).max().unwrap_or_default();
    if longest <= STRETCH_LEN {
        return Ok(py.detach(|| sm3::digest_many(group)));
    }
    let mut hashes = vec![Sm3::new(); group.len()];
    for start in (0..longest).step_by(STRETCH_LEN) {
        let pieces = group.iter().map(|message| {
            &message[start.min(message.len())..(start + STRETCH_LEN).min(message.len())]
        });
        let mut streams: Vec<_> = hashes.iter_mut().zip(pieces).collect();
        py.detach(|| Sm3::update_many(&mut streams));
        py.check_signals()?;
    }
    Ok(hashes.into_iter().map(Sm3::finalize).collect())
}

/// HMAC-SM3 in one call. Compare tags with `hmac.compare_digest`.
#[pyfunction]
pub fn hmac_sm3(py: Python<'_>, key: Input, data: Input) -> Result<[u8; 32]> {
    let mut mac = Hmac::new(&key);
    in_pieces(py, &data, |piece| {
        mac.update(piece);
        Ok(())
    })?;
    Ok(mac.finalize())
}

#[inline]
pub fn absorb(py: Python<'_>, mut hash: Sm3, data: &[u8]) -> Result<Sm3> {
    in_pieces(py, data, |piece| {
        hash.update(piece);
        Ok(())
    })?;
    Ok(hash)
}

const LANES: usize = 16;
