//! SM2 ciphertexts: where C1, C2 and C3 lie. C2 is never held, so it may have any length.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use chisu_crypto::sm2::{Header, PublicKey, SecretKey};
use chisu_crypto::sm3::DIGEST_LEN;
use der::Encode;
use der::asn1::UintRef;

use crate::{Bytes, Error, envelope, integers, text, tlv};

/// One way to read a ciphertext. It is the true one if C3 matches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// C1 and C3.
    pub header: Header,
    /// Where C2 lies. It is inside the file, and not empty.
    pub c2: Range<u64>,
}

/// A way to write a ciphertext.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `SEQUENCE { x, y, C3, C2 }`, of GB/T 35276.
    Der,
    /// The order of GB/T 32918.4.
    C1C3C2 {
        /// Whether C1 starts with `04`.
        prefix: bool,
    },
    /// The order of the 2010 draft.
    C1C2C3 {
        /// Whether C1 starts with `04`.
        prefix: bool,
    },
}

impl Layout {
    /// What goes before a C2 of `len` bytes, and what goes after it.
    pub fn frame(self, header: &Header, len: u64) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let (point, c3) = (header.c1.to_bytes(), &header.c3[..]);
        let c1 = |prefix: bool| &point[usize::from(!prefix)..];
        Ok(match self {
            Self::C1C3C2 { prefix } => ([c1(prefix), c3].concat(), Vec::new()),
            Self::C1C2C3 { prefix } => (c1(prefix).to_vec(), c3.to_vec()),
            Self::Der => {
                let fields = [
                    UintRef::new(&point[1..33])?.to_der()?,
                    UintRef::new(&point[33..])?.to_der()?,
                    tlv::wrap(tlv::OCTET_STRING, c3, 0),
                    tlv::wrap(tlv::OCTET_STRING, &[], len),
                ];
                (tlv::wrap(tlv::SEQUENCE, &fields.concat(), len), Vec::new())
            }
        })
    }
}

/// Every reading of a binary file in which C1 is on the curve, the likeliest first.
pub fn readings(file: &mut (impl Read + Seek)) -> Result<Vec<Reading>, Error> {
    let len = file.seek(SeekFrom::End(0))?;
    let mut start = Vec::new();
    file.rewind()?;
    file.take(START_LEN).read_to_end(&mut start)?;
    let mut last_two = Vec::new();
    file.seek(SeekFrom::Start(len.saturating_sub(2)))?;
    file.take(2).read_to_end(&mut last_two)?;
    let mut places = der_places(&start, file).unwrap_or_default();
    for (c1, rest) in integers::points(&start) {
        let at = (start.len() - rest.len()) as u64;
        // The structures of GM/T 0016 and 0018 have fields of 64 bytes, and count C2.
        if let (128, Some(&count)) = (at, rest.get(DIGEST_LEN..).and_then(<[u8]>::first_chunk)) {
            for count in [u32::from_le_bytes(count), u32::from_be_bytes(count)] {
                // An `unsigned long` is 8 bytes on some systems.
                places.extend([164, 168].map(|c2| (c1, at, c2..c2 + u64::from(count))));
            }
        }
        for added in text::added_line_ends(&last_two) {
            let end = len.saturating_sub(added as u64);
            let last = end.saturating_sub(C3_LEN);
            places.extend([(c1, at, at + C3_LEN..end), (c1, last, at..last)]);
        }
    }
    let mut readings = Vec::new();
    for (c1, c3_at, c2) in places {
        if !c2.is_empty() && c2.end <= len && c3_at.saturating_add(C3_LEN) <= len {
            let mut reading = Reading { header: Header { c1, c3: [0; DIGEST_LEN] }, c2 };
            file.seek(SeekFrom::Start(c3_at))?;
            file.read_exact(&mut reading.header.c3)?;
            if !readings.contains(&reading) {
                readings.push(reading);
            }
        }
    }
    Ok(readings)
}

/// Decrypts a binary ciphertext in memory, whatever its layout.
pub fn decrypt(key: &SecretKey, ciphertext: &[u8]) -> Result<Bytes, Error> {
    let mut error = Error::NotACiphertext;
    for Reading { header, c2 } in readings(&mut std::io::Cursor::new(ciphertext))? {
        let mut text = Bytes::new(ciphertext[c2.start as usize..c2.end as usize].to_vec());
        if key.decrypt_in_place(&header, &mut text).is_ok() {
            return Ok(text);
        }
        error = Error::WrongKey;
    }
    Err(error)
}

/// Decrypts a file in memory: a ciphertext or an envelope, in any layout, as binary or as text.
///
/// Except in GCM, an envelope's content is not protected from change, and no signature is checked.
pub fn decrypt_any(key: &SecretKey, file: &[u8]) -> Result<Bytes, Error> {
    let from_binary = |bytes: &[u8]| match envelope::open(key, bytes)? {
        Some(opened) => opened.decrypt(),
        None => decrypt(key, bytes),
    };
    // Binary comes first here, since decoding text takes longer than decrypting.
    let mut error = match from_binary(file) {
        Err(error @ (Error::NotACiphertext | Error::WrongKey)) => error,
        settled => return settled,
    };
    for bytes in text::readings(file).iter().filter(|bytes| bytes[..] != *file) {
        match from_binary(bytes) {
            Err(Error::NotACiphertext) => {}
            Err(Error::WrongKey) => error = Error::WrongKey,
            settled => return settled,
        }
    }
    Err(error)
}

/// C1, where C3 starts, and where C2 lies.
type Place = (PublicKey, u64, Range<u64>);

/// Either of the two strings can be C3. Integers may lack their sign byte, or be strings, and
/// hardware leaves bytes after the end.
fn der_places(start: &[u8], file: &mut (impl Read + Seek)) -> Option<Vec<Place>> {
    let rest = &mut &start[..];
    let sequence = tlv::Header::read_tagged(rest, tlv::SEQUENCE).ok()?;
    let fields_at = (start.len() - rest.len()) as u64;
    let mut coordinate = || {
        let header = tlv::Header::read(rest).ok()?;
        header.content(rest).ok().filter(|_| matches!(header.tag, tlv::INTEGER | tlv::OCTET_STRING))
    };
    let c1 = integers::point(&coordinate()?, &coordinate()?)?;
    let mut string_at = |at: u64| {
        file.seek(SeekFrom::Start(at)).ok()?;
        let len = tlv::Header::read_tagged(file, tlv::OCTET_STRING).ok()?.len?;
        let start = file.stream_position().ok()?;
        Some(start..start.checked_add(len)?)
    };
    let first = string_at((start.len() - rest.len()) as u64)?;
    let second = string_at(first.end)?;
    if sequence.len.is_some_and(|len| len != second.end - fields_at) {
        return None;
    }
    let orders = [(first.clone(), second.clone()), (second, first)].into_iter();
    Some(
        orders
            .filter(|(c3, _)| c3.end - c3.start == C3_LEN)
            .map(|(c3, c2)| (c1, c3.start, c2))
            .collect(),
    )
}

const C3_LEN: u64 = DIGEST_LEN as u64;

/// Holds C1 in its longest form, with C3 and a count.
const START_LEN: u64 = 256;
