//! Wiping at the width of the processor's stores. `Zeroize` writes arrays an element at a time,
//! which would cost a short message as much as its encryption.

use std::ops::{Deref, DerefMut};

/// Overwrites `secret` with `blank`, even though nothing reads it again.
#[inline(always)]
pub(crate) fn wipe<T: Copy>(secret: &mut [T], blank: T) {
    secret.fill(blank);
    zeroize::optimization_barrier(secret);
}

/// An array that is wiped when dropped.
#[derive(Clone)]
pub(crate) struct Wiped<T: Copy + Default, const N: usize>(pub(crate) [T; N]);

impl<T: Copy + Default, const N: usize> Default for Wiped<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Self([T::default(); N])
    }
}

impl<T: Copy + Default, const N: usize> Deref for Wiped<T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &[T; N] {
        &self.0
    }
}

impl<T: Copy + Default, const N: usize> DerefMut for Wiped<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T; N] {
        &mut self.0
    }
}

impl<T: Copy + Default, const N: usize> Drop for Wiped<T, N> {
    #[inline(always)]
    fn drop(&mut self) {
        wipe(&mut self.0, T::default());
    }
}
