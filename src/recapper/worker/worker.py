"""Taking jobs from the queue, and taking up those of workers that died."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from recapper.errors import ModelError, ModelSetupError, SettingsError
from recapper.memory.jobs import Job
from recapper.memory.memory import Memory
from recapper.models import Meter
from recapper.store.database import failure
from recapper.worker.queue import PREPARE, QUEUE, WORK, install

if TYPE_CHECKING:
    from procrastinate import App, JobContext
    from procrastinate.manager import JobManager

logger = logging.getLogger("recapper")
_ATTEMPTS = 5  # so that a job which kills its worker does not go on doing so
_BEATS = 3  # missed before a worker is taken for dead


class Worker:
    """`memory` is on the same store, with the programs' settings. A dead worker is noticed after `timeout` seconds."""

    def __init__(self, store: str, memory: Memory, *, concurrency: int = 8, timeout: float = 30) -> None:
        if concurrency < 1 or not timeout >= 1:
            raise SettingsError("A worker's concurrency and timeout must each be at least 1.")
        self._queue, self._memory = install(store), memory
        self._queue.expect_current()
        self._concurrency, self._timeout, self._beat = concurrency, timeout, timeout / _BEATS
        self._ended: set[tuple[int | None, int]] = set()  # jobs and their attempts, since the last look at the queue
        self._misconfigured: str | None = None

    async def run(self, *, until_empty: bool = False) -> None:
        """It outlasts a restart of the database. When cancelled, or given a wrong key, it finishes the jobs in hand."""
        from procrastinate.exceptions import ConnectorException

        self._misconfigured = None
        with ThreadPoolExecutor(self._concurrency, "recapper-worker") as threads:
            while True:
                with suppress(ConnectorException):
                    async with self._app(threads).open_async() as app:
                        if await self._serve(app, until_empty):
                            return
                logger.warning("The worker lost its connection to the queue, and is trying again.")
                await asyncio.sleep(1)

    async def _serve(self, app: "App", until_empty: bool) -> bool:
        """Returns whether the queue is empty."""
        working = asyncio.create_task(
            app.run_worker_async(
                queues=[QUEUE],
                concurrency=self._concurrency,
                delete_jobs="always",
                install_signal_handlers=False,
                listen_notify=not self._queue.pooled,
                fetch_job_polling_interval=min(self._beat, 1),  # nothing announces a job that was waiting for its lock
                update_heartbeat_interval=self._beat,
                stalled_worker_timeout=self._timeout,
            )
        )
        try:
            while not working.done():
                ended, self._ended = self._ended, set()
                await asyncio.wait([working], timeout=min(self._beat, 1) if until_empty else self._beat)
                if self._misconfigured:
                    raise ModelSetupError(self._misconfigured)
                await self._rescue(app.job_manager, ended)
                if until_empty and await _is_empty(app.job_manager):
                    return True
            return False
        finally:
            working.cancel()
            await asyncio.wait([working])
            if not working.cancelled():
                working.result()

    async def _rescue(self, jobs: "JobManager", ended: set[tuple[int | None, int]]) -> None:
        """A job that is marked as running holds up its conversation: its worker died, or could not report its end."""
        from procrastinate.exceptions import ConnectorException
        from procrastinate.jobs import Status

        stalled = await jobs.get_stalled_jobs(queue=QUEUE, seconds_since_heartbeat=self._timeout)
        running = await jobs.list_jobs_async(queue=QUEUE, status="doing") if ended else []
        for job in (*stalled, *(job for job in running if (job.id, job.attempts) in ended)):
            try:
                if job.attempts + 1 < _ATTEMPTS:
                    await jobs.retry_job(job)
                    logger.warning("Job %s was left unfinished, and is queued again.", job.id)
                else:
                    await jobs.finish_job(job, Status.FAILED, delete_job=True)
                    logger.error("Job %s was left unfinished %d times, and is dropped.", job.id, _ATTEMPTS)
            except ConnectorException as error:
                logger.warning(
                    "Job %s was not taken up. Another worker may have it. %s", job.id, failure(error.__cause__)
                )

    def _app(self, threads: ThreadPoolExecutor) -> "App":
        from procrastinate import App, PsycopgConnector, RetryStrategy

        app = App(connector=PsycopgConnector(kwargs=self._queue.options, min_size=1, max_size=3, timeout=self._beat))
        retry = RetryStrategy(max_attempts=_ATTEMPTS - 1, linear_wait=5)

        async def do(context: "JobContext", work: Callable[[], Meter]) -> None:
            try:
                meter = await asyncio.get_running_loop().run_in_executor(threads, work)
            finally:
                self._ended.add((context.job.id, context.job.attempts))
            self._misconfigured = self._misconfigured or meter.misconfigured
            if meter.unanswered:
                raise ModelError("The model did not answer, so the job is not done.")

        @app.task(name=WORK, queue=QUEUE, retry=retry, pass_context=True)
        async def work(context: "JobContext", /, **job: Any) -> None:
            await do(context, partial(self._work, Job(**job), again=context.job.attempts > 0))

        @app.task(name=PREPARE, queue=QUEUE, retry=retry, pass_context=True)
        async def prepare(context: "JobContext", conversation: str) -> None:
            await do(context, partial(self._memory.prepare, conversation))

        return app

    def _work(self, job: Job, *, again: bool) -> Meter:
        chat = self._memory.conversation(job.conversation)
        if again:
            chat.redo()  # what the last attempt had to quote
        chat.usage.absorb(self._memory.work(job))
        return chat.usage


async def _is_empty(jobs: "JobManager") -> bool:
    return not any(queue["todo"] or queue["doing"] for queue in await jobs.list_queues_async(queue=QUEUE))
