//! Hex and base64 of any length, in constant memory.

use std::io::{self, Read, Write};

use base64ct::{Base64, Encoding as _};

use super::Encoding;
use crate::Error;

/// Reads the bytes that a text stands for.
pub struct Decoder<R> {
    input: R,
    encoding: Encoding,
    /// `None` once the input has ended.
    characters: Option<encoding_rs::Decoder>,
    digits: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: Read> Decoder<R> {
    /// Decodes all of `input`.
    pub fn new(input: R, encoding: Encoding) -> Self {
        let characters = Some(encoding_rs::UTF_8.new_decoder());
        Self { input, encoding, characters, digits: Vec::new(), decoded: io::Cursor::default() }
    }

    /// False at the end.
    fn refill(&mut self) -> io::Result<bool> {
        let Some(characters) = &mut self.characters else { return Ok(false) };
        let mut piece = Vec::with_capacity(PIECE_LEN);
        let is_last = (&mut self.input).take(PIECE_LEN as u64).read_to_end(&mut piece)? < PIECE_LEN;
        let room = characters.max_utf8_buffer_length(piece.len());
        let mut text = String::with_capacity(room.ok_or(io::ErrorKind::OutOfMemory)?);
        // With that much room, the call takes the whole piece.
        let _ = characters.decode_to_string(&piece, &mut text, is_last);
        self.digits.extend_from_slice(&self.encoding.digits(&text));
        let mut ready = self.digits.len();
        if is_last {
            self.characters = None;
        } else {
            // The last group waits, because only the text's very last may hold padding.
            ready = ready.saturating_sub(1) / 4 * 4;
        }
        let digits = &self.digits[..ready];
        let decoded = self.encoding.decode_digits(digits);
        let mut decoded = decoded.filter(|_| is_last || !digits.ends_with(b"=")).ok_or(
            Error::Damaged(match self.encoding {
                Encoding::Hex => "hex text",
                Encoding::Base64 => "base64 text",
            }),
        )?;
        self.decoded = io::Cursor::new(std::mem::take(&mut *decoded));
        self.digits.drain(..ready);
        Ok(true)
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.decoded.read(buffer)?;
            if len > 0 || buffer.is_empty() || !self.refill()? {
                return Ok(len);
            }
        }
    }
}

/// Writes bytes as text. [`finish`](Self::finish) writes the end.
pub struct Encoder<W> {
    output: W,
    encoding: Encoding,
    wraps: bool,
    held: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    /// Writes one line, or if it `wraps`, lines of 48 bytes as `openssl enc -a` does.
    pub fn new(output: W, encoding: Encoding, wraps: bool) -> Self {
        Self { output, encoding, wraps, held: Vec::new() }
    }

    /// Writes what is held, and ends the line.
    pub fn finish(mut self) -> io::Result<()> {
        let last = self.encode(&self.held) + "\n";
        self.output.write_all(last.as_bytes())
    }

    fn encode(&self, bytes: &[u8]) -> String {
        match self.encoding {
            Encoding::Hex => base16ct::lower::encode_string(bytes),
            Encoding::Base64 => Base64::encode_string(bytes),
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(PIECE_LEN)];
        self.held.extend_from_slice(bytes);
        let ready = self.held.len().saturating_sub(1) / LINE_LEN * LINE_LEN;
        let text = match self.wraps {
            true => {
                self.held[..ready].chunks(LINE_LEN).map(|line| self.encode(line) + "\n").collect()
            }
            false => self.encode(&self.held[..ready]),
        };
        self.held.drain(..ready);
        self.output.write_all(text.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

const PIECE_LEN: usize = 64 << 10;
const LINE_LEN: usize = 48;
