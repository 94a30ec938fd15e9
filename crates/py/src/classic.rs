//! The modes of SM4 that have no tag, as `cryptography` runs them: each block leaves as soon as it can.

use chisu_crypto::sm4::{
    BLOCK_LEN, Cbc, Cfb, Ctr, Decryptor, Encryptor, Error, KEY_LEN, Mode, Ofb, Padding, Sm4,
};
use chisu_formats::Bytes;
use pyo3::prelude::*;

use crate::buffer::Output;
use crate::error::Result;
use crate::long::in_pieces;

pub struct Classic {
    engine: Engine,
    /// A block's length, or 1 in the modes that take any length.
    unit: usize,
    /// How much has gone in and not yet come out.
    held: usize,
    /// In place, what is held. With padding, the last piece's result.
    scratch: Bytes,
}

enum Engine {
    /// With no padding, whole units are changed where the result will stay.
    InPlace(Change),
    Padding(Box<Encryptor>),
    Unpadding(Box<Decryptor>),
}

type Change = Box<dyn FnMut(&mut [u8]) + Send + Sync>;

impl Classic {
    pub fn new(key: &[u8; KEY_LEN], mode: Mode, decrypting: bool) -> Self {
        fn in_place<C: Send + Sync + 'static>(
            mut cipher: C,
            change: fn(&mut C, &mut [u8]),
        ) -> Engine {
            Engine::InPlace(Box::new(move |data| change(&mut cipher, data)))
        }
        let engine = match (mode, decrypting) {
            (Mode::Ctr(iv), _) => in_place(Ctr::new(key, &iv), Ctr::apply),
            (Mode::Ofb(iv), _) => in_place(Ofb::new(key, &iv), Ofb::apply),
            (Mode::Cfb(iv), false) => in_place(Cfb::new(key, &iv), Cfb::encrypt),
            (Mode::Cfb(iv), true) => in_place(Cfb::new(key, &iv), Cfb::decrypt),
            (Mode::Ecb(Padding::None), false) => {
                in_place(Sm4::new(key), |ecb, data| ecb.encrypt_blocks(data.as_chunks_mut().0))
            }
            (Mode::Ecb(Padding::None), true) => {
                in_place(Sm4::new(key), |ecb, data| ecb.decrypt_blocks(data.as_chunks_mut().0))
            }
            (Mode::Cbc(iv, Padding::None), false) => {
                in_place(Cbc::new(key, &iv), |cbc, data| cbc.encrypt_blocks(data.as_chunks_mut().0))
            }
            (Mode::Cbc(iv, Padding::None), true) => {
                in_place(Cbc::new(key, &iv), |cbc, data| cbc.decrypt_blocks(data.as_chunks_mut().0))
            }
            (_, false) => Engine::Padding(Box::new(Encryptor::new(key, mode))),
            (_, true) => Engine::Unpadding(Box::new(Decryptor::new(key, mode))),
        };
        let unit = if matches!(mode, Mode::Ecb(_) | Mode::Cbc(..)) { BLOCK_LEN } else { 1 };
        Self { engine, unit, held: 0, scratch: Bytes::default() }
    }

    /// How much `len` more bytes let out. A block that could hold the padding stays back.
    pub fn ready_after(&self, len: usize) -> usize {
        let keeps_last = matches!(self.engine, Engine::Unpadding(_));
        (self.held + len).saturating_sub(keeps_last.into()) & !(self.unit - 1)
    }

    pub fn update(&mut self, py: Python<'_>, data: &[u8], out: &mut Output<'_>) -> Result<()> {
        in_pieces(py, data, |piece| {
            self.take(piece, out);
            Ok(())
        })
    }

    pub fn finish(self, rest: &mut Bytes) -> std::result::Result<(), Error> {
        match self.engine {
            Engine::InPlace(_) if self.held > 0 => Err(Error::PartialBlock),
            Engine::InPlace(_) => Ok(()),
            Engine::Padding(encryptor) => encryptor.finish(rest),
            Engine::Unpadding(decryptor) => decryptor.finish(rest),
        }
    }

    fn take(&mut self, piece: &[u8], out: &mut Output<'_>) {
        let (ready, start) = (self.ready_after(piece.len()), out.filled().len());
        match &mut self.engine {
            Engine::InPlace(change) => {
                let (now, later) = piece.split_at(ready.saturating_sub(self.held));
                if ready > 0 {
                    out.append(&self.scratch);
                    out.append(now);
                    change(&mut out.filled()[start..]);
                    self.scratch.clear();
                }
                if !later.is_empty() {
                    make_room(&mut self.scratch, BLOCK_LEN).extend_from_slice(later);
                }
            }
            Engine::Padding(encryptor) => {
                encryptor.update(piece, make_room(&mut self.scratch, ready))
            }
            Engine::Unpadding(decryptor) => {
                decryptor.update(piece, make_room(&mut self.scratch, ready))
            }
        }
        if !matches!(self.engine, Engine::InPlace(_)) {
            out.append(&self.scratch);
            self.scratch.clear();
        }
        self.held = self.held + piece.len() - ready;
    }
}

/// A vector that grew by itself would leave plaintext in freed memory. One too small is empty.
fn make_room(scratch: &mut Bytes, len: usize) -> &mut Vec<u8> {
    if scratch.capacity() < len {
        *scratch = Bytes::new(Vec::with_capacity(len));
    }
    scratch
}
