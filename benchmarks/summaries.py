"""What a slow summariser adds to a turn, and how summarising grows with the size of a log."""

import argparse
import random
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from recapper import Memory, summarize
from recapper.messages import Message
from recapper.text.language import label

THINGS = ("kettle", "lamp", "desk", "printer", "jacket", "router", "camera", "mattress", "bicycle", "monitor")
TROUBLES = ("came late", "has a cracked case", "was sent to my old flat", "is the wrong colour", "stopped working")
SUMMARY = "The orders were checked with the depot."
QUOTATIONS = label("en", "section_quotations")  # heads whatever no model has read yet


def exchange(rng: random.Random) -> list[Message]:
    thing, order, days = rng.choice(THINGS), f"ORD-{rng.randrange(10**7)}", rng.randint(2, 30)
    asked = f"The {thing} in order {order} {rng.choice(TROUBLES)}. I paid {rng.randint(9, 900)} dollars for it."
    answer = f"I have checked order {order} with the depot. Another {thing} should reach you within {days} days."
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]


def instant(messages: list[Message]) -> str:
    """Answers the call for a conversation's notes, the calls of `summarize`, and the check of each."""
    prompt = messages[0]["content"]
    if "\n## State\n" in prompt:
        return "OK" if len(messages) > 1 else f"## State\n{SUMMARY}\n## Log\n{SUMMARY}\n## Older\n{SUMMARY}"
    return '{"claims": []}' if "Reply with JSON" in prompt else SUMMARY


def turn_times(args: argparse.Namespace, model: bool, background: bool) -> tuple[list[float], list[float], str]:
    """Each turn's time by the clock and in CPU, and how many compactions had a model's summary up to their cut.

    The CPU time is the whole process's, so it includes any background thread that the turn had to share with.
    """

    def slow(messages: list[Message]) -> str:
        time.sleep(args.delay)
        return instant(messages)

    rng, clock, cpu, ready = random.Random(0), [], [], []
    settings = {"budget": args.budget, "model": slow if model else None, "background": background}
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "chats.db"), **settings) as memory:
        chat = memory.conversation("benchmark")
        for _ in range(args.turns):
            asked, answer = exchange(rng)
            started, used = time.perf_counter(), time.process_time()
            chat.add(asked)
            context = chat.context()
            clock.append(time.perf_counter() - started)
            cpu.append(time.process_time() - used)
            chat.add(answer)
            if context.report.compacted:
                ready.append(QUOTATIONS not in context.report.memory)
            time.sleep(args.pause)
        memory.wait()
    return clock, cpu, f"{sum(ready)} of {len(ready)}"


def waiting(args: argparse.Namespace) -> None:
    print("| Summariser | Clock, ms: median | Slowest 1% | CPU, ms: median | Slowest 1% | Summaries ready |")
    print("|---" * 6 + "|")
    slow = f"{args.delay:g} s a call"
    modes = {"none": (False, False), f"{slow}, background": (True, True), f"{slow}, waited for": (True, False)}
    # They mostly sleep. Side by side, each meets the same load on the machine.
    with ProcessPoolExecutor(len(modes), get_context("spawn")) as pool:
        runs = {name: pool.submit(turn_times, args, *mode) for name, mode in modes.items()}
    for name, run in runs.items():
        clock, cpu, ready = run.result()
        print(f"| {name} | {median_and_slowest(clock)} | {median_and_slowest(cpu)} | {ready} |", flush=True)


def median_and_slowest(seconds: list[float]) -> str:
    slowest = sorted(seconds)[-max(len(seconds) // 100, 1) :]
    return f"{1000 * statistics.median(seconds):,.0f} | {1000 * statistics.mean(slowest):,.0f}"


def summarise_log(megabytes: float, with_model: bool) -> tuple[float, float, int]:
    """CPU seconds, the rise in peak resident megabytes, and calls. The peak needs a process of its own."""
    rng, log, size = random.Random(0), [], 0
    while size < megabytes * 1e6:
        log += (messages := exchange(rng))
        size += sum(len(message["content"]) for message in messages)
    model = instant if with_model else None
    summarize(log[:20], model)  # imports and compiled patterns are no part of the growth
    before, start = peak_megabytes(), time.process_time()
    summary = summarize(log, model)
    if summary.outcome != ("accepted" if with_model else "quoted"):
        raise SystemExit(f"The summary was {summary.outcome}: {summary.problems}")
    return time.process_time() - start, peak_megabytes() - before, summary.usage.calls


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def growth(args: argparse.Namespace) -> None:
    print("| Writer | Log, MB | CPU, s | s per MB | Peak memory added, MB | MB per MB | Calls |")
    print("|---" * 7 + "|")
    for name, with_model in (("quoting", False), ("instant model", True)):
        for size in args.megabytes:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, peak, calls = pool.submit(summarise_log, size, with_model).result()
            figures = f"{seconds:.1f} | {seconds / size:.2f} | {peak:.0f} | {peak / size:.1f}"
            print(f"| {name} | {size:g} | {figures} | {calls} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["waiting", "growth"])
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--delay", type=float, default=5, help="seconds that the summariser takes for a call")
    parser.add_argument("--pause", type=float, default=0.3, help="seconds between turns")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 2, 5, 10])
    args = parser.parse_args()
    for table in (waiting, growth):
        if args.only in (None, table.__name__):
            table(args)
            print()


if __name__ == "__main__":
    main()
