"""Running slow code beside the event loop, which has claims to renew."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Inbox = SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]]

_idle: list[Inbox] = []
"""One for each thread that has finished its work. Starting a thread takes longer than most checks do."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


async def in_own_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Unlike `asyncio.to_thread`, it takes no thread from the store's work, and one that hangs blocks no exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    result: Future[T] = Future()
    inbox.put((result, work, arguments))
    return await asyncio.wrap_future(result)


def _serve(inbox: Inbox) -> None:
    while True:
        _run(*inbox.get())
        _idle.append(inbox)


def _run(result: Future[T], work: Callable[..., T], arguments: tuple[Any, ...]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(work(*arguments))
        except BaseException as error:
            result.set_exception(error)
