"""SM4, shaped like the `cryptography` package. Prefer SM4GCM: of the rest, only GCM and CCM show a change."""

from __future__ import annotations

from .._native import AEAD, SM4CCM, SM4GCM, CipherContext, cbc_decrypt, cbc_encrypt, ctr
from . import algorithms, modes

__all__ = [
    "AEAD",
    "SM4CCM",
    "SM4GCM",
    "Cipher",
    "CipherContext",
    "algorithms",
    "cbc_decrypt",
    "cbc_encrypt",
    "ctr",
    "modes",
]


class Cipher:
    """A key with a mode, as in `Cipher(algorithms.SM4(key), modes.CTR(nonce))`. `backend` is ignored."""

    __slots__ = ("algorithm", "mode")

    def __init__(self, algorithm: algorithms.SM4, mode: modes.Mode, backend: object = None) -> None:
        if not (isinstance(algorithm, algorithms.SM4) and isinstance(mode, modes.Mode)):
            raise TypeError("give chisu.sm4.algorithms.SM4(key) and one of chisu.sm4.modes")
        self.algorithm = algorithm
        self.mode = mode

    def encryptor(self) -> CipherContext:
        """Starts to encrypt a message."""
        return CipherContext(self.algorithm.key, self.mode.name, *self.mode._settings, False)

    def decryptor(self) -> CipherContext:
        """Starts to decrypt a message."""
        return CipherContext(self.algorithm.key, self.mode.name, *self.mode._settings, True)
