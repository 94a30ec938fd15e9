//! PEM as it arrives: among other text, with old headers, and with its line breaks changed or lost.
//!
//! `pem-rfc7468` decodes in constant time, but takes only one tidy block. So each is tidied first.

use der::pem::{self, LineEnding};
use zeroize::Zeroizing;

use crate::{Bytes, Error};

/// One block.
pub struct Block {
    /// What follows `BEGIN`.
    pub label: String,
    /// The cipher and the IV of an old encrypted key, from its `DEK-Info` header (RFC 1421).
    pub encryption: Option<(String, String)>,
    /// The decoded body.
    pub content: Bytes,
}

/// Every block in `text`.
pub fn blocks(text: &str) -> Result<Vec<Block>, Error> {
    let blocks = text.split("-----BEGIN").skip(1);
    blocks.map(|block| read(block).ok_or(Error::Damaged("PEM text"))).collect()
}

/// One block, with lines of 64 characters.
pub fn encode(label: &str, content: &[u8]) -> Result<Zeroizing<String>, Error> {
    let text = pem::encode_string(label, LineEnding::LF, content).map_err(der::Error::from)?;
    Ok(Zeroizing::new(text))
}

/// `block` starts after `BEGIN`.
fn read(block: &str) -> Option<Block> {
    let (label, rest) = block.split_once("-----")?;
    let mut body = rest.split_once("-----END")?.0;
    let mut encryption = None;
    if let Some((_, header)) = body.split_once("DEK-Info:") {
        let (cipher, rest) = header.split_once(',')?;
        let iv;
        (iv, body) = rest.trim_start().split_once(char::is_whitespace)?;
        encryption = Some((cipher.trim().to_owned(), iv.to_owned()));
    }
    // A block that was copied out of JSON or source code has its line breaks escaped.
    let runs = body.split("\\n").flat_map(|run| run.split("\\r")).flat_map(str::split_whitespace);
    let mut tidy = Bytes::new(Vec::with_capacity(2 * body.len() + 64));
    tidy.extend_from_slice(b"-----BEGIN X-----");
    for (at, digit) in runs.flat_map(str::bytes).enumerate() {
        if at % pem::BASE64_WRAP_WIDTH == 0 {
            tidy.push(b'\n');
        }
        tidy.push(digit);
    }
    tidy.extend_from_slice(b"\n-----END X-----");
    let mut content = Bytes::new(vec![0; body.len()]);
    let len = pem::decode(&tidy, &mut content).ok()?.1.len();
    content.truncate(len);
    let label = label.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(Block { label, encryption, content })
}
