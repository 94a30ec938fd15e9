//! Marks secrets for the constant-time check, and the few places where one becomes public.
//!
//! Under Valgrind a secret is undefined memory, so a branch or an address that depends on it is
//! reported. The marks cost a few instructions and are always built: the code checked is the code shipped.

use crate::backend::curve::valgrind::{Mark, mark};

/// Makes a value secret, and with it all that is computed from it.
pub fn conceal<T: ?Sized>(value: &mut T) {
    mark(value, Mark::Undefined);
}

/// Declares that a value computed from secrets is public: a verdict, a public key, a signature.
#[inline(always)]
pub fn reveal<T>(mut value: T) -> T {
    mark(&mut value, Mark::Defined);
    value
}

/// As [`reveal`], in place.
pub fn reveal_bytes(bytes: &mut [u8]) {
    mark(bytes, Mark::Defined);
}
