"""What every note is written with: the model if there is one, the prompts, and a measure of size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from recapper.errors import BadReplyError, ModelError, ModelOverflowError
from recapper.flow import Flow
from recapper.models import Meter, Model, parse_json
from recapper.notes.forgetting import NOTHING_FORGOTTEN, Forgotten
from recapper.settings import Settings
from recapper.text.chunks import Chunk, even_chunks, halves
from recapper.text.language import Language, fill, label, prompt
from recapper.text.markup import SOURCE, enclose
from recapper.text.tokens import CountTokens

T = TypeVar("T")
_INSTRUCTIONS = 700  # tokens of a prompt, besides its source
_LARGEST_CHUNK = 100_000  # tokens; beyond it, models attend poorly to the middle
_SMALLEST_HALF = 200  # characters


@dataclass(frozen=True)
class NoteContext:
    """The settings, the model and the language that one piece of writing uses, and the meter of its calls."""

    settings: Settings
    model: Model | None
    count: CountTokens
    language: Language
    meter: Meter
    forgotten: Forgotten = NOTHING_FORGOTTEN

    @property
    def reply_room(self) -> int:
        """The most tokens to ask for as JSON."""
        return min(1500, self.model.window // 5) if self.model else 0

    @property
    def longest_reply(self) -> int:
        """The most tokens to ask for as notes. The check holds the reply again, beside the messages."""
        longest = self.settings.policy.longest_reply_tokens
        return min(longest, self.model.window // 5) if self.model else longest

    def masked(self, text: str) -> str:
        """The text as a model may see it: without what was forgotten, and through the program's `mask`."""
        text = self.forgotten.text(text)
        return self.settings.mask(text) if self.settings.mask else text

    def template(self, name: str) -> str:
        return prompt(self.language, name)

    def is_own(self, template: str) -> bool:
        """Whether the program wrote it, and so may ask for any form and any language."""
        return template in (self.settings.summary_prompt, self.settings.reduce_prompt)

    def length(self, tokens: int) -> str:
        """A limit in words or characters, as a prompt gives it, with a margin."""
        return label(self.language, "limit", words=max(tokens * 11 // 20, 5), characters=max(tokens * 9 // 10, 8))

    def room_beside(self, tokens: int) -> int:
        """The tokens of source that one call can read, where the rest of its prompt and its reply take so many."""
        window = self.model.window if self.model else _LARGEST_CHUNK
        return min(max(window * 9 // 10 - tokens, window // 4), _LARGEST_CHUNK)

    def split(self, passages: Iterable[str], beside: int, *, whole: bool = False) -> list[Chunk]:
        """Chunks that leave the model room for its instructions and `beside` more tokens.

        With `whole`, only the model's window is a reason to split, and chunks do not overlap.
        """
        unit, size = (None if whole else self.settings.chunk) or ("tokens", self.room_beside(_INSTRUCTIONS + beside))
        overlap = 0 if whole else min(self.settings.chunk_overlap, size // 2)
        found = even_chunks(list(passages), size, overlap, len if unit == "characters" else self.count)
        return [chunk for chunk in found if chunk.text]

    def ask(
        self, template: str, source: str, tokens: int, *, repair: str = "", json: bool = False, **values: object
    ) -> Flow[str]:
        if self.model is None:
            raise ModelError("No model was named.")
        shown = {name: self.masked(str(value)) for name, value in values.items()}
        text = fill(template, messages=enclose(SOURCE, self.masked(source)), limit=self.length(tokens), **shown)
        if repair:
            text += "\n\n" + fill(self.template("repair"), problems=self.masked(repair))
        request = [{"role": "user", "content": text}]
        return (yield from self.model.complete(request, max_tokens=tokens, meter=self.meter, json=json))

    def ask_json(self, name: str, source: str, schema: type[T], *, repair: str = "", **values: object) -> Flow[T]:
        reply = yield from self.ask(self.template(name), source, self.reply_room, repair=repair, json=True, **values)
        return parse_json(reply, schema)


def repaired(attempt: Callable[[str], Flow[T]]) -> Flow[tuple[T, str]]:
    """The result of a first attempt, or of a second that is told what was wrong; and what was wrong."""
    try:
        return (yield from attempt("")), ""
    except BadReplyError as error:
        problems = error.advice
    return (yield from attempt(problems)), problems


def in_halves(chunk: Chunk, work: Callable[[Chunk], Flow[T]]) -> Flow[list[T]]:
    """Work on the chunk or, if it overflows the model, on as many parts of it as that takes."""
    try:
        return [(yield from work(chunk))]
    except ModelOverflowError:
        if len(chunk.text) < 2 * _SMALLEST_HALF:
            raise
    results: list[T] = []
    for half in halves(chunk):
        results += yield from in_halves(half, work)
    return results
