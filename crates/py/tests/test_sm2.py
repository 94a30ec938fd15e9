import base64
import json
import random

import pytest
from chisu import errors, sm2
from conftest import CRATES, PASSPHRASE, run

INTEROP = CRATES / "chisu/tests/toolbox/interop"
CASES = json.loads((INTEROP / "cases.json").read_text(encoding="utf-8"))


def cases(operation):
    chosen = [pytest.param(case, id=case["name"]) for case in CASES if case["op"] == operation]
    assert chosen
    return pytest.mark.parametrize("case", chosen)


def read(name):
    return (INTEROP / name).read_bytes()


def public_half(case):
    try:
        return sm2.load_public_key(INTEROP / case["key"], case.get("passphrase"))
    except errors.FormatError:
        return sm2.load_private_key(read(case["key"])).public_key()


@cases("pubkey")
def test_it_loads_the_keys_of_other_libraries(case):
    assert public_half(case).public_bytes("hex").decode() == case["expect"]


@cases("key-unwrap")
def test_it_unwraps_their_keys(case):
    key = sm2.load_private_key(read(case["key"])).unwrap(read(case["input"]))
    assert key.public_key().public_bytes("hex").decode() == case["expect"]


@cases("sm2-decrypt")
def test_it_decrypts_their_ciphertexts(case):
    key, ciphertext = sm2.load_private_key(read(case["key"]), PASSPHRASE), read(case["input"])
    assert [key.decrypt(ciphertext)] == sm2.decrypt_many([(key, ciphertext)]) == [read(case["expect"])]


@cases("sm2-verify")
def test_it_judges_their_signatures(case):
    key, signature, data, id = public_half(case), read(case["signature"]), read(case["input"]), case["id"].encode()
    assert sm2.verify_many([(key, signature, data)], id=id) == [case["expect"]]
    if case["expect"]:
        key.verify(signature, data, id=id)
    else:
        with pytest.raises(errors.InvalidSignature):
            key.verify(signature, data, id=id)


@pytest.mark.parametrize("length", [1, 100, 70_001])
@pytest.mark.parametrize(
    ("layout", "prefix", "first"),
    [("der", True, 0x30), ("envelope", True, 0x30), ("c1c3c2", True, 4), ("c1c2c3", False, None)],
)
def test_the_command_decrypts_each_layout(key, tmp_path, layout, prefix, first, length):
    data = random.Random(length).randbytes(length)
    ciphertext = key.public_key().encrypt(data, layout=layout, prefix=prefix)
    assert ciphertext[0] == first if prefix else len(ciphertext) == 96 + length
    (tmp_path / "key").write_bytes(key.private_bytes())
    assert run("sm2", "decrypt", "-k", tmp_path / "key", input=ciphertext) == data
    for form in (ciphertext, ciphertext.hex(), base64.encodebytes(ciphertext)):
        assert key.decrypt(form) == data


def test_a_long_message_comes_back(key):
    data = random.Random(1).randbytes(17 << 20)
    assert key.decrypt(key.public_key().encrypt(data)) == data


@pytest.mark.parametrize("layout", ["der", "raw"])
def test_the_command_verifies_a_signature(key, tmp_path, layout):
    signature = key.sign(b"data", layout=layout)
    assert (len(signature) == 64) == (layout == "raw")
    (tmp_path / "key").write_bytes(key.public_key().public_bytes("der"))
    (tmp_path / "signature").write_bytes(signature)
    assert b"good" in run("sm2", "verify", "-k", tmp_path / "key", "-s", tmp_path / "signature", input=b"data")


@pytest.mark.parametrize("format", ["pem", "der", "hex"])
def test_keys_come_back_from_each_format(key, format):
    public = key.public_key()
    assert {sm2.load_private_key(key.private_bytes(format)).public_key()} == {public}
    assert sm2.load_public_key(public.public_bytes(format)) == public != sm2.generate_private_key().public_key()


def test_batches_agree_with_single_calls():
    keys = sm2.generate_many(300)
    publics, texts = [key.public_key() for key in keys], [b"text %d" % number for number in range(300)]
    assert len(set(publics)) == 300
    signatures = sm2.sign_many(zip(keys, texts), id=b"us")
    ciphertexts = sm2.encrypt_many(zip(publics, texts), layout="c1c2c3")
    for key, text, signature, ciphertext in zip(keys, texts, signatures, ciphertexts):
        key.public_key().verify(signature, text, id=b"us")
        assert key.decrypt(ciphertext) == text
    signatures[7], signatures[290], ciphertexts[7], ciphertexts[290] = b"junk", signatures[0], b"junk", ciphertexts[0]
    good = [number not in (7, 290) for number in range(300)]
    assert sm2.verify_many(zip(publics, signatures, texts), id=b"us") == good
    assert sm2.decrypt_many(zip(keys, ciphertexts)) == [text if ok else None for text, ok in zip(texts, good)]


def test_both_ends_of_an_exchange_agree(key):
    one = sm2.load_private_key((1).to_bytes(32, "big").hex())
    x = bytes.fromhex(key.public_key().public_bytes("hex").decode())[1:33]
    assert key.exchange(one.public_key()) == one.exchange(key.public_key()) == x


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda key: sm2.load_private_key(key.public_key().public_bytes()), errors.FormatError, "public key"),
        (lambda key: sm2.load_public_key(key.private_bytes("hex")), errors.FormatError, "bare number"),
        (lambda key: sm2.load_public_key(b"junk!"), errors.FormatError, "no SM2 key"),
        (lambda key: sm2.load_public_key(bytes(2 << 20)), errors.FormatError, "1 MiB"),
        (lambda key: sm2.load_public_key(INTEROP / "missing"), FileNotFoundError, "missing"),
        (lambda key: sm2.load_private_key(read("a-encrypted.pem")), errors.PassphraseError, "needs"),
        (lambda key: sm2.load_private_key(read("a-encrypted.pem"), "no"), errors.PassphraseError, "wrong"),
        (lambda key: sm2.generate_private_key(hybrid=True).private_bytes("der"), errors.FormatError, "post-quantum"),
        (lambda key: key.decrypt(read("dec-gmssl-der.der")), errors.DecryptionError, "another key"),
        (lambda key: key.decrypt(b"junk"), errors.FormatError, "not an SM2 ciphertext"),
        (lambda key: key.public_key().encrypt(b""), ValueError, "empty"),
        (lambda key: key.public_key().encrypt(b"x", prefix=False), ValueError, "c1c3c2"),
        (lambda key: key.public_key().verify(b"junk", b"x"), errors.InvalidSignature, "not an SM2 signature"),
        (lambda key: key.sign("text"), TypeError, "bytes-like"),
        (lambda key: key.sign(b"x", id=bytes(9000)), ValueError, "8,191"),
    ],
)
def test_a_mistake_is_named(key, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(key)
