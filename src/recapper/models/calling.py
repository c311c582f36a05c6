"""Calling code that may block, await or hang, from either driver, with a deadline.

Plain code runs on a daemon thread of its own: a pool's threads are joined at exit, so one hung call would keep the
process alive. Async code runs on the caller's loop or, under the sync driver, on one loop that lasts, because
connections opened on a loop die with it.
"""

import asyncio
import concurrent.futures
import contextvars
import functools
import inspect
import os
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from recapper.flow import Flow, wait

_STARTING = threading.Lock()


class DeadlineError(TimeoutError):
    """The call was abandoned, as opposed to a timeout that it raised itself."""


@dataclass(frozen=True, slots=True)
class _Raised:
    """A failure carried as a value: futures and loops give some exceptions a meaning of their own."""

    error: BaseException


def call(function: Callable[[], Any], timeout: float, async_form: Callable[[], Any] | None = None) -> Flow[Any]:
    """The function's result, awaited if need be."""
    outcome = yield from wait(lambda: _block(function, timeout), lambda: _await(async_form or function, timeout))
    if not isinstance(outcome, _Raised):
        return outcome
    if isinstance(outcome.error, StopIteration | SystemExit | asyncio.CancelledError):
        raise RuntimeError("The call ended without a result.") from outcome.error
    raise outcome.error


def pause(seconds: float) -> Flow[None]:
    return wait(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


def _block(function: Callable[[], Any], timeout: float) -> Any:
    deadline = time.monotonic() + timeout
    future = _in_thread(function)
    try:
        if inspect.isawaitable(result := future.result(timeout)):
            with _STARTING:
                loop = _lasting_loop(os.getpid())
            future = asyncio.run_coroutine_threadsafe(_settle(result), loop)
        return future.result(deadline - time.monotonic())
    except TimeoutError:
        raise DeadlineError from None
    finally:
        future.cancel()


async def _await(function: Callable[[], Any], timeout: float) -> Any:
    async def attempt() -> Any:
        result = (
            function() if inspect.iscoroutinefunction(function) else await asyncio.wrap_future(_in_thread(function))
        )
        return await result if inspect.isawaitable(result) else result

    # Unlike `wait_for`, this does not wait on a task that ignores its cancellation.
    task = asyncio.ensure_future(_settle(attempt()))
    try:
        if not (await asyncio.wait([task], timeout=timeout))[0]:
            raise DeadlineError
        return task.result()
    finally:
        task.cancel()


async def _settle(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except BaseException as error:  # noqa: BLE001 - raised again by `call`
        return _Raised(error)


def _in_thread(function: Callable[[], Any]) -> concurrent.futures.Future[Any]:
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 - raised again by `call`
            future.set_result(_Raised(error))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="recapper-call", daemon=True).start()
    return future


@functools.cache
def _lasting_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork does not inherit the thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="recapper-loop", daemon=True).start()
    return loop
