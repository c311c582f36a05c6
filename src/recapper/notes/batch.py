"""The messages that a model is asked about in one call, and the checks of a line against them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recapper.messages import Entry
from recapper.notes.checks.evidence import has_quote
from recapper.notes.checks.grounding import Source, unsupported
from recapper.notes.context import NoteContext
from recapper.strategies import Strategy
from recapper.text.language import fill, prompt
from recapper.text.own_words import own_words
from recapper.text.quotable import is_small_talk

HANDLES = re.compile(r"#(\d{1,9})(?:\s?[-–~]\s?#?(\d{1,9}))?")
_CITATION = re.compile(r"""(.*?)[\s|｜]*#(\d{1,9})[\s:：|｜]*["“「'](.+)["”」']\W*""")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class UnsupportedError(ValueError):
    """The messages do not support a line that the model wrote. The text says why, and is shown to the model."""


class Citation(NamedTuple):
    """A line of the form `field | field | #12 "quote"`."""

    fields: list[str]
    entry: Entry
    quote: str


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Consecutive entries, with secrets and forgotten values masked."""

    entries: Sequence[Entry]
    passages: Mapping[int, str]  # by position: each entry as the model is shown it
    source: Source  # all of them, ready for checking
    request: str  # that the work serves, where it was made before the batch
    context: NoteContext
    strategy: Strategy
    block_room: int

    @property
    def first(self) -> int:
        return self.entries[0].position

    @property
    def last(self) -> int:
        return self.entries[-1].position

    @property
    def has_person(self) -> bool:
        """Whether a person says something in it that could be worth a note."""
        return not all(is_small_talk(own_words(entry.persons_text)) for entry in self.entries)

    @property
    def is_work(self) -> bool:
        """Whether it is mostly a tool loop."""
        results = sum(bool(entry.parsed.results) for entry in self.entries)
        return results > sum(entry.opens_turn for entry in self.entries)

    def instructions(self, name: str, **values: object) -> str:
        """One of recapper's own prompts, in the conversation's language."""
        return fill(prompt(self.context.language, name), **values)

    def citation(self, line: str, *, by_person: bool = False) -> Citation:
        """Read a line that ends with a handle and a quote. With `by_person`, the quote must be a person's own words."""
        if not (found := _CITATION.fullmatch(line)):
            raise UnsupportedError('It must end with a handle and a quote, as in #12 "their words".')
        cited, quote = int(found[2]), found[3].strip()
        for entry in sorted(self.entries, key=lambda entry: abs(entry.position - cited)):
            if has_quote(own_words(entry.persons_text) if by_person else entry.parsed.full_text, quote):
                return Citation([field.strip() for field in re.split("[|｜]", found[1])], entry, quote)
        raise UnsupportedError(f"The quote is not in {'the own words of a user' if by_person else 'any message'}.")

    def check(self, text: str, source: Source | str | None = None) -> None:
        """Raise `UnsupportedError` if the text has a number, name, date or finished act that the source lacks."""

        def without_handle(found: re.Match[str]) -> str:
            """A number beyond the last message is no handle, so it must have been said."""
            is_handle = all(int(number) <= self.last for number in found.groups() if number)
            return "" if is_handle else found[0].replace("#", "No. ")

        if problems := unsupported(HANDLES.sub(without_handle, text), self.source if source is None else source):
            raise UnsupportedError(" ".join(map(str, problems[:3])))

    def text_of(self, first: int, last: int) -> str:
        """The passages in a range of positions, each with its date."""
        return dated_passages([entry for entry in self.entries if first <= entry.position <= last], self.passages)


def dated_passages(entries: Sequence[Entry], passages: Mapping[int, str]) -> str:
    """The passages with their handles. The first of each day comes after its date, with the day of the week."""
    lines, day = [], None
    for entry in entries:
        if not passages[entry.position]:
            continue
        if entry.time and entry.time.date() != day:
            day = entry.time.date()
            lines.append(f"[{day} {_WEEKDAYS[day.weekday()]}]")
        lines.append(f"#{entry.position} {passages[entry.position]}")
    return "\n".join(lines)
