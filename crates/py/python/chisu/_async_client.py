"""The client for asyncio."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from ._native import Device, Message
from ._session import Path, Session, Wait

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec, Self

    P = ParamSpec("P")

T = TypeVar("T")


def _awaitable(
    method: Callable[Concatenate[Device, P], T],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        device = self._session.device
        return await asyncio.wrap_future(self._session.submit(lambda: method(device, *args, **kwargs)))

    return call


class AsyncClient:
    """As Client, with calls to await. Make one with `open` or `join`.

    A call that is cancelled after it has started still runs to its end.
    """

    def __init__(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise TypeError("use `await AsyncClient.open(...)` or `await AsyncClient.join(...)`")
        self._session = session

    @classmethod
    async def open(cls, home: Path | None = None, passphrase: str | None = None) -> Self:
        """Unlocks a device that has joined. It does not touch the network."""
        return cls(await asyncio.wrap_future(Session.start(home, passphrase, None)))

    @classmethod
    async def join(cls, link: str, home: Path | None = None, passphrase: str | None = None) -> Self:
        """Enrols a new device in `home`, from an invitation or a device link."""
        return cls(await asyncio.wrap_future(Session.start(home, passphrase, link)))

    @property
    def address(self) -> str:
        """This account's address."""
        return self._session.device.address

    async def messages(self, timeout: float | None = None, *, events: bool = False) -> AsyncIterator[Message]:
        """As Client.messages. Cancelling the wait loses nothing."""
        for item in self._session.feed(timeout, events):
            if isinstance(item, Wait):
                fetching = asyncio.wrap_future(item.future)
                # The feed raises its exception, so asyncio must not report that as lost.
                fetching.add_done_callback(asyncio.Future.exception)
                await asyncio.wait([fetching], timeout=item.timeout)
            else:
                yield item

    async def close(self) -> None:
        """As Client.close."""
        await asyncio.wrap_future(self._session.close(handled=True))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        closing = self._session.close(handled=kind is None)
        if kind is None or issubclass(kind, Exception):
            await asyncio.wrap_future(closing)

    send = _awaitable(Device.send)
    send_many = _awaitable(Device.send_many)
    sync = _awaitable(Device.sync)
    status = _awaitable(Device.status)
    save_file = _awaitable(Device.save_file)
    read_file = _awaitable(Device.read_file)
    history = _awaitable(Device.history)
    search = _awaitable(Device.search)
    groups = _awaitable(Device.groups)
    create_group = _awaitable(Device.create_group)
    add_members = _awaitable(Device.add_members)
    remove_members = _awaitable(Device.remove_members)
    set_role = _awaitable(Device.set_role)
    leave_group = _awaitable(Device.leave_group)
    find = _awaitable(Device.find)
    people = _awaitable(Device.people)
    contact = _awaitable(Device.contact)
    accept_key = _awaitable(Device.accept_key)
    new_recovery_code = _awaitable(Device.new_recovery_code)
