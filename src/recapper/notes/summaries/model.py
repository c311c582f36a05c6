"""A summary by a model: map over chunks, then reduce in time order, with every step checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from recapper.errors import ModelError, ModelOverflowError
from recapper.flow import Flow, together
from recapper.notes.summaries.check import checked
from recapper.notes.summaries.quoting import quote_summary, said_in_text
from recapper.notes.writer import Writer, in_halves, repaired
from recapper.store.desk import Desk
from recapper.store.notes import Note, digest
from recapper.store.shelves import Shelf
from recapper.text.chunks import Chunk
from recapper.text.credentials import redact
from recapper.text.language import fill

# "quoted" where no model was asked. The others, from best to worst, say how the model fared.
Outcome: TypeAlias = Literal["quoted", "accepted", "repaired", "replaced"]
_SMALLEST_PART = 60  # tokens


class Written(NamedTuple):
    text: str
    writer: Literal["model", "quoting"]
    outcome: Outcome
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Draft(Note):
    """A finished chunk, kept until the summary that it is part of is stored."""

    SHELF: ClassVar[Shelf] = "draft"

    position: int = 0
    key: str
    text: str
    outcome: Outcome

    @property
    def lookup(self) -> str:
        return self.key


@dataclass
class MapReduce:
    writer: Writer
    desk: Desk | None = None  # where finished chunks are kept
    on_progress: Callable[[int, int], object] = lambda done, total: None
    values: Mapping[str, str] = field(default_factory=dict)  # for a template's other placeholders
    _steps: list[Written] = field(default_factory=list)
    _planned: int = 0

    def summarise(self, passages: Iterable[str], tokens: int, template: str | None = None) -> Flow[Written]:
        """`template` takes the place of the preset's, for the passages and for the parts alike."""
        found = self.writer.split(passages, 2 * tokens + self.writer.reply_room)
        share = tokens if len(found) == 1 else self._part_size(tokens)
        parts = yield from self._level(found, share, partial(self._map, template=template))
        return (yield from self.reduce([part.text for part in parts], tokens, template, final=share == tokens))

    def reduce(
        self, texts: list[str], tokens: int, template: str | None = None, *, final: bool = False
    ) -> Flow[Written]:
        """`final` says that a lone text is a summary of the right size already."""
        template = template or self.writer.settings.reduce_prompt or self._template("reduce")
        while len(texts) > 1 or (texts and not final):
            found = self.writer.split(texts, 2 * tokens + self.writer.reply_room, whole=True)
            final = len(found) == 1
            step = partial(self._write, template=template)
            parts = yield from self._level(found, tokens if final else self._part_size(tokens), step)
            if len(parts) >= len(texts) and len(parts) > 1:  # the window holds too little to gain anything
                parts, final = [self._quote("\n".join(texts), tokens, "The model's window is too small.")], True
                self._steps += parts
            texts = [part.text for part in parts]
        outcomes = {step.outcome for step in self._steps}
        worst: Outcome = "replaced" if "replaced" in outcomes else "repaired" if "repaired" in outcomes else "accepted"
        problems = tuple(dict.fromkeys(problem for step in self._steps for problem in step.problems))[:10]
        return Written("".join(texts), self._steps[-1].writer if self._steps else "quoting", worst, problems)

    def _level(
        self, found: Sequence[Chunk], tokens: int, write: Callable[[str, int], Flow[Written]]
    ) -> Flow[list[Written]]:
        def kept(chunk: Chunk) -> Flow[Written]:
            return self._drafted(chunk.text, tokens, write) if len(found) > 1 else write(chunk.text, tokens)

        def step(chunk: Chunk) -> Flow[list[Written]]:
            try:
                parts = yield from in_halves(chunk, kept)
            except ModelOverflowError as error:
                self.writer.meter.fail(error)
                parts = [self._quote(chunk.text, tokens, str(error))]
            self._steps += parts
            self._planned += len(parts) - 1
            self.on_progress(len(self._steps), self._planned + (len(found) > 1))
            return parts

        self._planned += len(found)
        return [part for parts in (yield from together(map(step, found))) for part in parts]

    def _drafted(self, source: str, tokens: int, write: Callable[[str, int], Flow[Written]]) -> Flow[Written]:
        if self.desk is None:
            return (yield from write(source, tokens))
        settings = self.writer.settings
        key = digest(repr((self.writer.model, settings.preset, settings.summary_prompt, tokens, source)))
        if draft := (yield from self.desk.transact(lambda tx: tx.notes.find(Draft, key))):
            return Written(draft.text, "model", draft.outcome)
        part = yield from write(source, tokens)
        if part.writer == "model":
            yield from self.desk.transact(
                lambda tx: tx.notes.write([Draft(key=key, text=part.text, outcome=part.outcome)])
            )
        return part

    def _map(self, source: str, tokens: int, template: str | None) -> Flow[Written]:
        settings = self.writer.settings
        template = template or settings.summary_prompt
        if template or settings.preset != "support" or settings.one_pass:
            return (yield from self._write(source, tokens, template or self._template("summary")))
        passes = (self._write(source, tokens, self._template(name)) for name in ("support_facts", "support_emotions"))
        facts, emotions = yield from together(passes)
        self._steps += [facts, emotions]
        self._planned += 2
        return (yield from self._write(f"{facts.text}\n\n{emotions.text}", tokens, self._template("support_merge")))

    def _write(self, source: str, tokens: int, template: str) -> Flow[Written]:
        def attempt(problems: str) -> Flow[str]:
            reply = yield from self.writer.ask(template, source, tokens, repair=problems, json=False, **self.values)
            return (yield from checked(self.writer, redact(reply), source, tokens, template))

        try:
            text, problems = yield from repaired(attempt)
        except ModelOverflowError:
            raise
        except ModelError as error:
            self.writer.meter.fail(error)
            return self._quote(source, tokens, getattr(error, "advice", str(error)))
        return Written(text, "model", "repaired" if problems else "accepted", tuple(problems.splitlines()))

    def _quote(self, source: str, tokens: int, why: str) -> Written:
        text = quote_summary(said_in_text(source), tokens, self.writer.count)
        return Written(text, "quoting", "replaced", tuple(why.splitlines()))

    def _template(self, name: str) -> str:
        preset = self.writer.settings.preset
        shape = self.writer.template(f"shape_{preset if preset in ('agent', 'support') else 'general'}")
        return fill(self.writer.template(name), shape=shape, rules=self.writer.template("rules"))

    def _part_size(self, tokens: int) -> int:
        """Small enough that several fit one reducing prompt."""
        return max(min(tokens, self.writer.reply_room // 2), _SMALLEST_PART)
