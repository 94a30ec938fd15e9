//! Text as people save it: UTF-8, or UTF-16 with its byte-order mark, and either line ending.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, bail, ensure};
use chisu_client::MAX_TEXT_BYTES;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A stream's lines, each at most one message long. It ends at the first error.
pub struct Lines<R> {
    reader: Option<R>,
    number: u64,
}

/// Reads `input` a line at a time.
pub fn lines(input: impl Read) -> Lines<impl BufRead> {
    Lines { reader: Some(BufReader::new(decode(input))), number: 0 }
}

/// Reads all of `input` as one message, without its last line ending.
pub fn whole(input: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    // At worst every character is a line ending of two bytes.
    let most = 2 * (MAX_TEXT_BYTES + 2);
    decode(input).take(most as u64).read_to_end(&mut bytes).context("cannot read the input")?;
    ensure!(bytes.len() < most, chisu_client::Error::TextTooLong);
    Ok(to_text(bytes, "the input")?.replace("\r\n", "\n"))
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = anyhow::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        let line = read_line(self.reader.as_mut()?, &format!("line {}", self.number)).transpose();
        self.reader.take_if(|_| !matches!(line, Some(Ok(_))));
        line
    }
}

fn read_line(reader: &mut impl BufRead, what: &str) -> anyhow::Result<Option<String>> {
    let mut bytes = Vec::new();
    let read = reader.take(MAX_TEXT_BYTES as u64 + 2).read_until(b'\n', &mut bytes);
    if read.with_context(|| format!("cannot read {what}"))? == 0 {
        return Ok(None);
    }
    ensure!(
        without_ending(&bytes).len() <= MAX_TEXT_BYTES,
        "{what} is longer than {MAX_TEXT_BYTES} bytes; split it"
    );
    to_text(bytes, what).map(Some)
}

fn decode(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

fn to_text(mut bytes: Vec<u8>, what: &str) -> anyhow::Result<String> {
    bytes.truncate(without_ending(&bytes).len());
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => bail!("{what} is not UTF-8 text; save it as UTF-8, or convert it with `iconv`"),
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Vec<Result<String, String>> {
        lines(bytes).map(|line| line.map_err(|error| error.to_string())).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_lines() {
        let windows = "\u{feff}你好\r\n\r\n🙂 b\r\n";
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in ["你好\n\n🙂 b".as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(read(saved), ["你好", "", "🙂 b"].map(|line| Ok(line.into())));
            assert_eq!(whole(saved).unwrap(), "你好\n\n🙂 b");
        }
    }

    #[test]
    fn another_encoding_is_refused_by_its_line() {
        for gbk_or_bare_utf16 in [&b"ok\n\xc4\xe3\xba\xc3\nmore"[..], b"ok\nh\0i\0"] {
            let lines = read(gbk_or_bare_utf16);
            assert_eq!(lines.len(), 2);
            assert!(lines[1].as_ref().unwrap_err().starts_with("line 2 is not UTF-8"));
        }
    }

    #[test]
    fn the_limit_is_exact_and_endless_input_is_refused() {
        let longest = "x".repeat(MAX_TEXT_BYTES);
        assert_eq!(read(format!("{longest}\r\n").as_bytes()), [Ok(longest.clone())]);
        assert!(read(format!("{longest}x\n").as_bytes())[0].is_err());
        assert!(lines(std::io::repeat(b'x')).next().unwrap().is_err());
        assert!(whole(std::io::repeat(b'x')).is_err());
    }
}
