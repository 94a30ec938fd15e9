"""The client whose calls block."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import TYPE_CHECKING, TypeVar

from ._native import Device, Message
from ._session import Path, Session, Wait

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec, Self

    P = ParamSpec("P")

T = TypeVar("T")


def _blocking(method: Callable[Concatenate[Device, P], T]) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(method)
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        device = self._session.device
        return self._session.submit(lambda: method(device, *args, **kwargs)).result()

    return call


class Client:
    """One device of a Chisu account. Threads may share it.

    `home` defaults to CHISU_HOME or ~/.chisu, and `passphrase` to CHISU_PASSPHRASE.
    """

    def __init__(self, home: Path | None = None, passphrase: str | None = None) -> None:
        """Unlocks a device that has joined. It does not touch the network."""
        self._session = Session.start(home, passphrase, None).result()

    @classmethod
    def join(cls, link: str, home: Path | None = None, passphrase: str | None = None) -> Self:
        """Enrols a new device in `home`, from an invitation or a device link."""
        client = cls.__new__(cls)
        client._session = Session.start(home, passphrase, link).result()
        return client

    @property
    def address(self) -> str:
        """This account's address."""
        return self._session.device.address

    def messages(self, timeout: float | None = None, *, events: bool = False) -> Iterator[Message]:
        """Other people's messages as they come, until `timeout` seconds pass without one.

        It reconnects by itself. After a crash, the last messages may come again, with the same ids.
        """
        for item in self._session.feed(timeout, events):
            if isinstance(item, Wait):
                futures.wait([item.future], item.timeout)
            else:
                yield item

    def close(self) -> None:
        """Takes the messages so far as handled, brings any backup up to date, and locks the vault."""
        self._session.close(handled=True).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        closing = self._session.close(handled=kind is None)
        # After Ctrl-C, the call that it cut short may still be ahead in the queue.
        if kind is None or issubclass(kind, Exception):
            closing.result()

    send = _blocking(Device.send)
    send_many = _blocking(Device.send_many)
    sync = _blocking(Device.sync)
    status = _blocking(Device.status)
    save_file = _blocking(Device.save_file)
    read_file = _blocking(Device.read_file)
    history = _blocking(Device.history)
    search = _blocking(Device.search)
    groups = _blocking(Device.groups)
    create_group = _blocking(Device.create_group)
    add_members = _blocking(Device.add_members)
    remove_members = _blocking(Device.remove_members)
    set_role = _blocking(Device.set_role)
    leave_group = _blocking(Device.leave_group)
    find = _blocking(Device.find)
    people = _blocking(Device.people)
    contact = _blocking(Device.contact)
    accept_key = _blocking(Device.accept_key)
    new_recovery_code = _blocking(Device.new_recovery_code)
