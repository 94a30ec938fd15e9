//! Async work on the thread of a caller who blocks.

use std::io;

use tokio::runtime::{Handle, Runtime};

/// Runs a connection only while somebody waits for it, which saves two wake-ups in each call.
pub struct Driver(Option<Runtime>);

impl Driver {
    /// A driver with nothing to run yet.
    pub fn new() -> io::Result<Self> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    /// Runs `work` to its end, and whatever it or earlier work has spawned meanwhile.
    pub fn run<T: Send>(&self, work: impl Future<Output = T> + Send) -> io::Result<T> {
        let stopped = || io::Error::other("its thread stopped");
        let runtime = self.0.as_ref().ok_or_else(stopped)?;
        if Handle::try_current().is_err() {
            return Ok(runtime.block_on(work));
        }
        // A thread that is inside a runtime of the caller's may not block on another.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || runtime.block_on(work));
            thread?.join().map_err(|_| stopped())
        })
    }
}

impl Drop for Driver {
    /// A plain drop would wait for a name that is still being resolved, and panic inside a runtime.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
