"""Following each detail through a replay, with no model."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from recapper.evaluation.case import Case
from recapper.evaluation.details import Needle, details_of, folded, held_by, searchable
from recapper.evaluation.replay import Step
from recapper.flow import Flow, wait
from recapper.formats import read
from recapper.memory.conversation import Conversation
from recapper.messages import Entry
from recapper.recall.hits import Hit

Fate: TypeAlias = Literal["context", "search", "lost"]
HITS = 5  # how far down the results a detail still counts as recoverable


@dataclass(frozen=True)
class Probe:
    detail: str
    fate: Fate  # at the end of the conversation
    said: int  # the position of the first message that holds it
    left: int | None = None  # the first turn without it, since it was last said
    query: str = ""  # what was searched for, if it came to that


class Probes:
    def __init__(self, case: Case) -> None:
        self._details = details_of(case)
        self._needles = [Needle(detail.text) for detail, _ in self._details]
        said = (held_by(searchable(parsed), self._needles) for _, parsed in case.script.said)
        self._listed = set[int]().union(*(bare for _, bare in said))  # the source too has them in a bare list
        self._left: list[int | None] = [None] * len(self._details)
        self._held: list[set[int]] = []  # the details in each message of the latest context
        self._present: set[int] = set()
        self._position = 0

    def watch(self, step: Step) -> None:
        self._held[step.unchanged :] = [self._among(searchable(r)) for r in step.parsed_messages[step.unchanged :]]
        beside = step.context.system and searchable(read({"role": "system", "content": step.context.system}))
        self._present = self._among(beside or "").union(*self._held)
        for n, (_, positions) in enumerate(self._details):
            times_said = bisect_right(positions, step.position)
            if times_said and positions[times_said - 1] > self._position:
                self._left[n] = None
            if times_said and n not in self._present:
                self._left[n] = self._left[n] or step.turn
        self._position = step.position

    def after_replay(self, chat: Conversation) -> Flow[list[Probe]]:
        probes = []
        for n, ((text, query), positions) in enumerate(self._details):
            if n in self._present:
                probes.append(Probe(text, "context", positions[0]))
                continue
            hits = yield from wait(partial(chat.search, query, HITS), partial(chat.asearch, query, HITS))
            found = any(self._needles[n].within(_text_of(hit)) for hit in hits)
            probes.append(Probe(text, "search" if found else "lost", positions[0], self._left[n], query))
        return probes

    def in_summary(self, summary: str) -> list[Probe]:
        """A summary on its own has no store behind it, so what it lacks is lost."""
        held = self._among(folded(summary))
        return [Probe(d.text, "context" if n in held else "lost", at[0]) for n, (d, at) in enumerate(self._details)]

    def _among(self, text: str) -> set[int]:
        held, bare = held_by(text, self._needles)
        return held - (bare - self._listed)


def _text_of(hit: Hit) -> str:
    return searchable(hit.record.parsed) if isinstance(hit.record, Entry) else folded(hit.text)
