//! SM2 signatures: DER, or r and s side by side.

use chisu_crypto::sm2::Signature;

use crate::tlv::{self, Header};
use crate::{Error, integers, text};

/// Every signature that a file could hold. The one that verifies is the true reading.
///
/// Integers may lack their sign byte or have zeros to spare, as some banks write them. So a message
/// has more than one valid file: never use the file as an id.
pub fn readings(file: &[u8]) -> Result<Vec<Signature>, Error> {
    let mut readings = text::readings(file);
    readings.extend(printed_digits(&text::decode(file)).into_iter().flat_map(text::bare_readings));
    let trimmed = text::added_line_ends(file).skip(1).map(|added| &file[..file.len() - added]);
    let mut signatures = Vec::new();
    for bytes in readings.iter().map(|bytes| &bytes[..]).chain(trimmed) {
        let raw = integers::pairs(bytes).filter(|(.., rest)| rest.is_empty());
        signatures
            .extend(from_der(bytes).into_iter().chain(raw.filter_map(|(r, s, _)| join(r, s))));
    }
    if signatures.is_empty() { Err(Error::NotASignature) } else { Ok(signatures) }
}

/// The longest signature file that is worth reading.
pub const MAX_FILE_LEN: usize = 64 << 10;

/// `openssl dgst -hex` prints `SM2-SM3(NAME)= DIGITS`, or with `-r`, `DIGITS *NAME`.
fn printed_digits(line: &str) -> Option<&str> {
    let labelled = line.rsplit_once(")= ").map(|(_, digits)| digits);
    labelled.or_else(|| Some(line.split_once(" *")?.0))
}

fn from_der(mut bytes: &[u8]) -> Option<Signature> {
    // Hardware fills a buffer of 72 bytes with zeros.
    let may_be_padded = bytes.len() == 72;
    let sequence = Header::read_tagged(&mut bytes, tlv::SEQUENCE).ok()?.content(&mut bytes).ok()?;
    let fields = &mut &sequence[..];
    let mut integer = || Header::read_tagged(fields, tlv::INTEGER).ok()?.content(fields).ok();
    let signature = join(&integer()?, &integer()?);
    signature.filter(|_| fields.is_empty() && bytes.iter().all(|&byte| may_be_padded && byte == 0))
}

fn join(r: &[u8], s: &[u8]) -> Option<Signature> {
    Signature::from_bytes([*integers::fit(r)?, *integers::fit(s)?].as_flattened()).ok()
}
