import io
import os
import random

import chisu
import pytest
from chisu import errors, sm2
from conftest import CRATES, PASSPHRASE, run

DATA = random.Random(1).randbytes(5_000_000)


def sealed(*arguments, **options):
    target = io.BytesIO()
    chisu.seal(io.BytesIO(DATA), target, *arguments, **options)
    return target.getvalue()


def unsealed(file, *arguments, **options):
    target = io.BytesIO()
    chisu.unseal(io.BytesIO(file), target, *arguments, **options)
    return target.getvalue()


@pytest.mark.parametrize("hybrid", [False, True])
def test_the_command_and_the_package_open_each_others_files(tmp_path, hybrid):
    key, path, key_path = sm2.generate_private_key(hybrid=hybrid), tmp_path / "file", tmp_path / "key"
    key_path.write_bytes(key.private_bytes())
    path.write_bytes(DATA)
    chisu.seal(path, str(path), [sm2.load_public_key(key.public_key().public_bytes())], signer=key)
    assert run("open", "-k", key_path, "--from", key_path, path) == DATA
    path.write_bytes(run("seal", "-r", key_path, "--sign", key_path, input=DATA))
    assert unsealed(path.read_bytes(), [key], signer=key.public_key()) == DATA
    chisu.unseal(path, path, [sm2.generate_private_key(), key], signer=key.public_key())
    assert path.read_bytes() == DATA
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0


def test_a_passphrase_opens_a_file():
    file = sealed(passphrase=PASSPHRASE)
    assert unsealed(file, passphrase=PASSPHRASE) == run("open", "--passphrase", input=file) == DATA
    with pytest.raises(errors.PassphraseError):
        unsealed(file, passphrase="wrong")


def test_a_hybrid_file_stays_closed_to_the_plain_half_of_its_key(key):
    hybrid = sm2.load_private_key(CRATES / "chisu/tests/toolbox/fixtures/hybrid.pem")
    plain = sm2.load_private_key(hybrid.private_bytes().split(b"-----BEGIN CHISU")[0])
    assert (hybrid.hybrid, hybrid.public_key().hybrid, plain.hybrid) == (True, True, False)
    with pytest.raises(errors.DecryptionError):
        unsealed(sealed([hybrid.public_key()]), [plain])
    with pytest.warns(UserWarning, match="quantum"):
        sealed([hybrid.public_key(), key.public_key()])


def test_a_failure_leaves_the_target_as_it_was(key, tmp_path):
    target = tmp_path / "target"
    target.write_bytes(b"old")
    with pytest.raises(errors.DecryptionError, match="damaged"):
        chisu.unseal(io.BytesIO(sealed([key.public_key()])[:-1]), target, [key])
    assert (list(tmp_path.iterdir()), target.read_bytes()) == ([target], b"old")


def test_a_key_is_never_overwritten(key, tmp_path):
    (tmp_path / "mine").write_bytes(key.private_bytes())
    with pytest.raises(FileExistsError, match="holds a key"):
        chisu.seal(io.BytesIO(), tmp_path / "mine", [key.public_key()])


@pytest.mark.parametrize("is_signed", [False, True])
def test_nothing_is_released_from_the_wrong_signer(key, is_signed):
    file, target = sealed([key.public_key()], signer=key if is_signed else None), io.BytesIO()
    with pytest.raises(errors.InvalidSignature):
        chisu.unseal(io.BytesIO(file), target, [key], signer=sm2.generate_private_key().public_key())
    assert target.getvalue() == b""


def test_short_reads_and_writes_lose_nothing(key):
    class Trickle(io.BytesIO):
        def read(self, length):
            return super().read(min(length, 9973))

        def write(self, data):
            return super().write(data[:9973])

    target = Trickle()
    chisu.seal(Trickle(DATA), target, [key.public_key()])
    assert unsealed(target.getvalue(), [key]) == DATA


@pytest.mark.parametrize("error", [ZeroDivisionError, InterruptedError])
def test_a_file_objects_exception_comes_through(key, error):
    class Broken:
        def write(self, data):
            raise error("mine")

    with pytest.raises(error, match="mine"):
        chisu.seal(io.BytesIO(DATA), Broken(), [key.public_key()])


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: sealed([]), ValueError, "recipients"),
        (lambda: unsealed(b"x"), ValueError, "give keys"),
        (lambda: unsealed(b"plain text, and no more than that", passphrase="x"), errors.FormatError, "not a sealed"),
        (lambda: chisu.seal(b"data", io.BytesIO(), passphrase="x"), TypeError, "BytesIO"),
        (lambda: chisu.seal(io.StringIO("x"), io.BytesIO(), passphrase="x"), TypeError, "'rb'"),
        (lambda: chisu.seal("missing", io.BytesIO(), passphrase="x"), FileNotFoundError, "missing"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
