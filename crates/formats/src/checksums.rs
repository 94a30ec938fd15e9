//! Lists of digests, as `sha256sum`, `cksum` and `openssl dgst` print them.

use chisu_crypto::sm3::DIGEST_LEN;

/// One line: a file's name and its digest.
#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// The digest.
    pub digest: [u8; DIGEST_LEN],
    /// The name, with escapes undone.
    pub name: String,
}

impl Line {
    /// Reads `DIGEST  NAME`, `DIGEST *NAME`, `SM3 (NAME) = DIGEST` or `SM3(NAME)= DIGEST`.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start();
        let escaped = line.strip_prefix('\\');
        let line = escaped.unwrap_or(line);
        let (digits, name) = match line.strip_prefix("SM3").or(line.strip_prefix("HMAC-SM3")) {
            Some(tagged) => {
                let (name, digits) = tagged.rsplit_once('=')?;
                (digits.trim(), name.trim().strip_prefix('(')?.strip_suffix(')')?)
            }
            None => {
                let (digits, name) = line.split_once([' ', '\t'])?;
                (digits, name.strip_prefix([' ', '*']).unwrap_or(name))
            }
        };
        let digest = base16ct::mixed::decode_vec(digits).ok()?.try_into().ok()?;
        let name = if escaped.is_some() { unescape(name)? } else { name.to_owned() };
        (!name.is_empty()).then_some(Self { digest, name })
    }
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

fn unescape(name: &str) -> Option<String> {
    let (mut bytes, mut plain) = (name.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => {
                bytes.next().and_then(|next| ESCAPES.iter().find(|(_, letter)| *letter == next))?.0
            }
            _ => byte,
        });
    }
    String::from_utf8(plain).ok()
}

/// A byte, and the letter that stands for it after a backslash.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];
