//! Python's buffers as Rust's slices, with no copy. This is the crate's only `unsafe`.
//!
//! As with `hashlib`, the caller must not write to a buffer from another thread during a call.
//! It cannot be freed or resized meanwhile, and every length here is read only once.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};

use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};
use zeroize::{Zeroize, Zeroizing};

use crate::error::{Result, invalid};

/// The content of any contiguous bytes-like object.
pub struct Input {
    bytes: NonNull<[u8]>,
    /// The `bytes` object, or a private `memoryview` that pins the other object's memory.
    _owner: Py<PyAny>,
}

// SAFETY: the memory is only read, and the owner keeps it in place for every thread.
unsafe impl Send for Input {}
// SAFETY: as above.
unsafe impl Sync for Input {}

impl FromPyObject<'_, '_> for Input {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.cast::<PyBytes>() {
            Ok(bytes) => {
                Ok(Self { bytes: bytes.as_bytes().into(), _owner: object.to_owned().unbind() })
            }
            Err(_) => Self::pin(&object, PyObject_AsReadBuffer),
        }
    }
}

impl Input {
    fn pin(object: &Bound<'_, PyAny>, locate: Locate) -> PyResult<Self> {
        let (view, mut start, mut len) = (PyMemoryView::from(object)?, ptr::null_mut(), 0);
        // SAFETY: `view` is a live object, and the other two point to locals.
        if unsafe { locate(view.as_ptr(), &raw mut start, &raw mut len) } != 0 {
            return Err(PyErr::fetch(object.py()));
        }
        let start = NonNull::new(start.cast()).unwrap_or(NonNull::dangling());
        let bytes = NonNull::slice_from_raw_parts(start, len.cast_unsigned());
        Ok(Self { bytes, _owner: view.into_any().unbind() })
    }

    fn span(&self) -> Range<usize> {
        self.bytes.addr().get()..self.bytes.addr().get() + self.bytes.len()
    }

    /// The content, if it is `N` bytes long as `what` must be.
    pub fn exactly<const N: usize>(&self, what: &str) -> Result<&[u8; N]> {
        let wrong = |_| invalid(format_args!("{what} must be {N} bytes, not {}", self.len()));
        Ok(self[..].try_into().map_err(wrong)?)
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the owner keeps these bytes alive and in place for as long as `self`.
        unsafe { self.bytes.as_ref() }
    }
}

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Memory for a result, which is filled from its start. It is not cleared first.
pub struct Output<'a> {
    room: &'a mut [MaybeUninit<u8>],
    len: usize,
}

impl Output<'_> {
    /// Adds `bytes`, and lends their copy to be changed in place.
    pub fn append(&mut self, bytes: &[u8]) -> &mut [u8] {
        let place = &mut self.room[self.len..][..bytes.len()];
        self.len += bytes.len();
        place.write_copy_of_slice(bytes)
    }

    pub fn filled(&mut self) -> &mut [u8] {
        // SAFETY: `append` has written the first `len` bytes.
        unsafe { self.room[..self.len].assume_init_mut() }
    }
}

/// A new `bytes` object of at most `len` bytes, written where it will stay.
pub fn new_bytes<'py>(
    py: Python<'py>,
    len: usize,
    fill: impl FnOnce(&mut Output<'_>) -> Result<()>,
) -> Result<Bound<'py, PyAny>> {
    // SAFETY: with no source, Python returns a new object that is ours to fill, or null on an error.
    let bytes = unsafe {
        let made = ffi::PyBytes_FromStringAndSize(ptr::null(), len.cast_signed());
        Bound::from_owned_ptr_or_err(py, made)?
    };
    // SAFETY: the object has `len` bytes, and nobody else has seen it.
    let room = unsafe {
        std::slice::from_raw_parts_mut(ffi::PyBytes_AsString(bytes.as_ptr()).cast(), len)
    };
    let filled = fill_or_wipe(room, fill)?;
    Ok(if filled.len() == len { bytes } else { PyBytes::new(py, filled).into_any() })
}

/// Writes a result of at most `len` bytes into `target` and returns its length, or with no target
/// returns it as `bytes`. `inputs` are all the buffers that `fill` reads.
pub fn deliver<'py>(
    py: Python<'py>,
    target: Option<&Bound<'py, PyAny>>,
    inputs: &[Option<&Input>],
    len: usize,
    fill: impl FnOnce(&mut Output<'_>) -> Result<()>,
) -> Result<Bound<'py, PyAny>> {
    let Some(target) = target else { return new_bytes(py, len, fill) };
    let target = Input::pin(target, PyObject_AsWriteBuffer)?;
    if target.bytes.len() < len {
        return Err(invalid(format_args!("buf must be at least {len} bytes")).into());
    }
    let room = NonNull::slice_from_raw_parts(target.bytes.cast::<MaybeUninit<u8>>(), len);
    let overlaps = |input: &&Input| {
        input.span().start < target.span().end && target.span().start < input.span().end
    };
    let written = if inputs.iter().flatten().any(overlaps) {
        let mut apart = Zeroizing::new(Vec::<u8>::with_capacity(len));
        let result = fill_or_wipe(&mut apart.spare_capacity_mut()[..len], fill)?;
        // SAFETY: the target is pinned and writable, and `fill` has finished with the inputs.
        let room = unsafe { &mut *room.as_ptr() };
        room[..result.len()].write_copy_of_slice(result).len()
    } else {
        // SAFETY: the target is pinned and writable, and no input shares its memory.
        fill_or_wipe(unsafe { &mut *room.as_ptr() }, fill)?.len()
    };
    let Ok(written) = written.into_pyobject(py);
    Ok(written.into_any())
}

/// A failure leaves nothing of an unverified plaintext behind.
fn fill_or_wipe(
    room: &mut [MaybeUninit<u8>],
    fill: impl FnOnce(&mut Output<'_>) -> Result<()>,
) -> Result<&[u8]> {
    let mut output = Output { room, len: 0 };
    fill(&mut output).inspect_err(|_| output.filled().zeroize())?;
    // SAFETY: as in `filled`.
    Ok(unsafe { output.room[..output.len].assume_init_ref() })
}

type Locate = unsafe extern "C" fn(*mut PyObject, *mut *mut c_void, *mut Py_ssize_t) -> c_int;

// `Py_buffer` joined the stable ABI only in 3.11. These two have always been in it, and their one
// flaw, that they pin nothing, is mended by the `memoryview`.
#[cfg_attr(windows, link(name = "python3", kind = "raw-dylib"))]
unsafe extern "C" {
    fn PyObject_AsReadBuffer(
        of: *mut PyObject,
        start: *mut *mut c_void,
        len: *mut Py_ssize_t,
    ) -> c_int;
    fn PyObject_AsWriteBuffer(
        of: *mut PyObject,
        start: *mut *mut c_void,
        len: *mut Py_ssize_t,
    ) -> c_int;
}
