//! A proxy in front of the relay, which records what passes and can change it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::domain::Domain;

#[derive(Default)]
pub struct Wiretap {
    streams: Mutex<Vec<Vec<u8>>>,
    /// Flips one bit of each stream, past the handshake and inside any long message.
    pub corrupting: AtomicBool,
    /// Once this many bytes have passed in all, every connection is cut.
    limit: Mutex<Option<usize>>,
}

impl Wiretap {
    pub fn before_a_new_relay() -> (Domain, Arc<Self>) {
        let (mut domain, proxy) = (Domain::empty(), TcpListener::bind("127.0.0.1:0").unwrap());
        domain.start(&["--advertise", &proxy.local_addr().unwrap().to_string()]);
        let (tap, relay) = (Arc::new(Self::default()), domain.address.clone());
        let shared = tap.clone();
        std::thread::spawn(move || {
            for near in proxy.incoming().map(Result::unwrap) {
                let Ok(far) = TcpStream::connect(&relay) else { return };
                shared.pump(&near, &far);
                shared.pump(&far, &near);
            }
        });
        (domain, tap)
    }

    /// For each connection in turn, what the device sent and then what the relay did.
    pub fn streams(&self) -> Vec<Vec<u8>> {
        self.streams.lock().unwrap().clone()
    }

    /// The bytes that pass during `work`, with the line going dead after `most` of them.
    pub fn meter(&self, most: Option<usize>, work: impl FnOnce()) -> usize {
        let before = self.passed();
        *self.limit.lock().unwrap() = most.map(|most| before + most);
        work();
        *self.limit.lock().unwrap() = None;
        self.passed() - before
    }

    fn passed(&self) -> usize {
        self.streams.lock().unwrap().iter().map(Vec::len).sum()
    }

    fn pump(self: &Arc<Self>, from: &TcpStream, to: &TcpStream) {
        let (tap, mut from, mut to) =
            (self.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
        let mut streams = self.streams.lock().unwrap();
        let index = streams.len();
        streams.push(Vec::new());
        std::thread::spawn(move || {
            let (mut buffer, mut passed) = ([0; 16384], 0);
            to.set_nodelay(true).unwrap();
            while let Ok(read @ 1..) = from.read(&mut buffer) {
                if tap.limit.lock().unwrap().is_some_and(|limit| tap.passed() >= limit) {
                    from.shutdown(Shutdown::Both).ok();
                    to.shutdown(Shutdown::Both).ok();
                    return;
                }
                tap.streams.lock().unwrap()[index].extend(&buffer[..read]);
                if tap.corrupting.load(Ordering::SeqCst)
                    && (passed..passed + read).contains(&FLIPPED)
                {
                    buffer[FLIPPED - passed] ^= 1;
                }
                passed += read;
                to.write_all(&buffer[..read]).ok();
            }
            to.shutdown(Shutdown::Write).ok();
        });
    }
}

const FLIPPED: usize = 12_000;
