//! Erases what an operation left on the stack.
//!
//! Wiping on drop misses spilled registers and moved-from values, and field arithmetic is little else.

/// Runs `work` in frames below this one, and then zeroes as much stack as one operation can use.
pub(super) fn scrubbed<T>(work: impl FnOnce() -> T) -> T {
    scrubbed_to::<{ 12 << 10 }, T>(work)
}

/// As [`scrubbed`], for work that may run in eight lanes.
pub(super) fn scrubbed_batch<T>(work: impl FnOnce() -> T) -> T {
    scrubbed_to::<{ 64 << 10 }, T>(work)
}

#[inline(always)]
fn scrubbed_to<const DEPTH: usize, T>(work: impl FnOnce() -> T) -> T {
    let result = call(work);
    zeroize::zeroize_stack::<DEPTH>();
    result
}

#[inline(never)]
fn call<T>(work: impl FnOnce() -> T) -> T {
    work()
}
