"""recapper worker."""

import asyncio
import logging
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from recapper.cli.options import BaseUrl, Budget, Config, ModelName, Store, need_budget, settings_from
from recapper.cli.terminal import say
from recapper.errors import SettingsError
from recapper.memory.memory import Memory
from recapper.worker import Worker
from recapper.worker.queue import install

app = typer.Typer()


@app.command()
def worker(
    store: Store,
    config: Config = None,
    budget: Budget = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Jobs at a time.")] = 8,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds until a silent worker's jobs are taken over.")] = 30,
    until_empty: Annotated[bool, typer.Option("--until-empty", help="Stop when no job is left.")] = False,
) -> None:
    """Write summaries, facts, episodes and embeddings for the programs that share a PostgreSQL store.

    Give it the same settings as those programs.
    """
    if sys.platform == "win32":  # its event loops have no signal handlers, and psycopg cannot use the default one
        raise SettingsError("recapper worker runs on Linux and macOS. On Windows, use WSL, or background=True.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    install(store)  # first, so that a wrong store leaves no file behind
    need_budget(settings := settings_from(config, budget=budget, model=model, base_url=base_url))
    with Memory(store, **settings) as memory:
        asyncio.run(_until_stopped(Worker(store, memory, concurrency=concurrency, timeout=timeout), until_empty))


async def _until_stopped(worker: Worker, until_empty: bool) -> None:
    running, loop = asyncio.create_task(worker.run(until_empty=until_empty)), asyncio.get_running_loop()

    def stop() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)  # a second one ends it at once
        say("Finishing the jobs in hand.", err=True)
        running.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
    say("Waiting for jobs.", err=True)
    with suppress(asyncio.CancelledError):
        await running
