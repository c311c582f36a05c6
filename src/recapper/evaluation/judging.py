"""A model as judge. It lists the source's key points before it sees a summary, so no summary can shape the list."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from recapper.errors import BadReplyError, ModelError, ModelOverflowError, SettingsError
from recapper.evaluation.case import Case
from recapper.flow import Flow, arun, run, together
from recapper.memory.standalone import Source
from recapper.models import Meter, Model
from recapper.notes.context import NoteContext, in_halves, repaired
from recapper.settings import Settings
from recapper.text.chunks import Chunk
from recapper.text.credentials import redact
from recapper.text.markup import MEMORY, enclose
from recapper.text.sentences import squeeze
from recapper.text.tokens import estimate

Mark: TypeAlias = Literal["kept", "missing", "contradicted"]
Winner: TypeAlias = Literal["a", "b", "tie"]
MOST_POINTS = 15
_SWAPPED: dict[Winner, Winner] = {"a": "b", "b": "a", "tie": "tie"}


class Point(NamedTuple):
    text: str
    mark: Mark


@dataclass(frozen=True)
class Judgement:
    score: float | None = None  # from 1 to 5; None if the judge failed
    reasons: str = ""
    points: tuple[Point, ...] = ()
    error: str | None = None
    usage: Meter = field(default_factory=Meter)


@dataclass(frozen=True)
class Comparison:
    winner: Winner | None = None  # a tie unless both orders agree; None if the judge failed
    votes: tuple[Winner, ...] = ()  # with `a` shown first, then with `b` shown first
    reasons: tuple[str, ...] = ()  # in each, "A" is the one that was shown first
    tokens: tuple[int, int] = (0, 0)  # the lengths of `a` and `b`
    error: str | None = None
    usage: Meter = field(default_factory=Meter)


def judge(summary: str, source: Source, model: Any) -> Judgement:
    return run(Judge(model).mark(summary, Case(source)))


async def ajudge(summary: str, source: Source, model: Any) -> Judgement:
    return await arun(Judge(model).mark(summary, Case(source)))


def compare(a: str, b: str, source: Source, model: Any) -> Comparison:
    """Which summary holds more of the source's key points. Judges favour the first, so both orders are tried."""
    return run(Judge(model).compare(a, b, Case(source)))


async def acompare(a: str, b: str, source: Source, model: Any) -> Comparison:
    return await arun(Judge(model).compare(a, b, Case(source)))


@dataclass
class _Points:
    points: list[str]


@dataclass
class _Marked:
    point: int
    mark: str


@dataclass
class _Marks:
    marks: list[_Marked]
    reasons: str | list[str]
    score: bool | float  # so that `true` is not read as 1


@dataclass
class _Choice:
    reasons: str | list[str]
    winner: str


class Judge:
    """It remembers each source's points, so every summary of that source is held to the same list."""

    def __init__(self, model: Any, *, base_url: str | None = None, timeout: float | None = None) -> None:
        """A `Model` keeps its own options."""
        if model is None:
            raise SettingsError('A judge is a model: "provider:name", a LangChain model or a function.')
        options: dict[str, Any] = {"base_url": base_url, "temperature": 0 if isinstance(model, str) else None}
        options |= {} if timeout is None else {"timeout": timeout}
        self.model = model if isinstance(model, Model) else Model(model, **options)
        self._points: dict[str, list[str]] = {}

    def points(self, case: Case, meter: Meter) -> Flow[list[str]]:
        """A long source is read in parts, and the parts' points are read again until they are one list."""
        writer, lines = self._writer(case, meter), case.text.splitlines()
        while case.text not in self._points:
            chunks = writer.split(lines, writer.reply_room, whole=True)
            found = yield from together(in_halves(chunk, lambda part: _list(writer, part)) for chunk in chunks)
            lists = [points for halves in found for points in halves]
            before, lines = lines, [point for points in lists for point in points]
            if not lines:
                raise BadReplyError("The judge listed no key points.")
            if len(lists) == 1:
                self._points[case.text] = lines
            elif len("".join(lines)) >= len("".join(before)):
                raise ModelOverflowError("The judge's window is too small for this source.")
        return self._points[case.text]

    def mark(self, summary: str, case: Case) -> Flow[Judgement]:
        writer = self._writer(case, Meter())
        try:
            points = yield from self.points(case, writer.meter)
            return (yield from repaired(lambda why: _mark(writer, points, summary, why)))[0]
        except ModelError as error:
            return Judgement(error=str(error), usage=writer.meter)

    def compare(self, a: str, b: str, case: Case) -> Flow[Comparison]:
        writer, tokens = self._writer(case, Meter()), (estimate(a), estimate(b))
        if not (a.strip() and b.strip()):
            return Comparison(error="A blank summary cannot be compared.")
        try:
            points = yield from self.points(case, writer.meter)
            first, _ = yield from repaired(lambda why: _choose(writer, points, a, b, why))
            second, _ = yield from repaired(lambda why: _choose(writer, points, b, a, why))
        except ModelError as error:
            return Comparison(tokens=tokens, error=str(error), usage=writer.meter)
        votes = first[0], _SWAPPED[second[0]]
        winner = votes[0] if votes[0] == votes[1] else "tie"
        return Comparison(winner, votes, (first[1], second[1]), tokens, usage=writer.meter)

    def _writer(self, case: Case, meter: Meter) -> NoteContext:
        return NoteContext(Settings(budget=1), self.model, estimate, case.language, meter)


def _list(writer: NoteContext, chunk: Chunk) -> Flow[list[str]]:
    reply, _ = yield from repaired(
        lambda why: writer.ask_json("judge_points", chunk.text, _Points, repair=why, most=MOST_POINTS)
    )
    return list(dict.fromkeys(filter(None, map(squeeze, reply.points))))


def _mark(writer: NoteContext, points: list[str], summary: str, why: str) -> Flow[Judgement]:
    reply = yield from writer.ask_json("judge_marks", _numbered(points), _Marks, repair=why, summary=_shown(summary))
    marked = sorted(reply.marks, key=lambda each: each.point)
    if [each.point for each in marked] != list(range(1, len(points) + 1)):
        raise BadReplyError(f"The judge must mark each of the {len(points)} points once, by its number.")
    if isinstance(reply.score, bool) or not 1 <= reply.score <= 5:
        raise BadReplyError("The judge's score must be from 1 to 5.")
    marks = tuple(Point(point, _one_of(Mark, each.mark)) for point, each in zip(points, marked, strict=True))
    return Judgement(reply.score, _reasons(reply.reasons), marks, usage=writer.meter)


def _choose(writer: NoteContext, points: list[str], a: str, b: str, why: str) -> Flow[tuple[Winner, str]]:
    reply = yield from writer.ask_json("judge_pair", _numbered(points), _Choice, repair=why, a=_shown(a), b=_shown(b))
    return _one_of(Winner, reply.winner), _reasons(reply.reasons)


def _one_of(allowed: Any, word: str) -> Any:
    if (word := word.strip().lower()) not in get_args(allowed):
        raise BadReplyError(f"The judge must answer with one of: {', '.join(get_args(allowed))}.")
    return word


def _reasons(given: str | list[str]) -> str:
    if not (text := squeeze(given if isinstance(given, str) else " ".join(given))):
        raise BadReplyError("The judge must give its reasons.")
    return text


def _numbered(points: list[str]) -> str:
    return "\n".join(f"{number}. {point}" for number, point in enumerate(points, 1))


def _shown(summary: str) -> str:
    return enclose(MEMORY, redact(summary) or " ")
