"""The one algorithm that Cipher takes."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing_extensions import Buffer


class SM4:
    """A key of 16 bytes, or for XTS, two of them in a row."""

    __slots__ = ("key",)
    name = "SM4"
    block_size = 128

    def __init__(self, key: Buffer) -> None:
        self.key = key
