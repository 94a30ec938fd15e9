//! RustCrypto's `cipher` traits for [`Sm4`], [`Ctr`] and [`Ofb`], and `aead` for [`Gcm`] and [`Ccm`].

use super::{Cbc, Ccm, Cfb, Ctr, Gcm, Ofb, Sm4, Xts};
use aead::{AeadCore, AeadInOut, Nonce, Tag, TagPosition};
use cipher::array::Array;
use cipher::consts::{U12, U16, U32};
use cipher::inout::{InOut, InOutBuf};
use cipher::{
    Block, BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherDecrypt, BlockCipherEncBackend,
    BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, Iv, IvSizeUser, Key, KeyInit,
    KeyIvInit, KeySizeUser, ParBlocks, ParBlocksSizeUser, StreamCipher, StreamCipherError,
};
use zeroize::ZeroizeOnDrop;

macro_rules! keyed {
    ($($type:ty),+) => {$(
        impl KeySizeUser for $type {
            type KeySize = U16;
        }

        impl KeyInit for $type {
            fn new(key: &Key<Self>) -> Self {
                Self::new(&key.0)
            }
        }
    )+};
}
keyed!(Sm4, Gcm, Ccm);

impl BlockSizeUser for Sm4 {
    type BlockSize = U16;
}

/// Enough to fill the vector unit, and few enough that a mode's one-by-one tail stays short.
impl ParBlocksSizeUser for Sm4 {
    type ParBlocksSize = U32;
}

macro_rules! direction {
    ($cipher:ident::$with:ident($closure:ident), $backend:ident::{$one:ident, $many:ident, $tail:ident}, $blocks:ident) => {
        impl $cipher for Sm4 {
            fn $with(&self, closure: impl $closure<BlockSize = U16>) {
                closure.call(self);
            }
        }

        impl $backend for Sm4 {
            fn $one(&self, block: InOut<'_, '_, Block<Self>>) {
                Sm4::$one(self, &mut block.into_out_with_copied_in().0);
            }

            fn $many(&self, blocks: InOut<'_, '_, ParBlocks<Self>>) {
                Sm4::$blocks(self, Array::cast_slice_to_core_mut(blocks.into_out_with_copied_in()));
            }

            fn $tail(&self, blocks: InOutBuf<'_, '_, Block<Self>>) {
                Sm4::$blocks(self, Array::cast_slice_to_core_mut(blocks.into_out_with_copied_in()));
            }
        }
    };
}
direction!(
    BlockCipherEncrypt::encrypt_with_backend(BlockCipherEncClosure),
    BlockCipherEncBackend::{encrypt_block, encrypt_par_blocks, encrypt_tail_blocks},
    encrypt_blocks
);
direction!(
    BlockCipherDecrypt::decrypt_with_backend(BlockCipherDecClosure),
    BlockCipherDecBackend::{decrypt_block, decrypt_par_blocks, decrypt_tail_blocks},
    decrypt_blocks
);

macro_rules! stream {
    ($($type:ty),+) => {$(
        impl KeySizeUser for $type {
            type KeySize = U16;
        }

        impl IvSizeUser for $type {
            type IvSize = U16;
        }

        impl KeyIvInit for $type {
            fn new(key: &Key<Self>, iv: &Iv<Self>) -> Self {
                Self::new(&key.0, &iv.0)
            }
        }

        impl StreamCipher for $type {
            /// The keystream's period is beyond any message.
            fn check_remaining(&self, _: usize) -> Result<(), StreamCipherError> {
                Ok(())
            }

            fn unchecked_apply_keystream_inout(&mut self, data: InOutBuf<'_, '_, u8>) {
                self.apply(data.into_out_with_copied_in());
            }

            fn unchecked_write_keystream(&mut self, out: &mut [u8]) {
                out.fill(0);
                self.apply(out);
            }
        }
    )+};
}
stream!(Ctr, Ofb);

macro_rules! aead {
    ($($type:ty),+) => {$(
        /// With RFC 8998's sizes.
        impl AeadCore for $type {
            type NonceSize = U12;
            type TagSize = U16;
            const TAG_POSITION: TagPosition = TagPosition::Postfix;
        }

        impl AeadInOut for $type {
            fn encrypt_inout_detached(
                &self,
                nonce: &Nonce<Self>,
                aad: &[u8],
                buffer: InOutBuf<'_, '_, u8>,
            ) -> aead::Result<Tag<Self>> {
                self.seal_in_place(nonce, aad, buffer.into_out_with_copied_in()).map(Array).map_err(|_| aead::Error)
            }

            fn decrypt_inout_detached(
                &self,
                nonce: &Nonce<Self>,
                aad: &[u8],
                buffer: InOutBuf<'_, '_, u8>,
                tag: &Tag<Self>,
            ) -> aead::Result<()> {
                self.open_in_place(nonce, aad, buffer.into_out_with_copied_in(), &tag.0).map_err(|_| aead::Error)
            }
        }
    )+};
}
aead!(Gcm, Ccm);

impl ZeroizeOnDrop for Sm4 {}
impl ZeroizeOnDrop for Cbc {}
impl ZeroizeOnDrop for Ccm {}
impl ZeroizeOnDrop for Cfb {}
impl ZeroizeOnDrop for Ctr {}
impl ZeroizeOnDrop for Gcm {}
impl ZeroizeOnDrop for Ofb {}
impl ZeroizeOnDrop for Xts {}
