"""What the plain and the asyncio client share. Each only waits for these futures in its own way."""

from __future__ import annotations

import logging
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar, Union

from ._native import Device, Inbox, Message
from ._worker import Worker
from .errors import ClientError, PassphraseError

T = TypeVar("T")
Path = Union[str, "os.PathLike[str]"]

log = logging.getLogger("chisu")


class Session:
    """An unlocked device, with one thread for its calls and one that waits for mail."""

    def __init__(self, device: Device, worker: Worker) -> None:
        self.device = device
        self._worker = worker
        self._listener = Worker()
        self._inbox: Inbox | None = None
        # These two outlive a loop that was left, so that the next one goes on from the same place.
        self._ready: deque[Message] = deque()
        self._fetching: Future[list[Message]] | None = None
        self._wants_events = False

    @classmethod
    def start(cls, home: Path | None, passphrase: str | None, link: str | None) -> Future[Session]:
        folder = home or os.environ.get("CHISU_HOME") or os.path.expanduser(os.path.join("~", ".chisu"))
        secret = os.environ.get("CHISU_PASSPHRASE") if passphrase is None else passphrase
        if secret is None:
            raise PassphraseError("the device needs its passphrase; give it, or set CHISU_PASSPHRASE")
        worker = Worker()
        return worker.submit(lambda: cls(Device(folder, secret, link), worker))

    def submit(self, call: Callable[[], T]) -> Future[T]:
        return self._worker.submit(call)

    def feed(self, timeout: float | None, events: bool) -> Iterator[Message | Wait]:
        """The messages, and between them, what to wait for."""
        patience = math.inf if timeout is None else timeout
        if not patience >= 0:
            raise ValueError("timeout must be a number of seconds, from 0 up")
        deadline, self._wants_events = time.monotonic() + patience, events
        while True:
            while self._ready:
                message = self._ready.popleft()
                if events or message.event is None:
                    yield message
                    deadline = time.monotonic() + patience
                elif message.event in WORRYING_EVENTS:
                    log.warning("%s %r", message.sender, message.text)
            left = max(deadline - time.monotonic(), 0)
            is_inherited = self._fetching is not None
            fetching = self._fetching = self._fetching or self._fetch(left)
            # An earlier loop's fetch has a timeout of its own.
            yield Wait(fetching, left if is_inherited and left < math.inf else None)
            if not fetching.done():
                return
            if self._fetching is fetching:
                self._fetching = None
                batch = fetching.result()
                # A message with a status is this account's own, from another device.
                self._ready.extend(message for message in batch if message.status is None)
                if not batch and not is_inherited:
                    return

    def close(self, handled: bool) -> Future[None]:
        """Unless `handled`, or if some of it was never handed out, the last batch of mail comes again."""
        is_owed = any(self._wants_events or message.event is None for message in self._ready)
        handled = handled and not is_owed and self._fetching is None

        def close() -> None:
            if self._inbox:
                self._inbox.close(handled)
            try:
                self.device.close()
            except ClientError as error:
                log.warning("the backup is not up to date: %s", error)

        return self.submit(close)

    def _fetch(self, timeout: float) -> Future[list[Message]]:
        opening = None if self._inbox else self.submit(self._open_inbox)

        def fetch() -> list[Message]:
            inbox = opening.result() if opening else self._open_inbox()
            return inbox.next(timeout, lambda why: log.warning("%s (still trying)", why))

        return self._listener.submit(fetch)

    def _open_inbox(self) -> Inbox:
        self._inbox = self._inbox or self.device.inbox()
        return self._inbox


class Wait:
    """Asks the reader of a feed to wait for `future`, or at most `timeout` seconds."""

    def __init__(self, future: Future[list[Message]], timeout: float | None) -> None:
        self.future = future
        self.timeout = timeout


WORRYING_EVENTS = {"gap", "key_changed", "not_delivered", "not_changed", "old_vault"}
