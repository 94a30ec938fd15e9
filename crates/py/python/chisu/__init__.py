"""SM2, SM3, SM4, sealed files, and a client for the Chisu messenger."""

from typing import TYPE_CHECKING

from . import errors, sm2, sm4
from ._native import (
    Contact,
    Found,
    Group,
    Message,
    Person,
    __version__,
    back_ends,
    hmac_sm3,
    seal,
    sm3,
    sm3_digest,
    sm3_many,
    unseal,
)
from .errors import Error

__all__ = [
    "AsyncClient",
    "Client",
    "Contact",
    "Error",
    "Found",
    "Group",
    "Message",
    "Person",
    "__version__",
    "back_ends",
    "errors",
    "hmac_sm3",
    "seal",
    "sm2",
    "sm3",
    "sm3_digest",
    "sm3_many",
    "sm4",
    "unseal",
]

if TYPE_CHECKING:
    from ._async_client import AsyncClient
    from ._client import Client
else:

    def __getattr__(name: str) -> type:
        """Loads a client when it is first named: asyncio takes longer to import than all the rest."""
        if name == "Client":
            from ._client import Client

            return Client
        if name == "AsyncClient":
            from ._async_client import AsyncClient

            return AsyncClient
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
