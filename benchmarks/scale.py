"""What recapper costs as histories grow, with default settings and no model: python benchmarks/scale.py [PART ...]

The text is generated, with words as unevenly frequent as real ones, unless --data names a folder with the crosswoz,
locomo and sgd data sets. Those are repeated to reach the sizes asked for.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate, cycle, islice
from pathlib import Path
from typing import Any

from peers.corpora import Data, DataError

from recapper import Memory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres import Server, execute

BUDGET, SMALL, BATCH = 8000, 1000, 500
LANGUAGES = ("English", "Chinese")
Messages = Iterator[dict[str, str]]


def generated(language: str) -> Iterator[str]:
    chance, english = random.Random(0), language == "English"
    letters = "abcdefghilmnoprstu" if english else [chr(0x4E00 + n) for n in range(2500)]
    words = ["".join(chance.choices(letters, k=chance.randint(*((3, 9) if english else (1, 3))))) for _ in range(30000)]
    weights = list(accumulate(1 / (rank + 20) for rank in range(len(words))))
    while True:
        said = chance.choices(words, cum_weights=weights, k=chance.randint(6, 30))
        yield " ".join(said) + chance.choice(".?") if english else "".join(said) + chance.choice("。？")


def public(language: str, data: Path) -> Iterator[str]:
    records = Data(data).records
    if language == "Chinese":
        return cycle(m["content"] for r in records("crosswoz") for m in r["messages"])
    sittings = [s for r in records("locomo") for s in r["conversation"].values() if isinstance(s, list)]
    return cycle(
        [t["text"] for s in sittings for t in s] + [t["utterance"] for r in records("sgd") for t in r["turns"]]
    )


def timed(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return (clock() - started) * 1000


def table(*rows: tuple[object, ...]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], "", sep="\n", flush=True)


class Bench:
    def __init__(self, options: argparse.Namespace, server: Server | None) -> None:
        self.options, self.server = options, server
        # A server's work is not this process's CPU time.
        self.clock, self.unit = (time.perf_counter, "ms") if server else (time.process_time, "ms of CPU")

    def messages(self, language: str) -> Messages:
        texts = public(language, self.options.data) if self.options.data else generated(language)
        return ({"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), texts))

    @contextmanager
    def store(self) -> Iterator[str]:
        with self.server.database() if self.server else tempfile.TemporaryDirectory() as place:
            yield place if self.server else f"{place}/store.db"

    def turn(self) -> None:
        """Two adds and a context. The sizes take turns, so that both meet the same load on the machine."""
        rows = []
        for language in LANGUAGES:
            with ExitStack() as stack:
                runs = []
                for size in (SMALL, self.options.messages):
                    memory = stack.enter_context(Memory(stack.enter_context(self.store()), budget=BUDGET))
                    chat, messages = memory.conversation("chat"), self.messages(language)
                    for _ in range(size // BATCH):
                        chat.add(list(islice(messages, BATCH)))
                        chat.context()
                    runs.append((chat, messages, [], []))
                for _ in range(self.options.turns):
                    for chat, messages, costs, recalled in runs:
                        started = self.clock()
                        chat.add(next(messages))
                        recalled.append(bool(chat.context().report.recalled))
                        chat.add(next(messages))
                        costs.append((self.clock() - started) * 1000)
                small, large = (statistics.mean(costs) for _, _, costs, _ in runs)
                recalling = statistics.mean(found for *_, recalled in runs for found in recalled)
                erasing = timed(lambda: memory.erase(conversation="chat"), time.perf_counter)  # noqa: B023
            cells = f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}", f"{recalling:.0%}", f"{erasing / 1000:.1f}"
            rows.append((language, *cells))
        sizes = (f"Turn at {size:,}, {self.unit}" for size in (SMALL, self.options.messages))
        table(("Text", *sizes, "Ratio", "Turns with recall", "Erasing the larger, s"), *rows)

    def size(self) -> None:
        """Turn by turn, as a live store grows, in conversations of 1,000 messages."""
        rows = []
        for language in LANGUAGES:
            with self.store() as store:
                with Memory(store, budget=BUDGET) as memory:
                    empty, text = self.bytes_in(store) if self.server else 0, 0
                    for number, message in enumerate(islice(self.messages(language), 3 * SMALL)):
                        chat = memory.conversation(f"chat-{number // SMALL}")
                        chat.add(message)
                        text += len(message["content"].encode())
                        if message["role"] == "user":
                            chat.context()
                rows.append((language, f"{text / (3 * SMALL):.0f}", f"{(self.bytes_in(store) - empty) / text:.1f}"))
        table(("Text", "Bytes in a message", "Bytes stored for each"), *rows)

    def bytes_in(self, store: str) -> int:
        if not self.server:
            return sum(file.stat().st_size for file in Path(store).parent.iterdir())
        sizes = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return int(execute(store, sizes)[0][0])

    def memory(self) -> None:
        """Conversations of 200 messages, each used once."""
        marks, messages, resident = [], self.messages("English"), []
        with self.store() as store, Memory(store, budget=BUDGET) as memory:
            for number in range(1, self.options.conversations + 1):
                memory.conversation(f"chat-{number}").fit(list(islice(messages, 200))[:-1])
                if number == 1 or number % (self.options.conversations // 4) == 0:
                    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])
                    marks.append(f"{number:,}")
                    resident.append(int(kilobytes) // 1024)
        table(("Conversations", *marks), ("Resident memory, MiB", *resident))

    def fit(self) -> None:
        """The history is one turn longer at each call. LangChain's trigger is out of reach, so it only counts."""
        from langchain.agents.middleware import SummarizationMiddleware
        from langchain_core.language_models import FakeListChatModel
        from langchain_core.messages import convert_to_messages

        peer = SummarizationMiddleware(FakeListChatModel(responses=["unused"]), trigger=("tokens", 10**9))
        rows = []
        for language in LANGUAGES:
            messages = self.messages(language)
            history = list(islice(messages, 10_001))
            state: Any = {"messages": convert_to_messages(history)}
            with self.store() as store, Memory(store, budget=BUDGET) as memory:
                chat, ours, theirs = memory.conversation("chat"), [], []
                chat.fit(history)
                peer.before_model(state, None)
                for _ in range(self.options.turns):
                    history += (new := list(islice(messages, 2)))
                    state["messages"] += convert_to_messages(new)
                    ours.append(timed(lambda: chat.fit(history)))  # noqa: B023
                    theirs.append(timed(lambda: peer.before_model(state, None)))  # noqa: B023
            rows.append((language, f"{statistics.mean(ours):.1f}", f"{statistics.mean(theirs):.1f}"))
        table(("10,000 messages", "fit, ms of CPU", "LangChain's check, ms of CPU"), *rows)

    def imports(self) -> None:
        """The median of seven fresh interpreters."""
        lines = (
            "import recapper",
            "import recapper; recapper.Memory(':memory:', budget=8000)",
            "from langchain.agents.middleware import SummarizationMiddleware",
        )
        program = "import time; started = time.process_time(); {}; print(time.process_time() - started)"
        runs = [
            [float(subprocess.check_output([sys.executable, "-c", program.format(x)])) for x in lines] for _ in range(7)
        ]
        costs = [statistics.median(seconds) * 1000 for seconds in zip(*runs, strict=True)]
        rows = (
            (f"`{line}`", f"{cost:.0f}", f"{cost / costs[-1]:.2f}") for line, cost in zip(lines, costs, strict=True)
        )
        table(("Statement", "ms of CPU", "Share of LangChain's"), *rows)


def main() -> None:
    parts = ("memory", "turn", "fit", "size", "imports")  # memory first, while the process is fresh
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--postgres", action="store_true", help="use a throwaway server in place of SQLite")
    parser.add_argument("--messages", type=int, default=100_000, help="in the larger history")
    parser.add_argument("--turns", type=int, default=150, help="that are timed")
    parser.add_argument("--conversations", type=int, default=600)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    with ExitStack() as stack:
        bench = Bench(options, stack.enter_context(Server(durable=True)) if options.postgres else None)
        for part in parts:
            if part in (options.parts or parts):
                getattr(bench, part)()


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
