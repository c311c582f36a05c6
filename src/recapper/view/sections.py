"""The lines that each section of the memory block could hold, the most important first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recapper.notes.attempts import Attempt
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import CORRECTION, Fact
from recapper.notes.files import Files
from recapper.notes.signals.signal import Signal
from recapper.notes.summaries.quoting import Said, said_in_text
from recapper.notes.summaries.tree import Summary
from recapper.text.clip import abridge
from recapper.text.language import Language, cue, hanging, label, labelled
from recapper.text.salience import Piece, by_detail, trimmed
from recapper.text.sentences import clauses, sentences, squeeze
from recapper.text.tokens import CountTokens

_TURNING_POINTS = 5


class Line(NamedTuple):
    """Lines of one row are written together, after its prefix."""

    row: tuple[int, ...]
    text: str
    column: int = 0
    prefix: str = "- "
    joint: str = ""
    point: str = ""  # where given, the line is needless once another section holds these words


class Offer(NamedTuple):
    section: str
    weight: float  # its share of the room, against the others that still have something to say
    lines: Iterator[Line]


@dataclass(frozen=True)
class Material:
    conversation: str
    request: str  # which is sent beside the block
    facts: Sequence[Fact]
    signals: Sequence[Signal]
    attempts: Sequence[Attempt]
    files: Files
    episodes: Sequence[Episode]
    summaries: Sequence[Summary]


@dataclass(frozen=True)
class Sections:
    material: Material
    language: Language
    count: CountTokens

    def offers(self, sections: frozenset[str]) -> list[Offer]:
        """In the order that they are written."""
        quoting_user = "statements" in sections and bool(self._facts("statement"))
        every = [
            Offer("instructions", 20, self._instructions()),
            Offer("facts", 30, self._keyed(pinned=True)),
            Offer("facts", 6, self._keyed(pinned=False)),
            Offer("signals", 20, self._signals()),
            Offer("failures", 8, self._failures(passed=False)),
            Offer("failures", 0.01, self._failures(passed=True)),
            Offer("files", 3, self._files()),
            Offer("statements", 8, self._statements()),
            Offer("identifiers", 8, self._identifiers("user")),
            Offer("identifiers", 1.5, self._identifiers("assistant")),
            Offer("identifiers", 10, self._identifiers("tool")),
            Offer("episodes", 1, self._episodes()),
            Offer("summaries", 20, self._written_summaries()),
            Offer("summaries", 1.5 if "statements" in sections else 8, self._quoted_summaries(quoting_user)),
        ]
        return [offer for offer in every if offer.section in sections]

    def _facts(self, kind: str) -> list[Fact]:
        return [fact for fact in self.material.facts if fact.kind == kind]

    def _bullet(self, fact: Fact) -> str:
        return "- " if fact.conversation == self.material.conversation else f"- ({label(self.language, 'elsewhere')}) "

    def _instructions(self) -> Iterator[Line]:
        for row, fact in reversed(list(enumerate(self._facts("instruction")))):
            yield Line((row,), hanging(fact.value), prefix=self._bullet(fact))

    def _keyed(self, pinned: bool) -> Iterator[Line]:
        facts = [(row, fact) for row, fact in enumerate(self._facts("fact")) if (fact.writer == "program") == pinned]
        for row, fact in sorted(facts, key=lambda f: (not f[1].key.startswith(("intent", "active", "user")), -f[0])):
            bullet = self._bullet(fact) if fact.key.startswith(("intent", "active")) else "- "
            yield Line((row,), labelled(self.language, fact.key, fact.value), prefix=bullet)

    def _signals(self) -> Iterator[Line]:
        language = self.language
        unresolved = {s.kind: s for s in self.material.signals if s.urgent and not s.resolved}
        for rank, signal in enumerate(sorted(unresolved.values(), key=lambda signal: -signal.severity)):
            name = label(language, "unresolved", kind=label(language, signal.kind))
            yield Line((1, signal.position, rank), labelled(language, name, f"“{squeeze(signal.quote)}”"))
        if turns := [signal for signal in self.material.signals if signal.turning_point][-_TURNING_POINTS:]:
            path = "→".join(label(language, signal.kind) for signal in turns)
            yield Line(
                (0,), labelled(language, label(language, "mood"), f"{path} “{abridge(squeeze(turns[-1].quote), 60)}”")
            )

    def _failures(self, passed: bool) -> Iterator[Line]:
        for row, attempt in sorted(enumerate(self.material.attempts), key=lambda pair: -pair[1].position):
            if attempt.passed == passed:
                yield Line((row,), attempt.line(self.language))

    def _files(self) -> Iterator[Line]:
        for row, name in enumerate(("changed", "read")):
            prefix = f"- {label(self.language, name)}{label(self.language, 'separator')}"
            for column, path in reversed(list(enumerate(getattr(self.material.files, name)))):
                yield Line((row,), path, column, prefix, ", ")

    def _statements(self) -> Iterator[Line]:
        """Corrections come first, so that nothing is quoted without what corrected it."""
        lines, pieces = [], []
        for row, fact in enumerate(self._facts("statement")):
            for column, text in enumerate(_parts(fact)):
                lines.append(Line((row,), text, column, self._bullet(fact)))
                worth = 100 if fact.weight == CORRECTION else 3 if fact.weight else _worth(text)
                pieces.append(Piece(text, self.count(text), worth))
        yield from (lines[i] for i in by_detail(pieces))

    def _identifiers(self, role: str) -> Iterator[Line]:
        """The user's first and latest alike; of the rest, the latest."""
        facts = self._facts("identifier")
        rows = {(fact.conversation, fact.position, fact.subject): row for row, fact in enumerate(facts)}
        chosen = [(i, fact) for i, fact in enumerate(facts) if _role(fact) == role]
        order = sorted(range(len(chosen)), key=lambda n: min(n, len(chosen) - 1 - n) if role == "user" else -n)
        for column, fact in (chosen[n] for n in order):
            who = fact.subject if role == "tool" else label(self.language, role)
            point = "" if role == "tool" else fact.value
            prefix = self._bullet(fact) + who + label(self.language, "separator")
            yield Line((rows[fact.conversation, fact.position, fact.subject],), fact.quote, column, prefix, "; ", point)

    def _episodes(self) -> Iterator[Line]:
        """How each task last stood."""
        latest = {episode.goal: episode for episode in self.material.episodes if episode.action}
        for episode in sorted(latest.values(), key=lambda episode: -episode.position):
            yield Line((episode.position,), episode.line(self.language, failures=False))

    def _written_summaries(self) -> Iterator[Line]:
        for summary in reversed(self.material.summaries):
            if summary.writer == "model":
                yield Line(
                    (summary.position,), hanging(summary.text), prefix=f"(#{summary.start}–#{summary.position}) "
                )

    def _quoted_summaries(self, without_user: bool) -> Iterator[Line]:
        """The user's own words are left to the statements or the request, and the reading of files to their list."""

        def is_elsewhere(said: Said) -> bool:
            if said.speaker.startswith(label(self.language, "call")):
                return any(path in said.text for path in self.material.files.read)
            opening = "".join(sentences(said.text)[:1]).strip()
            return said.speaker.startswith(label(self.language, "user")) and (
                without_user or opening in self.material.request
            )

        lines = [
            Line((summary.position, n), said.text, prefix=said.speaker)
            for summary in self.material.summaries
            if summary.writer == "quoting"
            for n, said in enumerate(said_in_text(summary.text))
            if not is_elsewhere(said)
        ]
        lines = list({line.text: line for line in lines}.values())
        yield from (lines[i] for i in by_detail([Piece(line.text, self.count(line.text)) for line in lines]))


def _parts(statement: Fact) -> list[str]:
    """What may be quoted apart. A clause would mislead without its condition, its denial, or what it corrects."""
    if statement.weight == CORRECTION:
        return [statement.value]

    def whole(sentence: str) -> object:
        return cue("facts", "condition").search(sentence) or cue("facts", "hearsay").search(sentence)

    return [trimmed(part) for s in sentences(statement.value) for part in ([s] if whole(s) else clauses(s))]


def _role(identifier: Fact) -> str:
    return identifier.subject if identifier.subject in ("user", "assistant") else "tool"


def _worth(text: str) -> float:
    return 0.6 if cue("facts", "question").search(text) else 1.5 if cue("facts", "condition").search(text) else 1
