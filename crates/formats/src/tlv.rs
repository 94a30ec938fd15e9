//! The tags and lengths around a stream.
//!
//! `der` needs a whole value in memory, and stops at 4 GiB; a ciphertext may exceed both. Reading
//! also allows BER's indefinite and padded lengths, which Bouncy Castle and hardware write.

use std::io::{self, Read};

use crate::Error;

pub const END: u8 = 0x00;
pub const INTEGER: u8 = 0x02;
pub const OCTET_STRING: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
pub const CONTEXT_0: u8 = 0x80;
pub const CONSTRUCTED: u8 = 0x20;

/// What stands before a value.
#[derive(Clone, Copy)]
pub struct Header {
    pub tag: u8,
    /// `None` for a value that runs to an end marker.
    pub len: Option<u64>,
}

impl Header {
    pub fn read(input: &mut impl Read) -> Result<Self, Error> {
        let mut start = [0; 2];
        fill(input, &mut start)?;
        let len = match start[1] {
            short @ ..0x80 => Some(short.into()),
            0x80 => None,
            long @ 0x81..=0x88 => {
                let mut len = [0; 8];
                fill(input, &mut len[usize::from(0x88 - long)..])?;
                Some(u64::from_be_bytes(len))
            }
            _ => return Err(DAMAGED),
        };
        Ok(Self { tag: start[0], len })
    }

    pub fn read_tagged(input: &mut impl Read, tag: u8) -> Result<Self, Error> {
        Some(Self::read(input)?).filter(|header| header.tag == tag).ok_or(DAMAGED)
    }

    /// Reads the content of a small value.
    pub fn content(self, input: &mut impl Read) -> Result<Vec<u8>, Error> {
        let len = self.len.filter(|&len| len <= MAX_SMALL_LEN).ok_or(DAMAGED)?;
        let mut content = vec![0; len as usize];
        fill(input, &mut content).map(|()| content)
    }

    /// Reads a small value, as DER for `der` to decode.
    pub fn value(self, input: &mut impl Read) -> Result<Vec<u8>, Error> {
        Ok(wrap(self.tag, &self.content(input)?, 0))
    }
}

/// The DER of a value that starts with `content`, and goes on for `more` bytes.
pub fn wrap(tag: u8, content: &[u8], more: u64) -> Vec<u8> {
    let len = content.len() as u64 + more;
    let digits = &len.to_be_bytes()[len.leading_zeros() as usize / 8..];
    match len {
        ..0x80 => [&[tag, len as u8], content].concat(),
        _ => [&[tag, 0x80 | digits.len() as u8], digits, content].concat(),
    }
}

fn fill(input: &mut impl Read, bytes: &mut [u8]) -> Result<(), Error> {
    input.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => DAMAGED,
        _ => error.into(),
    })
}

pub const DAMAGED: Error = Error::Damaged("ASN.1 structure");

/// Room for a list of a thousand recipients.
const MAX_SMALL_LEN: u64 = 1 << 20;
