//! XTS with ciphertext stealing (GB/T 17964-2021, IEEE 1619).

use super::kernel::{self, RoundKeys, xor};
use super::{BLOCK_LEN, Block, Error, KEY_LEN, RUN, Sm4};
use crate::wipe::{Wiped, wipe};

/// The two standards differ in how the tweak is doubled, so they agree only on the first block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum XtsStandard {
    /// GB/T 17964-2021, in GCM's order of bits.
    Gb,
    /// IEEE 1619.
    Ieee,
}

/// An SM4-XTS key, for data units (such as disk sectors) of 16 bytes or more. Wiped on drop.
#[derive(Clone)]
pub struct Xts {
    data: Sm4,
    tweak: Sm4,
    standard: XtsStandard,
}

impl Xts {
    /// Prepares a key: the data key, then an independent tweak key.
    pub fn new(key: &[u8; 2 * KEY_LEN], standard: XtsStandard) -> Self {
        let keys = key.as_chunks().0;
        Self { data: Sm4::new(&keys[0]), tweak: Sm4::new(&keys[1]), standard }
    }

    /// Encrypts one data unit.
    pub fn encrypt(&self, tweak: &Block, unit: &mut [u8]) -> Result<(), Error> {
        self.encrypting(tweak).finish(unit)
    }

    /// Decrypts one data unit.
    pub fn decrypt(&self, tweak: &Block, unit: &mut [u8]) -> Result<(), Error> {
        self.decrypting(tweak).finish(unit)
    }

    /// Starts to encrypt a data unit that is too large to hold at once.
    pub fn encrypting(&self, tweak: &Block) -> XtsStream<'_> {
        self.stream(tweak, false)
    }

    /// Starts to decrypt a data unit that is too large to hold at once.
    pub fn decrypting(&self, tweak: &Block) -> XtsStream<'_> {
        self.stream(tweak, true)
    }

    fn stream(&self, tweak: &Block, decrypting: bool) -> XtsStream<'_> {
        let keys = if decrypting { self.data.backward() } else { self.data.forward() };
        let mut stream =
            XtsStream { keys, tweak: Wiped(*tweak), standard: self.standard, decrypting };
        self.tweak.encrypt_block(&mut stream.tweak);
        stream
    }
}

/// One data unit, a run of whole blocks at a time.
pub struct XtsStream<'a> {
    keys: &'a RoundKeys,
    tweak: Wiped<u8, BLOCK_LEN>,
    standard: XtsStandard,
    decrypting: bool,
}

impl XtsStream<'_> {
    /// Processes blocks that are not the unit's last.
    pub fn update(&mut self, blocks: &mut [Block]) {
        let tweaks = &mut [[0; BLOCK_LEN]; RUN][..blocks.len().min(RUN)];
        for run in blocks.chunks_mut(RUN) {
            let tweaks = &mut tweaks[..run.len()];
            self.next_tweaks(tweaks);
            self.whiten(run, tweaks);
        }
        wipe(tweaks.as_flattened_mut(), 0);
    }

    /// Processes the rest of the unit, which must be at least a block.
    pub fn finish(mut self, rest: &mut [u8]) -> Result<(), Error> {
        match rest.as_chunks_mut() {
            ([], _) => return Err(Error::TooShort),
            (blocks, []) => self.update(blocks),
            ([blocks @ .., last], tail) => {
                self.update(blocks);
                let mut tweaks = Wiped([[0; BLOCK_LEN]; 2]);
                self.next_tweaks(&mut *tweaks);
                if self.decrypting {
                    tweaks.reverse();
                }
                self.whiten(std::slice::from_mut(last), &tweaks[..1]);
                last[..tail.len()].swap_with_slice(tail);
                self.whiten(std::slice::from_mut(last), &tweaks[1..]);
            }
        }
        Ok(())
    }

    fn whiten(&self, blocks: &mut [Block], tweaks: &[Block]) {
        xor(blocks.as_flattened_mut(), tweaks.as_flattened());
        kernel::blocks(self.keys, blocks, tweaks);
    }

    fn next_tweaks(&mut self, tweaks: &mut [Block]) {
        // Opaque, or the compiler may turn the mask of a secret bit into a branch.
        let one = std::hint::black_box(1);
        let mut tweak = *self.tweak;
        for slot in tweaks {
            *slot = tweak;
            tweak = match self.standard {
                XtsStandard::Gb => {
                    let x = u128::from_be_bytes(tweak);
                    (x >> 1 ^ u128::from((x as u64 & one).wrapping_neg() & 0xe1 << 56) << 64)
                        .to_be_bytes()
                }
                XtsStandard::Ieee => {
                    let x = u128::from_le_bytes(tweak);
                    (x << 1 ^ u128::from(((x >> 127) as u64 & one).wrapping_neg() & 0x87))
                        .to_le_bytes()
                }
            };
        }
        *self.tweak = tweak;
    }
}
