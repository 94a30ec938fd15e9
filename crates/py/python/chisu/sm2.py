"""SM2: keys in any form, signatures, encryption, and batches of each."""

from ._native import (
    PrivateKey,
    PublicKey,
    decrypt_many,
    encrypt_many,
    generate_many,
    generate_private_key,
    load_private_key,
    load_public_key,
    sign_many,
    verify_many,
)

__all__ = [
    "PrivateKey",
    "PublicKey",
    "decrypt_many",
    "encrypt_many",
    "generate_many",
    "generate_private_key",
    "load_private_key",
    "load_public_key",
    "sign_many",
    "verify_many",
]
