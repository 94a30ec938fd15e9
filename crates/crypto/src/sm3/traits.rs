//! RustCrypto's `Digest` for [`Sm3`] and `Mac` for [`Hmac`].

use super::{Hmac, Sm3};
use digest::common::{BlockSizeUser, KeySizeUser};
use digest::consts::{U32, U64};
use digest::{
    FixedOutput, FixedOutputReset, HashMarker, InvalidLength, Key, KeyInit, MacMarker, Output,
    OutputSizeUser, Reset, Update,
};
use zeroize::ZeroizeOnDrop;

macro_rules! absorbs {
    ($type:ty) => {
        impl OutputSizeUser for $type {
            type OutputSize = U32;
        }

        impl BlockSizeUser for $type {
            type BlockSize = U64;
        }

        impl Update for $type {
            fn update(&mut self, data: &[u8]) {
                <$type>::update(self, data);
            }
        }

        impl FixedOutput for $type {
            fn finalize_into(self, out: &mut Output<Self>) {
                *out = self.finalize().into();
            }
        }

        /// So that `std::io::copy` can feed it.
        impl std::io::Write for $type {
            fn write(&mut self, data: &[u8]) -> std::io::Result<usize> {
                <$type>::update(self, data);
                Ok(data.len())
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }

        impl ZeroizeOnDrop for $type {}
    };
}
absorbs!(Sm3);
absorbs!(Hmac);

impl HashMarker for Sm3 {}

impl Reset for Sm3 {
    fn reset(&mut self) {
        *self = Self::new();
    }
}

impl FixedOutputReset for Sm3 {
    fn finalize_into_reset(&mut self, out: &mut Output<Self>) {
        std::mem::take(self).finalize_into(out);
    }
}

impl MacMarker for Hmac {}

impl KeySizeUser for Hmac {
    type KeySize = U64;
}

impl KeyInit for Hmac {
    fn new(key: &Key<Self>) -> Self {
        Self::new(key)
    }

    fn new_from_slice(key: &[u8]) -> Result<Self, InvalidLength> {
        Ok(Self::new(key))
    }
}
