"""A summary by a model: map over chunks, then reduce in time order, with every step checked."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, NamedTuple, TypeAlias, get_args

from recapper.errors import BadReplyError, ModelError, ModelOverflowError
from recapper.flow import Flow, together, wait
from recapper.notes.checks.summary import checked
from recapper.notes.context import NoteContext, in_halves, repaired
from recapper.notes.summaries.prompts import Prompts, summary_prompts
from recapper.notes.summaries.quoting import quote_summary, said_in_text
from recapper.notes.summaries.tree import Outcome
from recapper.store.conversation import ConversationStore
from recapper.store.notes import Note, hash_text
from recapper.text.chunks import Chunk
from recapper.text.credentials import redact
from recapper.text.markup import SOURCE, enclose

_SMALLEST_PART = 60  # tokens
_MOST_PROBLEMS = 10
_MARKDOWN = re.compile(r"\A```\w*\n|\n```\Z|^#{1,6} |(?<![*\w])\*\*(\w[^*\n]{0,200}?)(?<![\s(])\*\*(?!\*)", re.M)


class Written(NamedTuple):
    """A summary's text, and how it came to be."""

    text: str
    writer: Literal["model", "quoting"]
    outcome: Outcome
    problems: tuple[str, ...] = ()

    def after(self, steps: Sequence["Written"]) -> "Written":
        """A text fared only as well as the worst of the steps that it was made from."""
        outcome = max((step.outcome for step in (*steps, self)), key=get_args(Outcome).index)
        problems = dict.fromkeys(problem for step in (*steps, self) for problem in step.problems)
        return self._replace(outcome=outcome, problems=tuple(problems)[:_MOST_PROBLEMS])


_Step: TypeAlias = Callable[[str, int], Flow[Written]]


@dataclass(frozen=True, kw_only=True)
class Draft(Note):
    """A finished chunk, kept until the summary that it is part of is stored."""

    RECORD_TYPE: ClassVar[str] = "draft"

    position: int = 0
    key: str
    text: str
    outcome: Outcome

    @property
    def lookup(self) -> str:
        return self.key


class MapReduce:
    """Writes one summary. Finished chunks are kept at `store`, and `on_progress` hears of each, one at a time."""

    def __init__(
        self,
        context: NoteContext,
        store: ConversationStore | None = None,
        prompts: Prompts | None = None,
        on_progress: Callable[[int, int], object] = lambda done, planned: None,
    ) -> None:
        self._context, self._store, self._on_progress = context, store, on_progress
        self._prompts = prompts or summary_prompts(context)
        self._done = 0
        self._lock = threading.Lock()

    def summarise(self, passages: Iterable[str], tokens: int) -> Flow[Written]:
        found = yield from wait(lambda: self._context.split(passages, self._beside(tokens)))  # too slow for a loop
        parts = yield from self._level(found, tokens, self._map)
        if len(found) == len(parts) == 1:
            return parts[0]
        return (yield from self.reduce([part.text for part in parts], tokens)).after(parts)

    def reduce(self, texts: list[str], tokens: int) -> Flow[Written]:
        found = self._context.split((text + "\n" for text in texts if text), self._beside(tokens), whole=True)
        if not found:
            return Written("", "quoting", "quoted")
        parts = yield from self._level(found, tokens, partial(self._write, self._prompts.reduce, merging=True))
        if len(found) == len(parts) == 1:
            return parts[0]
        shorter = [part.text for part in parts]
        if len(shorter) >= len(texts) and 2 * sum(map(len, shorter)) > sum(map(len, texts)):
            return (yield from self._quote("\n".join(shorter), tokens, "The model's window is too small.")).after(parts)
        return (yield from self.reduce(shorter, tokens)).after(parts)

    def _level(self, found: Sequence[Chunk], tokens: int, write: _Step) -> Flow[list[Written]]:
        """One text of `tokens` for a lone chunk that fits the model, or else parts, of which several fit a prompt."""
        share = max(min(tokens, self._context.reply_room // 2), _SMALLEST_PART)
        planned = self._done + len(found) + (len(found) > 1)

        def part(chunk: Chunk) -> Flow[Written]:
            return write(chunk.text, tokens) if [chunk] == found else self._drafted(chunk.text, share, write)

        def step(chunk: Chunk) -> Flow[list[Written]]:
            try:
                parts = yield from in_halves(chunk, part)
            except ModelOverflowError as error:
                self._context.meter.fail(error)
                parts = [(yield from self._quote(chunk.text, tokens if len(found) == 1 else share, str(error)))]
            with self._lock:
                self._done += 1
                self._on_progress(self._done, planned)
            return parts

        if found:
            self._on_progress(self._done, planned)
        return [part for parts in (yield from together(map(step, found))) for part in parts]

    def _drafted(self, source: str, tokens: int, write: _Step) -> Flow[Written]:
        if self._store is None:
            return (yield from write(source, tokens))
        key = hash_text(repr((self._context.model, self._prompts, tokens, source)))
        if draft := (yield from self._store.transact(lambda tx: tx.notes.find(Draft, key))):
            return Written(draft.text, "model", draft.outcome)
        part = yield from write(source, tokens)
        if part.outcome != "replaced":
            finished = Draft(key=key, text=part.text, outcome=part.outcome)
            yield from self._store.transact(lambda tx: tx.notes.write([finished]))
        return part

    def _map(self, source: str, tokens: int) -> Flow[Written]:
        passes = yield from together(self._write(template, source, tokens) for template in self._prompts.passes)
        if len(passes) == 1 or all(each.writer == "quoting" for each in passes):
            return passes[0].after(passes)
        records = "\n\n".join(each.text for each in passes)
        return (yield from self._write(self._prompts.weave, records, tokens, merging=True)).after(passes)

    def _write(self, template: str, source: str, tokens: int, *, merging: bool = False) -> Flow[Written]:
        context, request = self._context, self._prompts.request
        values = {"request": enclose(f"{SOURCE}-request", request)} if request else {}

        def attempt(problems: str) -> Flow[str]:
            reply = yield from context.ask(template, source, tokens, repair=problems, json=False, **values)
            text = redact(reply if context.is_own(template) else _MARKDOWN.sub(r"\1", reply).strip())
            return (yield from checked(context, text, source, tokens, template, request=request, merging=merging))

        try:
            text, problems = yield from repaired(attempt)
        except ModelOverflowError:
            raise
        except ModelError as error:
            context.meter.fail(error)
            why = error.advice if isinstance(error, BadReplyError) else str(error)
            return (yield from self._quote(source, tokens, why))
        return Written(text, "model", "repaired" if problems else "accepted", tuple(problems.splitlines()))

    def _quote(self, source: str, tokens: int, why: str) -> Flow[Written]:
        text = yield from wait(lambda: quote_summary(said_in_text(source), tokens, self._context.count))
        return Written(text, "quoting", "replaced", tuple(why.splitlines()))

    def _beside(self, tokens: int) -> int:
        """A chunk must also fit the prompt that checks its summary."""
        return 2 * tokens + self._context.reply_room
