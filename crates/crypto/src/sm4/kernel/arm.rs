//! The cipher on Arm's SM4 instructions, which take one block to a vector.

use super::{Block, CK, Cipher, FK, RoundKeys};
use crate::backend::arm::{Neon, NeonSm, Quad};
use crate::backend::vector::{Clmul, Vector};

impl Cipher for NeonSm {
    type Cpu = Neon;
    const GROUPS: usize = 8;
    const SLICED: bool = false;

    #[inline(always)]
    fn cpu(self) -> Neon {
        self.neon()
    }

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        NeonSm::run(self, kernel)
    }

    /// Eight blocks at a time hide the instruction's latency.
    #[inline(always)]
    fn rounds(self, keys: &RoundKeys, groups: &mut [[Quad; 4]]) {
        let (eights, rest) = groups.as_flattened_mut().as_chunks_mut::<8>();
        for blocks in eights {
            *blocks = encrypt(self, keys, *blocks);
        }
        if let Some(blocks) = rest.first_chunk_mut::<4>() {
            *blocks = encrypt(self, keys, *blocks);
        }
    }

    #[inline(always)]
    fn expand(self, key: &Block, keys: &mut RoundKeys) {
        let mut four =
            Quad::load(self.neon(), &(u128::from_be_bytes(*key) ^ FK).to_be_bytes()).swap_bytes();
        for first in (0..32).step_by(4) {
            four = self.sm4ekey(four, Quad::load_words(self.neon(), &CK[first..]));
            four.store_words(&mut keys[first..]);
        }
    }

    #[inline(always)]
    fn chain(self, keys: &RoundKeys, iv: &Block, blocks: &mut [Block]) {
        let mut previous = Quad::load(self.neon(), iv).swap_bytes();
        for block in blocks {
            [previous] =
                encrypt(self, keys, [previous ^ Quad::load(self.neon(), block).swap_bytes()]);
            previous.swap_bytes().store(block);
        }
    }
}

#[inline(always)]
fn encrypt<const N: usize>(sm: NeonSm, keys: &RoundKeys, mut blocks: [Quad; N]) -> [Quad; N] {
    for first in (0..32).step_by(4) {
        for block in &mut blocks {
            *block = sm.sm4e(*block, Quad::load_words(sm.neon(), &keys[first..]));
        }
    }
    for block in &mut blocks {
        *block = block.reverse().swap_bytes();
    }
    blocks
}
