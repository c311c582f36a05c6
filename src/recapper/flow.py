"""Logic that may wait is written once, as a generator, and run by a sync or an async driver.

A flow yields what it waits for and receives the result. A failure is raised inside the flow, where it yielded.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

T = TypeVar("T")
CONCURRENCY = 4  # flows at a time, in each `together`


@dataclass(frozen=True, slots=True)
class _Wait:
    blocking: Callable[[], Any]
    awaitable: Callable[[], Awaitable[Any]] | None


Flow: TypeAlias = Generator[_Wait, Any, T]


def wait(blocking: Callable[[], T], awaitable: Callable[[], Awaitable[T]] | None = None) -> Flow[T]:
    """One step of I/O. With no async form, the async driver runs the blocking one in a thread."""
    return cast("T", (yield _Wait(blocking, awaitable)))


def together(flows: Iterable[Flow[T]]) -> Flow[list[T]]:
    """Run flows side by side. Results keep their order, and the first failure stops those not yet begun."""
    pending = list(flows)
    if len(pending) <= 1:
        return [(yield from pending[0])] if pending else []
    return (yield from wait(lambda: _in_threads(pending), lambda: _in_tasks(pending)))


def run(flow: Flow[T]) -> T:
    """Drive a flow in this thread."""
    try:
        step = next(flow)
        while True:
            try:
                result = step.blocking()
            except Exception as error:  # noqa: BLE001 - the flow decides what it can survive
                step = flow.throw(error)
            else:
                step = flow.send(result)
    except StopIteration as end:
        return cast("T", end.value)
    finally:
        flow.close()


async def arun(flow: Flow[T]) -> T:
    """Drive a flow on the running event loop."""
    try:
        step = next(flow)
        while True:
            try:
                result = await (step.awaitable() if step.awaitable else asyncio.to_thread(step.blocking))
            except Exception as error:  # noqa: BLE001 - the flow decides what it can survive
                step = flow.throw(error)
            else:
                step = flow.send(result)
    except StopIteration as end:
        return cast("T", end.value)
    finally:
        flow.close()


def _in_threads(flows: list[Flow[T]]) -> list[T]:
    def drive(flow: Flow[T], context: contextvars.Context) -> T:
        return context.run(run, flow)

    with ThreadPoolExecutor(CONCURRENCY) as pool:
        return list(pool.map(drive, flows, [contextvars.copy_context() for _ in flows]))


async def _in_tasks(flows: list[Flow[T]]) -> list[T]:
    slots = asyncio.Semaphore(CONCURRENCY)

    async def drive(flow: Flow[T]) -> T:
        async with slots:
            return await arun(flow)

    tasks = [asyncio.ensure_future(drive(flow)) for flow in flows]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
