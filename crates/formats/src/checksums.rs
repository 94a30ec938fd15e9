//! Lists of digests, as `sha256sum`, `cksum` and `openssl dgst` print them.

use bstr::ByteSlice;
use chisu_crypto::sm3::DIGEST_LEN;

/// One line: a file's name and its digest.
#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// The digest.
    pub digest: [u8; DIGEST_LEN],
    /// The name, with escapes undone. It need not be UTF-8.
    pub name: Vec<u8>,
}

impl Line {
    /// Reads `DIGEST  NAME`, `DIGEST *NAME`, `SM3 (NAME) = DIGEST` or `SM3(NAME)= DIGEST`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = line.trim_ascii_start();
        let escaped = line.strip_prefix(b"\\");
        let line = escaped.unwrap_or(line);
        let (digits, name) = match line.strip_prefix(b"SM3").or(line.strip_prefix(b"HMAC-SM3")) {
            Some(tagged) => {
                let (name, digits) = tagged.rsplit_once_str("=")?;
                (digits.trim_ascii(), name.trim_ascii().strip_prefix(b"(")?.strip_suffix(b")")?)
            }
            None => {
                let (digits, rest) = line.split_at(line.find_byteset(" \t")?);
                (digits, &rest[1 + usize::from(matches!(rest, [_, b' ' | b'*', ..]))..])
            }
        };
        let digest = base16ct::mixed::decode_vec(digits).ok()?.try_into().ok()?;
        let name = if escaped.is_some() { unescape(name)? } else { name.to_owned() };
        (!name.is_empty()).then_some(Self { digest, name })
    }
}

/// A list's lines. Without a byte-order mark they are left as bytes, as names are on Unix.
pub fn lines(list: &[u8]) -> Vec<Vec<u8>> {
    let decoded = encoding_rs::Encoding::for_bom(list).map(|_| crate::text::decode(list));
    let list = decoded.as_ref().map_or(list, |text| text.as_bytes());
    list.lines().flat_map(|line| line.split_str("\r")).map(Vec::from).collect()
}

/// A line about a file, with its name escaped as `sha256sum` does. The name need not be UTF-8.
pub fn format(before: &str, name: &[u8], after: &str) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in name {
        match ESCAPES.iter().find(|(plain, _)| *plain == byte) {
            Some(&(_, letter)) => escaped.extend([b'\\', letter]),
            None => escaped.push(byte),
        }
    }
    let mark = if escaped.len() == name.len() { "" } else { "\\" };
    [mark.as_bytes(), before.as_bytes(), &escaped, after.as_bytes(), b"\n"].concat()
}

fn unescape(name: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut plain) = (name.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => {
                bytes.next().and_then(|next| ESCAPES.iter().find(|(_, letter)| *letter == next))?.0
            }
            _ => byte,
        });
    }
    Some(plain)
}

/// A byte, and the letter that stands for it after a backslash.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];
