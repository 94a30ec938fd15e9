"""A thread for calls that block, so that their caller can be interrupted."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from .errors import ClientError

T = TypeVar("T")


class Worker:
    """Runs calls in order. Unlike a ThreadPoolExecutor, it does not hold up the interpreter's exit.

    To abandon a call is as safe as a crash, which the vault is made to survive.
    """

    def __init__(self) -> None:
        self._process = os.getpid()
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        threading.Thread(target=_work, args=(self._jobs,), name="chisu", daemon=True).start()
        weakref.finalize(self, self._jobs.put, None).atexit = False

    def submit(self, call: Callable[[], T]) -> Future[T]:
        if os.getpid() != self._process:
            raise ClientError("a client does not survive fork; open one in each process")
        future: Future[T] = Future()
        self._jobs.put((future, call))
        return future


def _work(jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]) -> None:
    while job := jobs.get():
        _run(*job)
        del job  # It may refer to the Worker, whose collection ends this thread.


def _run(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:  # noqa: BLE001 (the caller gets it)
            future.set_exception(error)
