//! One TLS record and one system call for a small call, where HTTP/2 would flush up to three times.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Puts off a flush that follows new bytes, and has its task polled again. It suits a writer that
/// flushes in every poll, as an HTTP/2 connection does.
pub(crate) struct Gathered<S> {
    stream: S,
    held: Vec<u8>,
    is_growing: bool,
}

impl<S: AsyncWrite + Unpin> Gathered<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, held: Vec::new(), is_growing: false }
    }

    fn release(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_growing = false;
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.held = self.held.split_off(written),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Gathered<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length: usize = pieces.iter().map(|piece| piece.len()).sum();
        if self.held.len() + length > MOST_HELD {
            ready!(self.release(context))?;
            return Pin::new(&mut self.stream).poll_write_vectored(context, pieces);
        }
        self.held.reserve(length.max(USUAL_CALL));
        pieces.iter().for_each(|piece| self.held.extend_from_slice(piece));
        self.is_growing = true;
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.is_growing) {
            context.waker().wake_by_ref();
            return Poll::Ready(Ok(()));
        }
        ready!(self.release(context))?;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.release(context))?;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Gathered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

/// One TLS record.
const MOST_HELD: usize = 16 << 10;
const USUAL_CALL: usize = 768;

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use super::*;

    #[test]
    fn bytes_leave_in_order_at_a_quiet_flush_a_large_write_or_the_end() {
        let (mut stream, context) =
            (Gathered::new(Vec::new()), &mut Context::from_waker(Waker::noop()));
        let mut step = |bytes: &[u8]| {
            if !bytes.is_empty() {
                assert!(Pin::new(&mut stream).poll_write(context, bytes).is_ready());
            }
            assert!(Pin::new(&mut stream).poll_flush(context).is_ready());
            stream.stream.len()
        };
        let large = [b'e'; MOST_HELD];
        let writes: [&[u8]; 6] = [b"a", b"bc", b"", b"d", &large, b"f"];
        assert_eq!(writes.map(&mut step), [0, 0, 3, 3, 4 + MOST_HELD, 4 + MOST_HELD]);
        assert!(Pin::new(&mut stream).poll_shutdown(context).is_ready());
        assert_eq!(stream.stream, writes.concat());
    }
}
