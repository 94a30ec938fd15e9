//! Marks secrets for the constant-time check, and the few places where one becomes public.
//!
//! Under Valgrind a secret is undefined memory, so a branch or an address that depends on it is
//! reported. The marks cost a few instructions and are always built: the code checked is the code shipped.

use crate::backend::curve::valgrind::{Request, request};

/// Makes a value secret, and with it all that is computed from it.
pub fn conceal<T: ?Sized>(value: &mut T) {
    request(Request::MakeUndefined, value);
}

/// Declares that a value computed from secrets is public: a verdict, a public key, a signature.
#[inline(always)]
pub fn reveal<T>(mut value: T) -> T {
    request(Request::MakeDefined, &mut value);
    value
}

/// As [`reveal`], in place.
pub fn reveal_bytes(bytes: &mut [u8]) {
    request(Request::MakeDefined, bytes);
}

/// How many uses of a secret Valgrind has reported so far.
pub fn reports() -> usize {
    request(Request::CountErrors, &mut ())
}
