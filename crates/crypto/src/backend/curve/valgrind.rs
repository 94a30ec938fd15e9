//! Requests to Valgrind's memory checker, on x86-64. Anywhere else they do nothing and return zero.

#[derive(Clone, Copy)]
pub(crate) enum Request {
    #[cfg(target_arch = "x86_64")]
    IsRunning = 0x1001,
    CountErrors = 0x1201,
    MakeUndefined = 0x4d43_0001,
    MakeDefined = 0x4d43_0002,
}

/// Asks something about a value. Only what Valgrind believes of its bytes can change.
#[inline(always)]
pub(crate) fn request<T: ?Sized>(request: Request, value: &mut T) -> usize {
    let length = size_of_val(value);
    send(&[request as usize, std::ptr::from_mut(value).expose_provenance(), length, 0, 0, 0])
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn send(words: &[usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to 128 bits, so a processor changes only its flags. Valgrind knows
    // the sequence, reads the words and answers in rdx.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words, inout("rdx") answer, options(nostack),
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn send(_: &[usize; 6]) -> usize {
    0
}
