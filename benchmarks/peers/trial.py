"""One contender at one budget, and the figures that every task has in common."""

import html
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple, TypeAlias

from peers import wire
from peers.contenders import Contender, StandIn
from peers.wire import Message

Figures: TypeAlias = dict[str, Any]
Make: TypeAlias = Callable[[int, Path], Contender]
_CACHED_REQUESTS = 10  # how far back a whole-request cache looks


class Step(NamedTuple):
    history: list[Message]
    request: list[Message]
    reply: Message  # that the real agent gave


class Trial:
    def __init__(self, make: Make, budget: int, folder: Path) -> None:
        self._make, self.budget, self._folder = make, budget, folder
        self._sums: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._paid: defaultdict[str, float] = defaultdict(float)  # in uncached input tokens
        self._seconds: list[float] = []

    @contextmanager
    def conversation(self) -> Iterator[Contender]:
        with closing(self._make(self.budget, self._folder)) as contender:
            yield contender
        self._seconds += contender.seconds

    def ask(self, contender: Contender, history: list[Message]) -> list[Message]:
        """The request, judged. One that was refused is empty."""
        request = contender.fit(history)
        self._sums["requests"] += 1
        if request is None:
            self._sums["refused"] += 1
            return []
        self._sums["over"] += wire.tokens(request) > self.budget
        self._sums["blind"] += not wire.ends_with(request, history[-1])
        self._faults.update(filter(None, [wire.fault(request)]))
        return deepcopy(request)

    def replay(self, messages: list[Message]) -> list[Step]:
        """A request wherever the assistant is about to speak."""
        with self.conversation() as contender:
            ends = [end for end, message in enumerate(messages) if end and message["role"] == "assistant"]
            steps = [Step(messages[:end], self.ask(contender, messages[:end]), messages[end]) for end in ends]
        last, earlier = Step([], [], {}), deque[list[Message]](maxlen=_CACHED_REQUESTS)
        for step in steps:
            if step.request:
                self._paid["prefix"] += wire.price(step.request, last.request)
                self._paid["whole"] += wire.price_whole(step.request, earlier)
                self._paid["everything"] += wire.price(step.history, last.history)
                earlier.append(step.request)
                last = step
        self._sums["history"] += wire.tokens(steps[-1].history)
        self._sums["bytes"] += len(json.dumps(steps[-1].history, ensure_ascii=False).encode())
        self._note_summaries(contender.summariser, last)
        return steps

    def figures(self) -> Figures:
        sums, paid = self._sums, self._paid
        stored = sum(file.stat().st_size for file in self._folder.rglob("*") if file.is_file())
        return {
            **{name: sums[name] for name in ("requests", "over", "blind", "refused")},
            "invalid": self._faults.total(),
            "faults": dict(self._faults),
            "cost": _ratio(paid["prefix"], paid["everything"]),
            "cost_whole": _ratio(paid["whole"], paid["everything"]),
            "cost_summariser": _ratio(sums["read"] + wire.OUTPUT * sums["written"], paid["everything"]),
            "mean_ms": 1000 * fmean(self._seconds),
            "median_ms": 1000 * median(self._seconds),
            "storage": _ratio(stored, sums["bytes"]),
            "reached": _ratio(sums["reached"], sums["removed"]),
            "read": _ratio(sums["read"], sums["history"]),
        }

    def _note_summaries(self, summariser: StandIn, last: Step) -> None:
        """Of the lines that the last request lacks, how much was ever in a prompt that asked for a summary."""
        kept, shown = wire.readable(last.request), wire.spaced(" ".join(summariser.prompts))
        shown += html.unescape(shown)  # LangChain writes messages as XML
        lines = Counter(wire.spaced(line) for message in last.history for line in wire.content(message).splitlines())
        for line, times in lines.items():
            if line not in kept:
                self._sums["removed"] += times * len(line)
                self._sums["reached"] += times * len(line) * (line in shown)
        self._sums["read"] += sum(map(wire.o200k, summariser.prompts + summariser.others))
        self._sums["written"] += sum(map(wire.o200k, summariser.replies))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
