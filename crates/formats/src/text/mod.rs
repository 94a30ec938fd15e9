//! Bytes that people pass around as text: hex, base64 and PEM.

mod stream;

use base64ct::{Base64Unpadded, Base64UrlUnpadded, Encoding as _};
use zeroize::Zeroizing;

pub use stream::{Decoder, Encoder};

use crate::{Bytes, pem};

/// A way to write bytes as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// In either case. Colons may part the bytes.
    Hex,
    /// In either alphabet, with or without padding.
    Base64,
}

/// A file's text: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Zeroizing<String> {
    Zeroizing::new(encoding_rs::UTF_8.decode(bytes).0.into_owned())
}

/// A key as one line of lower-case hex, in constant time.
pub fn hex_line(bytes: &[u8]) -> Bytes {
    [Zeroizing::new(base16ct::lower::encode_string(bytes)).as_bytes(), b"\n"].concat().into()
}

/// Everything that a small file could stand for, the likeliest first and itself last.
pub fn readings(file: &[u8]) -> Vec<Bytes> {
    let text = decode(file);
    let blocks = pem::blocks(&text).into_iter().flatten();
    let mut readings: Vec<_> = blocks.map(|block| block.content).collect();
    readings.extend(bare_readings(&text));
    readings.push(Bytes::new(file.to_vec()));
    readings
}

/// The lengths of line end that an editor or `echo` may have added to binary `bytes`, from zero.
pub(crate) fn added_line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    ["", "\n", "\r\n"].into_iter().filter(|end| bytes.ends_with(end.as_bytes())).map(str::len)
}

/// What `text` stands for as hex, or else as base64.
pub(crate) fn bare_readings(text: &str) -> Vec<Bytes> {
    let hex = Encoding::Hex.digits(text);
    let restored = restore_zeros(&hex).filter_map(|digits| Encoding::Hex.decode_digits(&digits));
    let readings: Vec<_> = restored.collect();
    // No true base64 is all hex digits, but a hex key that was cut short would pass for it.
    if readings.is_empty() { Vec::from_iter(Encoding::Base64.decode(text)) } else { readings }
}

impl Encoding {
    /// The encoding that a file is plainly in, judged by its start.
    pub fn detect(start: &[u8]) -> Option<Self> {
        // An even length, so that no UTF-16 character is cut in half.
        let text = decode(&start[..start.len().min(DETECTION_LEN)]);
        // Random bytes pass these tests less than once in 10,000 times, and far less if longer.
        let fewest = if text.ends_with('\n') { [2, 4] } else { [4, 8] };
        [Self::Hex, Self::Base64].into_iter().zip(fewest).find_map(|(encoding, fewest)| {
            let digits = encoding.digits(&text);
            let group = if encoding == Self::Hex { 2 } else { 4 };
            let whole_groups = &digits[..digits.len() / group * group];
            (digits.len() >= fewest && encoding.decode_digits(whole_groups).is_some())
                .then_some(encoding)
        })
    }

    /// The bytes of a whole text.
    pub fn decode(self, text: &str) -> Option<Bytes> {
        self.decode_digits(&self.digits(text))
    }

    /// `text` without hex's `0x`, and the spaces, line breaks and quotes that it gathers on its way.
    fn digits(self, text: &str) -> Bytes {
        let is_noise = |c: char| {
            c.is_whitespace()
                || matches!(c, '"' | '\'' | '\u{200b}' | '\u{feff}')
                || self == Self::Hex && c == ':'
        };
        let mut digits = Bytes::new(Vec::with_capacity(text.len()));
        text.split(is_noise).for_each(|run| digits.extend_from_slice(run.as_bytes()));
        if self == Self::Hex && matches!(digits[..], [b'0', b'x' | b'X', ..]) {
            digits.drain(..2);
        }
        digits
    }

    /// In constant time, since the digits may be a key.
    fn decode_digits(self, digits: &[u8]) -> Option<Bytes> {
        let mut bytes = Bytes::new(vec![0; digits.len()]);
        let len = match self {
            Self::Hex => base16ct::mixed::decode(digits, &mut bytes).ok()?.len(),
            Self::Base64 => {
                let digits =
                    digits.strip_suffix(b"==").or(digits.strip_suffix(b"=")).unwrap_or(digits);
                let standard = Base64Unpadded::decode(digits, &mut bytes).map(<[u8]>::len);
                standard
                    .or_else(|_| Base64UrlUnpadded::decode(digits, &mut bytes).map(<[u8]>::len))
                    .ok()?
            }
        };
        bytes.truncate(len);
        Some(bytes)
    }
}

/// `digits`, and the same with the zero that a big-number library drops from the front of an
/// integer put back: in a lone integer, or in either of a leading pair, before or after a `04`.
fn restore_zeros(digits: &[u8]) -> impl Iterator<Item = Bytes> {
    let places: &[&[usize]] = match (digits.len(), digits.len() % 2) {
        (..64, 1) => &[&[0]],
        (..120, _) => &[&[]],
        (_, 1) => &[&[0], &[64], &[2], &[66]],
        _ => &[&[], &[0, 64], &[2, 66]],
    };
    places.iter().map(move |places| {
        let mut restored = Bytes::new(Vec::with_capacity(digits.len() + places.len()));
        restored.extend_from_slice(digits);
        places.iter().for_each(|&place| restored.insert(place, b'0'));
        restored
    })
}

/// How much of a file [`Encoding::detect`] looks at.
pub const DETECTION_LEN: usize = 1024;
