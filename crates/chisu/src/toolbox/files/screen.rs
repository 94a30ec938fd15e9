//! Bytes on their way to a terminal, which whoever wrote them must not get to drive.

use crate::terminal::Safe;

#[derive(Default)]
pub struct Screen {
    /// The start of a character or of a CRLF, which the next bytes may finish.
    held: Vec<u8>,
}

impl Screen {
    /// What to print for the next `bytes`.
    pub fn show(&mut self, bytes: &[u8]) -> String {
        let bytes = [&self.held, bytes].concat();
        let unfinished = match bytes.utf8_chunks().last() {
            _ if bytes.ends_with(b"\r") => 1,
            last => last.map_or(0, |last| last.invalid().len()),
        };
        let (ready, held) = bytes.split_at(bytes.len() - unfinished);
        self.held = held.to_vec();
        tame(ready)
    }

    /// What to print at the end.
    pub fn finish(self) -> String {
        tame(&self.held)
    }
}

fn tame(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    text.split('\n').map(|line| Safe(line).to_string()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_the_same_however_the_writes_cut_it() {
        let bytes = ["尺素\r\n😀\u{9b}\r".as_bytes(), b"\xff.\xe5\xb0"].concat();
        for len in 1..=bytes.len() {
            let mut screen = Screen::default();
            let shown: String = bytes.chunks(len).map(|piece| screen.show(piece)).collect();
            assert_eq!(shown + &screen.finish(), "尺素\n😀\\u{9b}\\r\u{fffd}.\u{fffd}");
        }
    }
}
