import array
import hashlib
import hmac
import io
import mmap
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import chisu
import pytest
from cryptography.hazmat.primitives import hashes

ABC = "66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0"


def openssl(data):
    state = hashes.Hash(hashes.SM3())
    state.update(data)
    return state.finalize()


def test_it_has_hashlibs_interface():
    state = chisu.sm3(b"a", usedforsecurity=False)
    copy = state.copy()
    state.update(b"bc")
    assert (state.name, state.digest_size, state.block_size) == ("sm3", 32, 64)
    assert state.hexdigest() == state.digest().hex() == ABC
    assert copy.digest() == openssl(b"a")
    assert chisu.sm3().digest() == openssl(b"")
    if sys.version_info >= (3, 11):
        assert hashlib.file_digest(io.BytesIO(b"abc"), chisu.sm3).hexdigest() == ABC


@pytest.mark.parametrize("length", [55, 64, 32767, 32768, 65537, (16 << 20) + 1])
def test_each_path_agrees_with_openssl(length):
    data = random.Random(length).randbytes(length)
    state = chisu.sm3(data[:3])
    state.update(data[3:])
    assert chisu.sm3(data).digest() == chisu.sm3_digest(data) == state.digest() == openssl(data)


@pytest.mark.parametrize("key", [b"", b"key", bytes(range(200))])
def test_it_works_with_hmac(key):
    block = (openssl(key) if len(key) > 64 else key).ljust(64, b"\0")
    inner = openssl(bytes(byte ^ 0x36 for byte in block) + b"text")
    expected = openssl(bytes(byte ^ 0x5C for byte in block) + inner)
    assert hmac.new(key, b"text", chisu.sm3).digest() == hmac.digest(key, b"text", chisu.sm3) == expected
    assert chisu.hmac_sm3(key, b"text") == expected


def test_a_batch_gives_each_messages_digest():
    data = random.Random(1).randbytes(17 << 20)
    messages = [data[:length] for length in [*range(150), len(data), 5, *[1 << 20] * 20]]
    assert chisu.sm3_many(iter(messages)) == list(map(openssl, messages))
    assert chisu.sm3_many([]) == []


def test_it_takes_any_contiguous_buffer():
    with mmap.mmap(-1, 3) as mapped:
        mapped.write(b"abc")
        for buffer in [bytearray(b"abc"), memoryview(b"-abc-")[1:4], array.array("B", b"abc"), mapped]:
            assert chisu.sm3(buffer).hexdigest() == ABC
    wide = array.array("I", range(9))
    assert chisu.sm3(wide).digest() == openssl(wide.tobytes())
    assert chisu.sm3(bytearray()).digest() == openssl(b"")
    for wrong, error in [("abc", TypeError), (3, TypeError), (memoryview(b"abcd")[::2], BufferError)]:
        with pytest.raises(error):
            chisu.sm3(wrong)


def test_threads_may_share_a_hash():
    state, piece = chisu.sm3(), bytes(range(256)) * 1001
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(state.update, [piece] * 40))
    assert state.digest() == openssl(piece * 40)
