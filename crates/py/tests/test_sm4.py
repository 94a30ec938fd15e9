import random

import pytest
from chisu import errors, sm4
from chisu.sm4 import SM4CCM, SM4GCM, Cipher, algorithms, modes
from conftest import run
from cryptography.hazmat.decrepit.ciphers import modes as old_modes
from cryptography.hazmat.primitives import ciphers as theirs

KEY, IV = bytes(range(16)), bytes(range(16, 32))
NONCE = IV[:12]
DATA = random.Random(1).randbytes(200_000)
LENGTHS = [0, 1, 100, 32767, 32768, 131_073]


def ours(mode, key=KEY):
    return Cipher(algorithms.SM4(key), mode)


def whole(context, data):
    return context.update(data) + context.finalize()


def in_random_pieces(context, data):
    generator, pieces = random.Random(2), []
    while data:
        length = generator.choice([0, 1, 15, 16, 17, 70_000])
        pieces.append(context.update(data[:length]))
        data = data[length:]
    return b"".join(pieces) + context.finalize()


def command(mode, data, *options, key=KEY):
    return run("sm4", "encrypt", "--mode", mode, "--key", key.hex(), *options, input=data)


@pytest.mark.parametrize("name", ["ECB", "CBC", "CTR", "CFB", "OFB"])
def test_a_mode_agrees_with_cryptography(name):
    arguments = [] if name == "ECB" else [IV]
    their_mode = getattr(old_modes if name in ("CFB", "OFB") else theirs.modes, name)(*arguments)
    expected = whole(theirs.Cipher(theirs.algorithms.SM4(KEY), their_mode).encryptor(), DATA)
    cipher = ours(getattr(modes, name)(*arguments))
    assert cipher.encryptor().update(DATA) == in_random_pieces(cipher.encryptor(), DATA) == expected
    assert cipher.decryptor().update(expected) == in_random_pieces(cipher.decryptor(), expected) == DATA


@pytest.mark.parametrize("length", [0, 15, 16, 100_001])
def test_padding_agrees_with_the_command(length):
    cipher, data = ours(modes.CBC(IV, padding="pkcs7")), DATA[:length]
    expected = command("cbc", data, "--iv", IV.hex())
    assert in_random_pieces(cipher.encryptor(), data) == expected
    assert in_random_pieces(cipher.decryptor(), expected) == whole(cipher.decryptor(), expected) == data


@pytest.mark.parametrize("length", [0, 15, 16, 32767, 32768, 100_001])
def test_one_call_agrees_with_the_command(length):
    data = DATA[:length]
    assert sm4.ctr(KEY, IV, data) == command("ctr", data, "--iv", IV.hex())
    padded = command("cbc", data, "--iv", IV.hex())
    assert (sm4.cbc_encrypt(KEY, IV, data), sm4.cbc_decrypt(KEY, IV, padded)) == (padded, data)
    with pytest.raises(errors.DecryptionError):
        sm4.cbc_decrypt(KEY, IV, ours(modes.CBC(IV)).encryptor().update(bytes(len(padded))))
    with pytest.raises(ValueError, match="block"):
        sm4.cbc_decrypt(KEY, IV, padded[:-1])


@pytest.mark.parametrize("length", [16, 31, 131_089])
@pytest.mark.parametrize(("standard", "mode"), [("gb", "xts"), ("ieee", "xts-ieee")])
def test_xts_agrees_with_the_command(length, standard, mode):
    cipher, data = ours(modes.XTS(IV, standard=standard), KEY + IV), DATA[:length]
    expected = command(mode, data, "--iv", IV.hex(), key=KEY + IV)
    assert (whole(cipher.encryptor(), data), whole(cipher.decryptor(), expected)) == (expected, data)


@pytest.mark.parametrize("length", LENGTHS)
def test_gcm_agrees_with_cryptography(length):
    data = DATA[:length]
    their, our = theirs.Cipher(theirs.algorithms.SM4(KEY), theirs.modes.GCM(NONCE)), ours(modes.GCM(NONCE))
    results = []
    for context in (their.encryptor(), our.encryptor()):
        context.authenticate_additional_data(b"head")
        context.authenticate_additional_data(b"er")
        results.append(in_random_pieces(context, data) + context.tag)
    assert results == [SM4GCM(KEY).encrypt(NONCE, data, b"header")] * 2
    assert SM4GCM(KEY).decrypt(NONCE, results[0], b"header") == data
    context = our.decryptor()
    context.authenticate_additional_data(b"header")
    assert context.update(results[0][:-16]) + context.finalize_with_tag(results[0][-16:]) == data


@pytest.mark.parametrize("length", LENGTHS)
def test_ccm_agrees_with_the_command(length):
    expected = command("ccm", DATA[:length], "--iv", NONCE.hex(), "--aad", b"header".hex())
    assert SM4CCM(KEY).encrypt(NONCE, DATA[:length], b"header") == expected
    assert SM4CCM(KEY).decrypt(NONCE, expected, b"header") == DATA[:length]


@pytest.mark.parametrize("length", [100, 100_000])
@pytest.mark.parametrize("aead", [SM4GCM(KEY), SM4CCM(KEY, tag_length=8)])
def test_a_change_is_refused_and_leaves_no_plaintext(aead, length):
    sealed, buffer = bytearray(aead.encrypt(NONCE, DATA[:length], None)), bytearray(length)
    assert aead.decrypt(NONCE, sealed, None) == DATA[:length]
    for nonce, data, aad in [(IV[1:13], sealed, None), (NONCE, sealed, b"x"), (NONCE, sealed[:3], None)]:
        with pytest.raises(errors.InvalidTag):
            aead.decrypt(nonce, data, aad)
    sealed[-1] ^= 1
    with pytest.raises(errors.InvalidTag):
        aead.decrypt_into(NONCE, sealed, None, buffer)
    assert not any(buffer)


@pytest.mark.parametrize("shift", [0, 5, 150_000])
def test_a_result_may_go_into_a_buffer_even_over_its_input(shift):
    data, memory = DATA[:100_000], memoryview(bytearray(300_000))
    memory[: len(data)] = data
    length = SM4GCM(KEY).encrypt_into(NONCE, memory[: len(data)], None, memory[shift:])
    assert memory[shift:][:length] == SM4GCM(KEY).encrypt(NONCE, data)
    assert SM4GCM(KEY).decrypt_into(NONCE, memory[shift:][:length], None, memory) == len(data)
    length = ours(modes.CBC(IV)).encryptor().update_into(memory[: len(data)], memory[shift:])
    assert memory[shift:][:length] == ours(modes.CBC(IV)).encryptor().update(data)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: SM4GCM(bytes(32)), ValueError, "must be 16 bytes, not 32"),
        (lambda: SM4GCM.generate_key(256), ValueError, "128 bits"),
        (lambda: SM4GCM(KEY).encrypt(b"", b"x"), ValueError, "nonce"),
        (lambda: SM4GCM(KEY).encrypt_into(NONCE, b"x", None, bytearray(16)), ValueError, "at least 17"),
        (lambda: SM4GCM(KEY).encrypt_into(NONCE, b"x", None, bytes(17)), TypeError, "writable"),
        (lambda: SM4CCM(KEY, 5), ValueError, "tag"),
        (lambda: Cipher(KEY, modes.ECB()), TypeError, "algorithms.SM4"),
        (lambda: ours(modes.CBC(NONCE)).encryptor(), ValueError, "IV must be 16"),
        (lambda: ours(modes.CBC(IV, padding="pkcs5")).encryptor(), ValueError, "pkcs7"),
        (lambda: whole(ours(modes.CBC(IV)).encryptor(), b"x"), ValueError, "whole number"),
        (lambda: whole(ours(modes.ECB(padding="pkcs7")).decryptor(), IV), errors.DecryptionError, "padding"),
        (lambda: ours(modes.GCM(NONCE)).decryptor().finalize(), ValueError, "give the tag"),
        (lambda: ours(modes.GCM(NONCE, IV)).decryptor().finalize(), errors.InvalidTag, "tag"),
        (lambda: ours(modes.GCM(NONCE, IV[:8])).decryptor(), ValueError, "tag must be 16"),
        (lambda: ours(modes.GCM(NONCE)).encryptor().tag, errors.NotYetFinalized, "finalize"),
        (lambda: ours(modes.CTR(IV)).decryptor().finalize_with_tag(IV), ValueError, "GCM"),
        (lambda: ours(modes.XTS(IV), KEY + IV).encryptor().update(b"short"), ValueError, "too short"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_a_context_ends_once():
    context = ours(modes.GCM(NONCE)).encryptor()
    context.update(b"x")
    with pytest.raises(ValueError, match="before update"):
        context.authenticate_additional_data(b"late")
    context.finalize()
    with pytest.raises(errors.AlreadyFinalized):
        context.update(b"x")
