//! Text as people save it: UTF-8, or UTF-16 with its byte-order mark, and any line ending.

use std::io::Read;

use anyhow::{Context, ensure};
use chisu_client::MAX_TEXT_BYTES;
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use zeroize::Zeroizing;

/// A stream's lines, each at most one message long and given as soon as it is whole. It ends at the
/// first error. Its buffers are wiped, as a line may be a passphrase.
pub struct Lines<R> {
    input: R,
    decoder: Decoder,
    /// Decoded, and from `start` on not yet given out.
    text: Zeroizing<String>,
    start: usize,
    /// What follows `text`.
    rest: Rest,
    after_cr: bool,
    number: u64,
}

#[derive(PartialEq)]
enum Rest {
    Unread,
    Nothing,
    NotText,
}

/// Reads `input` a line at a time.
pub fn lines<R: Read>(input: R) -> Lines<R> {
    let (decoder, text) = (UTF_8.new_decoder(), Zeroizing::default());
    Lines { input, decoder, text, start: 0, rest: Rest::Unread, after_cr: false, number: 0 }
}

/// Reads all of `input` as one message, without its last line ending.
pub fn whole(input: impl Read) -> anyhow::Result<String> {
    let mut text = String::new();
    for line in lines(input) {
        text += &line?;
        ensure!(text.len() <= MAX_TEXT_BYTES, chisu_client::Error::TextTooLong);
        text.push('\n');
    }
    text.pop();
    Ok(text)
}

impl<R: Read> Iterator for Lines<R> {
    type Item = anyhow::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        let line = self.read_line();
        if line.is_err() {
            (self.start, self.rest) = (self.text.len(), Rest::Nothing);
        }
        line.transpose()
    }
}

impl<R: Read> Lines<R> {
    fn read_line(&mut self) -> anyhow::Result<Option<String>> {
        let (mut line, number) = (String::new(), self.number);
        loop {
            if self.start < self.text.len() && std::mem::take(&mut self.after_cr) {
                self.start += usize::from(self.text[self.start..].starts_with('\n'));
            }
            let text = &self.text[self.start..];
            let (piece, ending) = text.split_at(text.find(['\n', '\r']).unwrap_or(text.len()));
            line += piece;
            ensure!(
                line.len() <= MAX_TEXT_BYTES,
                "line {number} is longer than {MAX_TEXT_BYTES} bytes; split it"
            );
            ensure!(
                !piece.contains('\0') && (!ending.is_empty() || self.rest != Rest::NotText),
                "line {number} is not UTF-8 text; save it as UTF-8, or convert it with `iconv`"
            );
            self.start += piece.len() + ending.len().min(1);
            if !ending.is_empty() {
                self.after_cr = ending.starts_with('\r');
                return Ok(Some(line));
            }
            if self.rest == Rest::Nothing {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            self.refill().with_context(|| format!("cannot read line {number}"))?;
        }
    }

    fn refill(&mut self) -> std::io::Result<()> {
        let mut bytes = Zeroizing::new([0; CHUNK]);
        let read = self.input.read(&mut *bytes)?;
        // No byte decodes to more than three, and the decoder holds back at most three.
        (self.text, self.start) = (String::with_capacity(3 * (read + 4)).into(), 0);
        let (result, _) = self.decoder.decode_to_string_without_replacement(
            &bytes[..read],
            &mut self.text,
            read == 0,
        );
        self.rest = match result {
            DecoderResult::InputEmpty if read == 0 => Rest::Nothing,
            DecoderResult::InputEmpty => Rest::Unread,
            _ => Rest::NotText,
        };
        Ok(())
    }
}

const CHUNK: usize = 8 << 10;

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
        for saved in
            ["你好\n\n🙂 b".as_bytes(), windows.as_bytes(), &utf16, "你好\r\r🙂 b\r".as_bytes()]
        {
            assert_eq!(read(saved), ["你好", "", "🙂 b"].map(|line| Ok(line.into())));
            for cut in 0..saved.len() {
                let (head, tail) = saved.split_at(cut);
                assert_eq!(whole(head.chain(tail)).unwrap(), "你好\n\n🙂 b");
            }
        }
    }

    #[test]
    fn another_encoding_is_refused_by_its_line() {
        for gbk_or_bad_utf16 in
            [&b"ok\n\xc4\xe3\xba\xc3\nmore"[..], b"ok\nh\0i\0", b"\xff\xfea\0\n\0\0\xd8b\0"]
        {
            let lines = read(gbk_or_bad_utf16);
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
        assert!(whole(std::io::repeat(b'\n')).is_err());
    }
}
