//! Paths and Python's file objects, as `Read` and `Write`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread::{self, ThreadId};
use std::time::Instant;

use chisu_toolbox::Staged;
use chisu_toolbox::destination::{self, Content};
use pyo3::exceptions::{PyBlockingIOError, PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::buffer::Input;
use crate::error::{Result, invalid};
use crate::long::SIGNAL_INTERVAL;

/// A file that is open for reading or for writing. Using it lets Ctrl-C through.
pub struct Stream {
    kind: Kind,
    /// Python handles signals only on its main thread, which the caller's may be.
    caller: ThreadId,
    looked_at: Instant,
}

enum Kind {
    /// A plain file, which any thread may use and which never stalls.
    Plain(File, Option<Staged>),
    /// A pipe or a device.
    Special(File),
    Object(Py<PyAny>),
}

impl Stream {
    pub fn source(object: &Bound<'_, PyAny>) -> Result<Self> {
        let Some(path) = path_unless(object, "read")? else { return Ok(Self::object(object)) };
        let file = object.py().detach(|| open(&path))?;
        Ok(Self::new(match file.metadata()?.is_file() {
            true => Kind::Plain(file, None),
            false => Kind::Special(file),
        }))
    }

    pub fn target(object: &Bound<'_, PyAny>, content: Content) -> Result<Self> {
        let Some(path) = path_unless(object, "write")? else { return Ok(Self::object(object)) };
        let opened = object.py().detach(|| destination::open(&path, content, &[]));
        Ok(Self::new(match opened.map_err(|error| about(&path, &error))? {
            (file, None) => Kind::Special(file),
            (file, staged) => Kind::Plain(file, staged),
        }))
    }

    /// Whether nobody sees what is written before [`finish`](Self::finish).
    pub fn is_staged(&self) -> bool {
        matches!(self.kind, Kind::Plain(_, Some(_)))
    }

    /// An object may belong to its thread, and only the caller's hears Ctrl-C in a stalled read.
    pub fn threads(&self, other: &Self) -> Result<NonZeroUsize> {
        match (&self.kind, &other.kind) {
            (Kind::Plain(..), Kind::Plain(..)) => Ok(chisu_toolbox::threads().map_err(invalid)?),
            _ => Ok(NonZeroUsize::MIN),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.kind {
            Kind::Plain(file, Some(staged)) => Ok(staged.publish(&file)?),
            _ => Ok(()),
        }
    }

    fn object(object: &Bound<'_, PyAny>) -> Self {
        Self::new(Kind::Object(object.clone().unbind()))
    }

    fn new(kind: Kind) -> Self {
        Self { kind, caller: thread::current().id(), looked_at: Instant::now() }
    }

    fn after_signals(&mut self, outcome: io::Result<usize>) -> io::Result<usize> {
        // A signal may cut a pipe's call short, and the next call may stall.
        let is_due =
            matches!(self.kind, Kind::Special(_)) || self.looked_at.elapsed() > SIGNAL_INTERVAL;
        if is_due && thread::current().id() == self.caller {
            self.looked_at = Instant::now();
            attached(|py| py.check_signals())?;
        }
        outcome
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = match &mut self.kind {
            Kind::Plain(file, _) | Kind::Special(file) => file.read(buffer),
            Kind::Object(object) => attached(|py| {
                let read = object.bind(py).call_method1("read", (buffer.len(),))?;
                if read.is_instance_of::<PyString>() {
                    return Err(PyTypeError::new_err("the file gives text; open it with 'rb'"));
                }
                let bytes = read.extract::<Option<Input>>()?.ok_or_else(would_block)?;
                let too_long = || PyOSError::new_err("read() returned more than was asked for");
                buffer.get_mut(..bytes.len()).ok_or_else(too_long)?.copy_from_slice(&bytes);
                Ok(bytes.len())
            }),
        };
        self.after_signals(outcome)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let outcome = match &mut self.kind {
            Kind::Plain(file, _) | Kind::Special(file) => file.write(bytes),
            Kind::Object(object) => attached(|py| {
                let object = object.bind(py);
                match object
                    .call_method1("write", (PyBytes::new(py, bytes),))?
                    .extract::<Option<usize>>()?
                {
                    Some(count) => Ok(count.min(bytes.len())),
                    // From a raw file, `None` means that nothing was taken. Others just give no count.
                    None if object.is_instance(&py.import("io")?.getattr("RawIOBase")?)? => {
                        Err(would_block())
                    }
                    None => Ok(bytes.len()),
                }
            }),
        };
        self.after_signals(outcome)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    File::open(path).map_err(|error| about(path, &error))
}

/// The path, unless `object` is a file object with this method.
fn path_unless(object: &Bound<'_, PyAny>, method: &str) -> PyResult<Option<PathBuf>> {
    if object.is_instance_of::<PyString>() || object.hasattr("__fspath__")? {
        return object.extract().map(Some);
    }
    object.getattr(method).map(|_| None).map_err(|_| {
        PyTypeError::new_err(format!(
            "expected a path, or a binary file with {method}(); wrap bytes in io.BytesIO"
        ))
    })
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot use {}: {error}", path.display()))
}

fn would_block() -> PyErr {
    PyBlockingIOError::new_err("the file is not ready; give one that blocks")
}

/// `other`, so that no exception is taken for an interrupted call and tried again.
fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    Python::attach(work).map_err(io::Error::other)
}
