//! Keeping a large file from piling up in the system's cache.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

/// Starts writing a range of a file to disk, and frees what of it is there already. It is only a
/// hint, and waits for nothing.
pub fn release(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    if let Some(length) = std::num::NonZeroU64::new(range.end.saturating_sub(range.start)) {
        _ = rustix::fs::fadvise(file, range.start, Some(length), rustix::fs::Advice::DontNeed);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, range);
}

/// A file whose large writes set out for the disk at once, so that a sync has little to wait for.
pub struct WriteBehind<'a>(pub &'a File);

impl Write for WriteBehind<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        if written >= LARGE_WRITE {
            let end = self.0.stream_position()?;
            release(self.0, end - written as u64..end);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for WriteBehind<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

const LARGE_WRITE: usize = 256 << 10;
