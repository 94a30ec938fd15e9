import asyncio
import json
import pickle
import threading
import time

import chisu
import pytest
from chisu import errors
from conftest import PASSPHRASE, run


def texts(client, **options):
    return [message.text for message in client.messages(timeout=0, **options)]


def test_a_bot_talks_with_the_command(domain, alice):
    def carol(*arguments):
        return run("--home", domain.folder / "carol", *arguments)

    carol("join", domain.admin("invite", "carol"))
    first = alice.send("carol", "你好 👋")
    assert (alice.address, alice.status(first)) == ("alice@example.org", "sent")
    assert json.loads(carol("recv", "--json"))["text"] == "你好 👋"
    carol("send", "alice", "hello", "--reply", first, "--mention", "alice")
    [message] = alice.messages(timeout=0)
    assert (message.text, message.reply_to, message.mentions) == ("hello", first, [alice.address])
    assert (message.sender, message.conversation, message.group) == ("carol@example.org", "carol@example.org", None)
    assert abs(message.sent_at - time.time()) < 600
    assert "hello" not in repr(message)
    assert [(entry.text, entry.status) for entry in alice.history("carol")] == [
        ("你好 👋", "delivered"),
        ("hello", None),
    ]
    assert [entry.id for entry in alice.search("你好")] == [first]


def test_a_loop_may_be_left_and_a_key_sends_once(alice, bob):
    assert alice.send("bob", "first", key="k") == alice.send("bob", "again", key="k")
    assert len(set(alice.send_many("bob", map(str, range(600))))) == 600
    assert next(bob.messages()).text == "first"
    assert texts(bob) == list(map(str, range(600)))
    assert texts(bob) == []


def test_only_unhandled_messages_come_again(domain, alice, bob):
    bob.close()
    alice.send("bob", "one")
    alice.create_group("an event after the last message", ["bob"])
    with pytest.raises(ZeroDivisionError), chisu.Client(domain.home(bob), PASSPHRASE) as crashing:
        for _ in crashing.messages():
            raise ZeroDivisionError
    with chisu.Client(domain.home(bob), PASSPHRASE) as again:
        assert next(again.messages()).text == "one"
    with chisu.Client(domain.home(bob), PASSPHRASE) as later:
        assert texts(later) == []


def test_files_arrive(alice, bob, tmp_path):
    (tmp_path / "报告.bin").write_bytes(bytes(range(256)) * 5000)
    alice.send("bob", "see", file=tmp_path / "报告.bin")
    alice.send("bob", file=("../chart.png", bytearray(b"PNG")))
    report, chart = bob.messages(timeout=0)
    assert (report.text, report.file_name, report.file_size) == ("see", "报告.bin", 1_280_000)
    assert bob.read_file(report.id) == bytes(range(256)) * 5000
    saved = bob.save_file(chart.id, tmp_path / "in")
    assert (saved.parent, saved.read_bytes()) == (tmp_path / "in", b"PNG")


def test_a_group_is_made_and_changed(domain, alice, bob):
    with domain.join("carol") as carol:
        group = alice.create_group("ops", ["bob"])
        assert group.members == {alice.address: "admin", bob.address: "member"}
        assert alice.add_members("ops", ["carol"], "reader").members[carol.address] == "reader"
        bob.send("group:ops", "up")
        [message] = carol.messages(timeout=0)
        assert (message.text, message.group, message.conversation) == ("up", "ops", group.conversation)
        with pytest.raises(errors.NotAllowed):
            carol.send(message.conversation, "may I?")
        assert alice.set_role(group.conversation, "carol", "member").members[carol.address] == "member"
        assert bob.address not in alice.remove_members("ops", ["bob"]).members
        assert "removed" in [entry.event for entry in carol.messages(timeout=0, events=True)]
        assert [group.name for group in carol.groups()] == ["ops"]
        carol.leave_group("ops")
        assert carol.groups() == []


def test_a_bot_outlives_its_relay(domain, alice, bob, caplog):
    alice.send("bob", "before")
    assert texts(bob) == ["before"]
    domain.stop()
    with pytest.raises(errors.StillQueued, match="relay") as queued:
        alice.send("bob", "after")
    assert pickle.loads(pickle.dumps(queued.value)).ids == queued.value.ids
    assert alice.status(*queued.value.ids) == "queued"
    with pytest.raises(errors.Unreachable):
        texts(bob)
    heard = []
    listener = threading.Thread(target=lambda: heard.append(next(bob.messages(timeout=60)).text))
    listener.start()
    while listener.is_alive() and "still trying" not in caplog.text:
        time.sleep(0.01)
    domain.start()
    alice.send("bob", "and then", wait=60)
    listener.join()
    assert heard + texts(bob) == ["after", "and then"]


def test_a_changed_key_stops_sending_until_it_is_accepted(domain, alice, bob, caplog):
    alice.send("bob", "one")
    assert alice.contact("bob").safety_number == bob.contact("alice").safety_number
    with chisu.Client.join(domain.admin("reset", "bob"), domain.folder / "new", PASSPHRASE) as new:
        assert texts(alice) == []
        assert alice.contact("bob").key_changed
        assert bob.address in caplog.text
        with pytest.raises(errors.KeyChanged):
            alice.send("bob", "two")
        assert not alice.accept_key("bob").key_changed
        alice.send("bob", "three")
        assert texts(new) == ["three"]
        with pytest.raises(errors.Refused):
            next(bob.messages())


def test_a_recovery_code_restores_all_that_came_before_close(domain, alice, bob):
    (domain.folder / "code").write_text(alice.new_recovery_code())
    alice.send("bob", "keep this")
    alice.close()
    home, link = ["--home", domain.folder / "restored"], domain.admin("invite", "alice", "--restore")
    run(*home, "backup", "restore", link, "--code-file", domain.folder / "code")
    assert b"keep this" in run(*home, "history", "bob")


def test_mistakes_are_named(domain, alice, bob, monkeypatch):
    monkeypatch.delenv("CHISU_PASSPHRASE", raising=False)
    bob.close()
    for mistake, error, words in [
        (lambda: chisu.Client(domain.home(alice), "wrong"), errors.PassphraseError, "wrong"),
        (lambda: chisu.Client(domain.home(alice)), errors.PassphraseError, "CHISU_PASSPHRASE"),
        (lambda: chisu.Client(domain.folder / "nowhere", "x"), errors.NotFound, "no device"),
        (lambda: chisu.Client.join("junk", domain.folder / "new", "x"), ValueError, "invitation"),
        (lambda: alice.send("nobody", "x"), errors.SendFailed, "nobody has that name"),
        (lambda: alice.send("group:none", "x"), errors.NotFound, "no group"),
        (lambda: alice.send("bob", "x" * 70_000), ValueError, "longer than"),
        (lambda: alice.send("bob", file="missing"), FileNotFoundError, "missing"),
        (lambda: alice.send("bob", "x", wait=-1), ValueError, "seconds"),
        (lambda: alice.send("bob", "x", wait=0.1), errors.StillQueued, "no receipt"),
        (lambda: alice.send_many("bob", "text"), ValueError, "one string"),
        (lambda: alice.create_group("g", "bob"), TypeError, "str"),
        (lambda: bob.send("alice", "x"), errors.ClientError, "closed"),
        (lambda: texts(bob), errors.ClientError, "closed"),
    ]:
        with pytest.raises(error, match=words):
            mistake()


def test_asyncio_sends_while_it_listens_and_a_cancelled_wait_loses_nothing(domain, bob):
    async def first(client):
        async for message in client.messages():
            return message.text

    async def main():
        link = domain.admin("invite", "bot")
        async with await chisu.AsyncClient.join(link, domain.folder / "bot", PASSPHRASE) as bot:
            listening = asyncio.ensure_future(first(bot))
            await bot.send("bob", "ping")
            assert texts(bob) == ["ping"]
            assert listening.cancel()
            bob.send("bot", "pong")
            assert await asyncio.wait_for(first(bot), 60) == "pong"
            assert [message async for message in bot.messages(timeout=0.1)] == []
        async with await chisu.AsyncClient.open(domain.folder / "bot", PASSPHRASE) as bot:
            with pytest.raises(errors.NotFound):
                await bot.leave_group("none")

    asyncio.run(main())
