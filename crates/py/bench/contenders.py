"""Each library's quickest way to do each job. A job starts from the key's bytes, except in SM2."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Callable
from importlib import import_module
from typing import Any

import chisu
from chisu import sm4

Calls = dict[str, Callable[[], Any]]

KEY, IV, NONCE, ID = bytes(range(16)), bytes(range(16, 32)), bytes(12), b"1234567812345678"

fast, pyx = import_module("gmssl_fast"), import_module("gmssl_pyx")
alg2, alg3 = import_module("gmalglib.sm2"), import_module("gmalglib.sm3")
smc2, smc3, smc4 = (import_module(f"smcryptopy.sm{number}") for number in (2, 3, 4))
SHAPED_ALIKE = {
    "chisu's objects": sm4,
    "cryptography": import_module("cryptography.hazmat.primitives.ciphers"),
    "tongsuopy": import_module("tongsuopy.crypto.ciphers"),
}


def sm3(data: bytes) -> Calls:
    def context(hashes: Any) -> Any:
        state = hashes.Hash(hashes.SM3())
        state.update(data)
        return state.finalize()

    theirs, tongsuo = import_module("cryptography.hazmat.primitives.hashes"), import_module("tongsuopy.crypto.hashes")
    return {
        "chisu": lambda: chisu.sm3_digest(data),
        "chisu's objects": lambda: chisu.sm3(data).digest(),
        "hashlib": lambda: hashlib.new("sm3", data).digest(),
        "cryptography": lambda: context(theirs),
        "tongsuopy": lambda: context(tongsuo),
        "gmalglib": lambda: alg3.SM3(data).digest(),
        "gmssl-fast": lambda: fast.sm3(data),
        "gmssl-pyx": lambda: pyx.sm3_hash(data),
        "smcryptopy": lambda: smc3.sm3_hash(data),
    }


def hmac_sm3(data: bytes) -> Calls:
    return {
        "chisu": lambda: chisu.hmac_sm3(KEY, data),
        "chisu's objects": lambda: hmac.new(KEY, data, chisu.sm3).digest(),
        "hashlib": lambda: hmac.digest(KEY, data, "sm3"),
        "gmssl-fast": lambda: fast.sm3_hmac(KEY, data),
        "gmssl-pyx": lambda: pyx.sm3_hmac(KEY, data),
    }


def through_cipher(mode: str, iv: bytes, data: bytes, decrypting: bool = False) -> Calls:
    def call(library: Any) -> Callable[[], Any]:
        cipher, algorithm, make_mode = library.Cipher, library.algorithms.SM4, getattr(library.modes, mode)

        def run() -> Any:
            keyed = cipher(algorithm(KEY), make_mode(iv))
            context = keyed.decryptor() if decrypting else keyed.encryptor()
            return context.update(data), context.finalize()

        return run

    return {name: call(library) for name, library in SHAPED_ALIKE.items()}


def gcm(data: bytes) -> Calls:
    return {
        **through_cipher("GCM", NONCE, data),
        "chisu": lambda: sm4.SM4GCM(KEY).encrypt(NONCE, data, None),
        "gmssl-fast": lambda: fast.SM4GCM(KEY, NONCE).encrypt(data),
        "gmssl-pyx": lambda: pyx.sm4_gcm_encrypt(KEY, NONCE, b"", data),
    }


def ctr(data: bytes) -> Calls:
    return {
        **through_cipher("CTR", IV, data),
        "chisu": lambda: sm4.ctr(KEY, IV, data),
        "gmssl-fast": lambda: fast.SM4(KEY, "ctr").encrypt(data, IV),
        "gmssl-pyx": lambda: pyx.sm4_ctr_encrypt(KEY, IV, data),
    }


def cbc_encrypt(data: bytes) -> Calls:
    return {
        **through_cipher("CBC", IV, data),
        "chisu": lambda: sm4.cbc_encrypt(KEY, IV, data),
        "gmssl-fast": lambda: fast.SM4(KEY, "cbc").encrypt(data, IV),
        "gmssl-pyx": lambda: pyx.sm4_cbc_padding_encrypt(KEY, IV, data),
        "smcryptopy": lambda: smc4.encrypt_cbc(data, KEY, IV),
    }


def cbc_decrypt(data: bytes) -> Calls:
    padded = pyx.sm4_cbc_padding_encrypt(KEY, IV, data)
    prefixed = IV + padded
    return {
        **through_cipher("CBC", IV, padded[:-16], decrypting=True),
        "chisu": lambda: sm4.cbc_decrypt(KEY, IV, padded),
        "gmssl-fast": lambda: fast.SM4(KEY, "cbc").decrypt(prefixed),
        "gmssl-pyx": lambda: pyx.sm4_cbc_padding_decrypt(KEY, IV, padded),
        "smcryptopy": lambda: smc4.decrypt_cbc(padded, KEY, IV),
    }


def sm2(data: bytes) -> dict[str, Calls]:
    """Each library has a key of its own, made beforehand, and reads its own output."""
    ours, quick, plain = chisu.sm2.generate_private_key(), fast.SM2.generate(), alg2.SM2(*alg2.SM2().generate_keypair())
    (pyx_public, pyx_secret), (smc_secret, smc_public) = pyx.sm2_key_generate(), smc2.gen_keypair()
    ec, hashes = import_module("tongsuopy.crypto.asymciphers.ec"), import_module("tongsuopy.crypto.hashes")
    tongsuo, scheme = ec.generate_private_key(ec.SM2()), ec.ECDSA(hashes.SM3())
    public, tongsuo_public = ours.public_key(), tongsuo.public_key()
    sign: Calls = {
        "chisu": lambda: ours.sign(data),
        "tongsuopy": lambda: tongsuo.sign(data, scheme),
        "gmalglib": lambda: plain.sign(data),
        "gmssl-fast": lambda: quick.sign(data),
        "gmssl-pyx": lambda: pyx.sm2_sign(pyx_secret, pyx_public, data),
        "smcryptopy": lambda: smc2.sign(ID, data, smc_secret),
    }
    encrypt: Calls = {
        "chisu": lambda: public.encrypt(data),
        "gmalglib": lambda: plain.encrypt(data),
        "gmssl-fast": lambda: quick.encrypt(data),
        "gmssl-pyx": lambda: pyx.sm2_encrypt(pyx_public, data),
        "smcryptopy": lambda: smc2.encrypt(data, smc_public),
    }
    signed, sealed = ({name: call() for name, call in calls.items()} for calls in (sign, encrypt))
    verify: Calls = {
        "chisu": lambda: public.verify(signed["chisu"], data),
        "tongsuopy": lambda: tongsuo_public.verify(signed["tongsuopy"], data, scheme),
        "gmalglib": lambda: plain.verify(data, signed["gmalglib"]),
        "gmssl-fast": lambda: quick.verify(data, signed["gmssl-fast"]),
        "gmssl-pyx": lambda: pyx.sm2_verify(pyx_public, data, signed["gmssl-pyx"]),
        "smcryptopy": lambda: smc2.verify(ID, data, signed["smcryptopy"], smc_public),
    }
    decrypt: Calls = {
        "chisu": lambda: ours.decrypt(sealed["chisu"]),
        "gmalglib": lambda: plain.decrypt(sealed["gmalglib"]),
        "gmssl-fast": lambda: quick.decrypt(sealed["gmssl-fast"]),
        "gmssl-pyx": lambda: pyx.sm2_decrypt(pyx_secret, sealed["gmssl-pyx"]),
        "smcryptopy": lambda: smc2.decrypt(sealed["smcryptopy"], smc_secret),
    }
    # A library that does not raise an exception for a bad signature returns False or 0.
    if any(call() in (False, 0) for call in verify.values()) or any(call() != data for call in decrypt.values()):
        raise SystemExit("a library cannot read its own SM2 output")
    return {"sign": sign, "verify": verify, "encrypt": encrypt, "decrypt": decrypt}
