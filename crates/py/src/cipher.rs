//! One message in any mode of SM4, shaped like `cryptography`'s `CipherContext`.

use chisu_crypto::sm4::{
    BLOCK_LEN, Block, Gcm, GcmStream, Mode, Padding, TAG_LEN, Xts, XtsStandard,
};
use chisu_formats::Bytes;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::aead::transform;
use crate::buffer::{Input, Output, deliver};
use crate::classic::Classic;
use crate::error::{AlreadyFinalized, NotYetFinalized, Result, choose, invalid, raise};

/// Encrypts or decrypts one message, in pieces. `Cipher` makes it.
#[pyclass(module = "chisu.sm4")]
pub struct CipherContext {
    /// `None` after the end, or after an update that failed half-way.
    state: Option<State>,
    decrypting: bool,
    tag: Option<[u8; TAG_LEN]>,
}

enum State {
    Classic(Classic),
    /// GCM, while associated data may still come.
    Associating {
        key: Box<Gcm>,
        nonce: Vec<u8>,
        aad: Vec<u8>,
    },
    Gcm(Box<GcmStream>),
    Xts {
        key: Box<Xts>,
        tweak: Block,
    },
    /// XTS, after its one data unit.
    Spent,
}

#[pymethods]
impl CipherContext {
    #[new]
    #[pyo3(signature = (key, mode, iv, option, tag, decrypting, /))]
    fn new(
        key: Input,
        mode: String,
        iv: Input,
        option: Option<String>,
        tag: Option<Input>,
        decrypting: bool,
    ) -> Result<Self> {
        let option = option.as_deref().unwrap_or("none");
        let (single_key, block) = (|| key.exactly("an SM4 key"), || iv.exactly("the IV").copied());
        let classic =
            |mode| single_key().map(|key| State::Classic(Classic::new(key, mode, decrypting)));
        let padding = || choose("padding", option, &PADDINGS);
        let state = match &*mode {
            "ECB" => classic(Mode::Ecb(padding()?))?,
            "CBC" => classic(Mode::Cbc(block()?, padding()?))?,
            "CFB" => classic(Mode::Cfb(block()?))?,
            "OFB" => classic(Mode::Ofb(block()?))?,
            "CTR" => classic(Mode::Ctr(block()?))?,
            "GCM" => {
                let key = Box::new(Gcm::new(single_key()?));
                State::Associating { key, nonce: iv.to_vec(), aad: Vec::new() }
            }
            "XTS" => {
                let standard = choose("standard", option, &XTS_STANDARDS)?;
                let key = Box::new(Xts::new(key.exactly("an XTS key")?, standard));
                State::Xts { key, tweak: block()? }
            }
            _ => return Err(invalid(format_args!("SM4 has no mode {mode:?}")).into()),
        };
        if tag.is_some() && !decrypting {
            return Err(invalid("encryption makes the tag, so give none").into());
        }
        let tag = tag.map(|tag| tag.exactly("the tag").copied()).transpose()?;
        Ok(Self { state: Some(state), decrypting, tag })
    }

    /// Takes the next piece, and returns all of the result that is ready.
    fn update<'py>(&mut self, py: Python<'py>, data: Input) -> Result<Bound<'py, PyAny>> {
        self.advance(py, &data, None)
    }

    /// As `update`, into `buf`. It returns the number of bytes written.
    fn update_into<'py>(
        &mut self,
        data: Input,
        buf: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        self.advance(buf.py(), &data, Some(buf))
    }

    /// Ends the message, and returns the rest. Until then, trust nothing that GCM has decrypted.
    fn finalize<'py>(&mut self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        let mut rest = Bytes::default();
        match self.take_state()? {
            State::Classic(classic) => classic.finish(&mut rest)?,
            State::Gcm(stream) if self.decrypting => {
                let missing = || invalid("give the tag to GCM(), or call finalize_with_tag");
                stream.verify(&self.tag.ok_or_else(missing)?)?;
            }
            State::Gcm(stream) => self.tag = Some(stream.tag()),
            _ => {}
        }
        Ok(PyBytes::new(py, &rest))
    }

    /// In GCM, adds to the associated data. It must come before the first `update`.
    fn authenticate_additional_data(&mut self, data: Input) -> Result<()> {
        let Some(State::Associating { aad, .. }) = &mut self.state else {
            return Err(invalid("only GCM takes associated data, and only before update").into());
        };
        aad.extend_from_slice(&data);
        Ok(())
    }

    /// Ends a decryption in GCM whose tag was not known at its start.
    fn finalize_with_tag<'py>(
        &mut self,
        py: Python<'py>,
        tag: Input,
    ) -> Result<Bound<'py, PyBytes>> {
        let is_gcm = matches!(self.state, None | Some(State::Associating { .. } | State::Gcm(_)));
        if !(is_gcm && self.decrypting) {
            return Err(invalid("only decryption in GCM takes a tag").into());
        }
        self.tag = Some(*tag.exactly("the tag")?);
        self.finalize(py)
    }

    /// In GCM, the tag of the finished encryption.
    #[getter]
    fn tag(&self) -> Result<[u8; TAG_LEN]> {
        self.tag
            .ok_or_else(|| raise::<NotYetFinalized>("only GCM has a tag, and only after finalize"))
    }
}

impl CipherContext {
    fn take_state(&mut self) -> Result<State> {
        match self.state.take() {
            Some(State::Associating { key, nonce, aad }) => {
                Ok(State::Gcm(Box::new(key.stream(&nonce, &aad)?)))
            }
            Some(state) => Ok(state),
            None => Err(raise::<AlreadyFinalized>("this message has ended; start another")),
        }
    }

    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        data: &Input,
        target: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let len = match &self.state {
            Some(State::Classic(classic)) => classic.ready_after(data.len()),
            _ => data.len(),
        };
        deliver(py, target, &[Some(data)], len, |out| {
            let mut state = self.take_state()?;
            state.update(py, data, out, self.decrypting)?;
            self.state = Some(state);
            Ok(())
        })
    }
}

impl State {
    fn update(
        &mut self,
        py: Python<'_>,
        data: &[u8],
        out: &mut Output<'_>,
        decrypting: bool,
    ) -> Result<()> {
        match self {
            Self::Classic(classic) => classic.update(py, data, out),
            Self::Gcm(stream) if decrypting => {
                transform(py, data, out, |piece| stream.decrypt_unverified(piece))
            }
            Self::Gcm(stream) => transform(py, data, out, |piece| stream.encrypt(piece)),
            Self::Xts { key, tweak } => {
                let mut unit =
                    if decrypting { key.decrypting(tweak) } else { key.encrypting(tweak) };
                let (blocks, end) =
                    data.split_at((data.len() / BLOCK_LEN).saturating_sub(1) * BLOCK_LEN);
                transform(py, blocks, out, |piece| {
                    unit.update(piece.as_chunks_mut().0);
                    Ok(())
                })?;
                unit.finish(out.append(end))?;
                *self = Self::Spent;
                Ok(())
            }
            Self::Associating { .. } | Self::Spent => {
                Err(raise::<AlreadyFinalized>("XTS takes a whole data unit in one update"))
            }
        }
    }
}

const PADDINGS: [(&str, Padding); 3] =
    [("pkcs7", Padding::Pkcs7), ("zero", Padding::Zero), ("none", Padding::None)];

const XTS_STANDARDS: [(&str, XtsStandard); 2] =
    [("gb", XtsStandard::Gb), ("ieee", XtsStandard::Ieee)];
