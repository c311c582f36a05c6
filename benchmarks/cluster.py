"""Four programs and two workers on a throwaway PostgreSQL, with a worker killed midway: python benchmarks/cluster.py

Each turn of a conversation is served by another program than the last. The summariser is a stand-in that takes
--latency seconds to repeat what it is shown. The exit status is 1 if anything was lost or doubled.
"""

import argparse
import asyncio
import multiprocessing
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from recapper import Memory
from recapper.worker import Queue, Worker

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.histories import assistant, user
from support.postgres import Server, execute
from support.stores import model
from support.waiting import until

PROGRAMS, BUDGET, TIMEOUT = 4, 800, 10
REPLY = "On day {} the weather in the hills is mild, so the walk should be pleasant and the paths dry. "
DOUBLED = """
    SELECT 1 FROM recapper_records WHERE record_type IN ('log', 'summary', 'fact', 'episode', 'progress')
    GROUP BY conversation, record_type, position, body HAVING count(*) > 1
"""


def exchange(number: int, turn: int) -> list[dict[str, str]]:
    asked = f"What will the weather in the hills be on day {turn}?" if turn else f"I live in Town{number}."
    return [user(asked), assistant(REPLY.format(turn) * 18)]


def work(store: str, latency: float) -> None:
    def slow(messages: Any) -> str:
        time.sleep(latency)
        return str(model(messages))

    asyncio.run(Worker(store, Memory(store, budget=BUDGET, model=slow), timeout=TIMEOUT).run())


def serve(store: str, program: int, options: argparse.Namespace, rounds: Any, results: Any) -> None:
    seconds, over = [], 0
    with Queue(store) as queue, Memory(store, budget=BUDGET, model=model, background=queue) as memory:
        for turn in range(options.turns):
            rounds.wait()
            for number in range((program + turn) % PROGRAMS, options.conversations, PROGRAMS):
                started, (asked, reply) = time.perf_counter(), exchange(number, turn)
                chat = memory.conversation(f"chat-{number}", user=f"user-{number}")
                chat.add(asked)
                over += chat.context().tokens > BUDGET
                chat.add(reply)
                seconds.append(time.perf_counter() - started)
    results.put((seconds, over))


def kill_midway(store: str, victim: Any, options: argparse.Namespace) -> int:
    """While it has jobs in hand. Returns how many."""
    held = "SELECT 1 FROM procrastinate_jobs WHERE status = 'doing' AND worker_id = 1"
    while execute(store, "SELECT coalesce(sum(length), 0) FROM recapper_conversations")[0][0] < (
        options.conversations * options.turns
    ):
        time.sleep(0.5)
    until(lambda: execute(store, held), 600)
    victim.kill()
    victim.join()
    return len(execute(store, held))


def audit(store: str, options: argparse.Namespace) -> dict[str, int]:
    histories = facts = summaries = 0
    with Memory(store, budget=BUDGET) as memory:
        for number in range(options.conversations):
            chat = memory.conversation(f"chat-{number}", user=f"user-{number}")
            histories += chat.history() != [m for turn in range(options.turns) for m in exchange(number, turn)]
            facts += [fact.value for fact in chat.facts() if fact.key == "user.city"] != [f"Town{number}"]
            summaries += all(summary.writer != "model" for summary in chat.summaries())
    return {
        "Histories that differ from what was sent": histories,
        "Conversations without their fact": facts,
        "Conversations without a model's summary": summaries,
        "Records stored twice": len(execute(store, DOUBLED)),
    }


def measure(store: str, options: argparse.Namespace) -> tuple[dict[str, object], dict[str, int]]:
    spawn = multiprocessing.get_context("spawn")

    def start(target: Any, *arguments: object) -> Any:
        process = spawn.Process(target=target, args=(store, *arguments), daemon=True)
        process.start()
        return process

    Queue(store).close()
    workers = []
    for count in (1, 2):  # in turn, so that the first is worker 1
        workers.append(start(work, options.latency))
        until(lambda count=count: len(execute(store, "SELECT 1 FROM procrastinate_workers")) == count, 600)
    rounds, results = spawn.Barrier(PROGRAMS), spawn.Queue()
    for program in range(PROGRAMS):
        start(serve, program, options, rounds, results)
    until(lambda: execute(store, "SELECT 1 FROM recapper_conversations LIMIT 1"), 600)
    started = time.perf_counter()
    orphaned = kill_midway(store, workers[0], options)
    served = [results.get(timeout=3600) for _ in range(PROGRAMS)]
    ended = time.perf_counter()
    while execute(store, "SELECT 1 FROM procrastinate_jobs LIMIT 1"):
        time.sleep(0.5)
    workers[1].kill()
    seconds = [each for timings, _ in served for each in timings]
    cuts = statistics.quantiles(seconds, n=100)
    figures: dict[str, object] = {
        "Turns": f"{len(seconds):,}",
        "Turns a second": f"{len(seconds) / (ended - started):.0f}",
        "A turn's median and 99th percentile, ms": f"{cuts[49] * 1000:.0f}, {cuts[98] * 1000:.0f}",
        "Jobs": f"{execute(store, 'SELECT last_value FROM procrastinate_jobs_id_seq')[0][0]:,}",
        "Jobs held by the worker when it was killed": orphaned,
        "From the last turn to an empty queue, s": f"{time.perf_counter() - ended:.0f}",
    }
    return figures, audit(store, options) | {"Contexts over the budget": sum(over for _, over in served)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=3, help="of each; it takes three to need a summary")
    parser.add_argument("--latency", type=float, default=0.1)
    options = parser.parse_args()
    with Server(durable=True) as server:
        figures, faults = measure(server.url(), options)
    print("| Measure | Result |\n|---|---|")
    for name, value in (figures | faults).items():
        print(f"| {name} | {value} |")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
