//! A proxy that records what passes, and can change it, cut it or hold it up.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// It listens from the start, and leads nowhere until it is told where.
pub struct Wiretap {
    address: SocketAddr,
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    target: String,
    streams: Vec<Vec<u8>>,
    passed: usize,
    /// Once this many bytes have passed in all, every connection is cut.
    limit: Option<usize>,
    flipped: Option<usize>,
    is_held: bool,
}

impl Wiretap {
    /// Listens until this process ends.
    pub fn new() -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (address, state) = (listener.local_addr()?, Mutex::default());
        let tap = Arc::new(Self { address, state, resumed: Condvar::new() });
        let shared = tap.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|near| drop(shared.connect(&near)));
        });
        Ok(tap)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Passes later connections on to `target`.
    pub fn lead_to(&self, target: &str) {
        self.state().target = target.into();
    }

    /// For each connection in turn, what the caller sent and then what the other end did.
    pub fn streams(&self) -> Vec<Vec<u8>> {
        self.state().streams.clone()
    }

    /// Flips one bit of each stream's byte at `offset`, or with `None`, stops.
    pub fn corrupt(&self, offset: Option<usize>) {
        self.state().flipped = offset;
    }

    /// Passes nothing on and closes nothing, like a network that has lost its route; or resumes.
    pub fn hold(&self, is_held: bool) {
        self.state().is_held = is_held;
        self.resumed.notify_all();
    }

    /// The bytes that pass during `work`, with the line going dead after `most` of them.
    pub fn meter(&self, most: Option<usize>, work: impl FnOnce()) -> usize {
        let before = self.state().passed;
        self.state().limit = most.map(|most| before + most);
        work();
        let mut state = self.state();
        state.limit = None;
        state.passed - before
    }

    fn connect(self: &Arc<Self>, near: &TcpStream) -> io::Result<()> {
        let target = self.state().target.clone();
        let far = &TcpStream::connect(target)?;
        for (from, to) in [(near, far), (far, near)] {
            let (tap, from, to) = (self.clone(), from.try_clone()?, to.try_clone()?);
            to.set_nodelay(true)?;
            let streams = &mut self.state().streams;
            let index = streams.len();
            streams.push(Vec::new());
            std::thread::spawn(move || tap.pump(index, &from, &to));
        }
        Ok(())
    }

    fn pump(&self, index: usize, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let Ok(read @ 1..) = from.read(&mut buffer) {
            let state = self.resumed.wait_while(self.state(), |state| state.is_held);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            if state.limit.is_some_and(|limit| state.passed >= limit) {
                return from.shutdown(Shutdown::Both).and(to.shutdown(Shutdown::Both));
            }
            let (piece, start) = (&mut buffer[..read], state.streams[index].len());
            state.streams[index].extend(&*piece);
            state.passed += read;
            if let Some(byte) = state.flipped.and_then(|at| piece.get_mut(at.checked_sub(start)?)) {
                *byte ^= 1;
            }
            drop(state);
            to.write_all(piece).ok();
        }
        to.shutdown(Shutdown::Write)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
