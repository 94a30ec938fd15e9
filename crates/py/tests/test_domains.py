"""The directory, an admin's decisions, and partner domains."""

import itertools

import pytest
from chisu import errors
from conftest import Domain


@pytest.fixture
def partner(domain):
    """Starts a domain that is a partner of `domain`, and of no other."""
    started = []

    def start(name):
        (domain.folder / name).mkdir()
        started.append(Domain(domain.folder / name, name))
        for one, other in itertools.permutations([domain, started[-1]]):
            one.admin("partner", "add", other.admin("partner", "card"))
        return started[-1]

    yield start
    for each in started:
        each.stop()


def described(people):
    return [(person.address, person.display_name, person.department) for person in people]


def test_the_directory_describes_people(domain, alice):
    with domain.join("zs", "--display-name", "张三", "--department", "运维部") as colleague:
        description = (colleague.address, "张三", "运维部")
        found = alice.find("zhangsan")
        assert (described(found.people), found.more) == ([description], False)
        assert alice.find("nobody").people == []
        colleague.send("alice", "hello")
    [message] = alice.messages(timeout=0)
    assert described(alice.people([message.sender, "stranger"])) == [description, ("stranger@example.org", "", "")]


def test_a_suspended_bot_keeps_its_outbox(domain, alice, bob):
    domain.admin("suspend", "alice")
    with pytest.raises(errors.Refused, match="suspended"):
        next(alice.messages(timeout=0))
    with pytest.raises(errors.StillQueued, match="suspended"):
        alice.send("bob", "later")
    domain.admin("resume", "alice")
    alice.sync()
    assert next(bob.messages(timeout=60)).text == "later"


def test_a_bot_reaches_partners_and_no_others(alice, partner):
    east, west = partner("east.example"), partner("west.example")
    with east.join("eve") as eve, west.join("wen") as wen:
        alice.send(eve.address, "hello")
        message = next(eve.messages(timeout=60))
        assert (message.sender, message.text) == (alice.address, "hello")
        with pytest.raises(errors.SendFailed, match="not a partner"):
            eve.send(wen.address, "hello")
        with pytest.raises(errors.NotAllowed, match="not a partner"):
            eve.contact(wen.address)
        with pytest.raises(errors.NotAllowed, match="all be partners"):
            alice.create_group("three", [eve.address, wen.address])
    west.stop()
    with pytest.raises(errors.Unreachable, match="other domain"):
        alice.contact("somebody@west.example")
