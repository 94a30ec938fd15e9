//! A pipe whose reader is never held for long by a writer that has stalled.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// A read that would wait long fails as [`io::ErrorKind::Interrupted`], and may be tried again.
///
/// A thread does the waiting, as no portable read has a timeout. What passes is not wiped.
pub struct Watched {
    pieces: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Watched {
    pub fn new(mut pipe: File) -> io::Result<Self> {
        let (sender, pieces) = mpsc::sync_channel(PIECES_AHEAD);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; PIECE_LEN];
            loop {
                let piece = pipe.read(&mut buffer).map(|len| buffer[..len].to_vec());
                if piece.as_ref().is_ok_and(Vec::is_empty) || sender.send(piece).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { pieces, current: Cursor::default() })
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            match self.pieces.recv_timeout(PATIENCE) {
                Ok(piece) => self.current = Cursor::new(piece?),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::Interrupted.into()),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        self.current.read(buffer)
    }
}

const PATIENCE: Duration = Duration::from_millis(250);

/// What a pipe holds on Linux.
const PIECE_LEN: usize = 64 << 10;

/// One batch of the pipeline.
const PIECES_AHEAD: usize = 16;
