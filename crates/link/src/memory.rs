//! Bounds the memory that calls hold, from a request's first byte until its reply has left.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::BoxError;

use crate::Refusal;

/// The bytes that some calls may hold between them. Clones share them.
#[derive(Clone)]
pub struct Room(Arc<Semaphore>);

impl Room {
    /// Room for `bytes`.
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Semaphore::new(bytes)))
    }
}

/// What one call has taken of its caller's room and of everybody's.
pub(crate) struct Tab {
    rooms: [Room; 2],
    bytes: usize,
    taken: Vec<OwnedSemaphorePermit>,
}

impl Tab {
    pub fn open(rooms: [Room; 2]) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { rooms, bytes: 0, taken: Vec::new() }))
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.bytes += bytes;
        if self.bytes <= FREE_BYTES {
            return Ok(());
        }
        let bytes = u32::try_from(bytes).map_err(|_| Refusal::TooLarge)?;
        for (index, Room(room)) in self.rooms.iter().enumerate() {
            let more = room.clone().try_acquire_many_owned(bytes).map_err(|_| Refusal::Busy)?;
            match self.taken.get_mut(index) {
                Some(taken) => taken.merge(more),
                None => self.taken.push(more),
            }
        }
        Ok(())
    }
}

/// A request or a reply that fails if there is no room for it.
pub(crate) struct Charged<B>(pub B, pub Arc<Mutex<Tab>>);

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Unpin> Body for Charged<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Poll::Ready(ready!(Pin::new(&mut self.0).poll_frame(context)).map(|frame| {
            let frame = frame.map_err(Into::into)?;
            let mut tab = self.1.lock().unwrap_or_else(PoisonError::into_inner);
            tab.charge(frame.data_ref().map_or(0, Bytes::len)).map_err(tonic::Status::from)?;
            Ok(frame)
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }
}

/// A call this small is never refused for want of room, so large ones cannot crowd out chat.
const FREE_BYTES: usize = 16 << 10;
