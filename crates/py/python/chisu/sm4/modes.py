"""The modes that Cipher takes. Never use an IV or a nonce twice under one key."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal

    from typing_extensions import Buffer

    Padding = Literal["none", "pkcs7", "zero"]


class Mode:
    """The base of the modes. Their arguments are checked when a message starts."""

    name: str
    # The IV, the padding or standard, and the tag.
    _settings: tuple[Buffer, str | None, Buffer | None]


class ECB(Mode):
    """Each block on its own, which shows where the plaintext repeats."""

    name = "ECB"

    def __init__(self, *, padding: Padding = "none") -> None:
        self._settings = (b"", padding, None)


class CBC(Mode):
    """The IV must be unpredictable. Never tell a peer whether their padding was good."""

    name = "CBC"

    def __init__(self, initialization_vector: Buffer, *, padding: Padding = "none") -> None:
        self._settings = (initialization_vector, padding, None)


class CTR(Mode):
    """All 16 bytes of the nonce are the counter."""

    name = "CTR"

    def __init__(self, nonce: Buffer) -> None:
        self._settings = (nonce, None, None)


class CFB(Mode):
    """With 128 bits of feedback."""

    name = "CFB"

    def __init__(self, initialization_vector: Buffer) -> None:
        self._settings = (initialization_vector, None, None)


class OFB(Mode):
    """A keystream that depends only on the key and the IV."""

    name = "OFB"

    def __init__(self, initialization_vector: Buffer) -> None:
        self._settings = (initialization_vector, None, None)


class GCM(Mode):
    """Authenticated, for a message too large for SM4GCM. Decryption needs the whole 16-byte tag."""

    name = "GCM"

    def __init__(self, initialization_vector: Buffer, tag: Buffer | None = None) -> None:
        self._settings = (initialization_vector, None, tag)


class XTS(Mode):
    """One data unit, such as a disk sector, by GB/T 17964 or by IEEE 1619."""

    name = "XTS"

    def __init__(self, tweak: Buffer, *, standard: Literal["gb", "ieee"] = "gb") -> None:
        self._settings = (tweak, standard, None)
