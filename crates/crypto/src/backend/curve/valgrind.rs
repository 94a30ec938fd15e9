//! Requests to Valgrind's memory checker. Outside Valgrind they do nothing.

/// Memcheck's request codes.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Undefined = 0x4d43_0001,
    Defined = 0x4d43_0002,
}

/// Sets what Memcheck believes about a value's bytes. The bytes stay as they are.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn mark<T: ?Sized>(value: &mut T, mark: Mark) {
    #[cfg(target_arch = "x86_64")]
    {
        let length = size_of_val(value);
        let request =
            [mark as usize, std::ptr::from_mut(value).expose_provenance(), length, 0, 0, 0];
        // SAFETY: the rotations add up to 128 bits, so a processor changes only its flags. Valgrind
        // knows the sequence, reads the request and answers in rdx.
        unsafe {
            std::arch::asm!(
                "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
                in("rax") &request, inout("rdx") 0_usize => _, options(nostack),
            );
        }
    }
}
