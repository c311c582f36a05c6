"""What is evaluated: a conversation or a text, and what is known about it beforehand."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from recapper.errors import InputError
from recapper.evaluation.replay import Script
from recapper.formats.readers.saved import Request
from recapper.notes.transcript import spoken
from recapper.text.credentials import redact
from recapper.text.language import Language, language_of

_BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)])\s+")
_BAR = re.compile(r"\s\|(?:\s|$)|｜|\t")


class Detail(NamedTuple):
    """Words that should survive, as the source has them, and the question that someone would search with."""

    text: str
    question: str = ""


@dataclass(frozen=True)
class Case:
    """With no `details`, they are found in the source. With no `references`, ROUGE is against the source."""

    source: str | Iterable[Any] | Request
    name: str = "conversation"
    details: Sequence[str | Detail] | None = None
    references: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field, given in (("details", self.details or ()), ("references", self.references)):
            texts = [item.text if isinstance(item, Detail) else item for item in given]
            if isinstance(given, str) or not all(isinstance(text, str) and text.strip() for text in texts):
                raise InputError(f"The {field} of {self.name} must be a list of texts, and none may be blank.")
        if not self.text.strip():
            raise InputError(f"{self.name} has no text to evaluate.")

    @cached_property
    def script(self) -> Script:
        return Script.of([{"role": "user", "content": self.source}] if isinstance(self.source, str) else self.source)

    @cached_property
    def language(self) -> Language:
        return language_of(" ".join(parsed.user_text for _, parsed in self.script.said))

    @cached_property
    def text(self) -> str:
        """The whole source, with credentials masked."""
        if isinstance(self.source, str):
            return redact(self.source)
        return "\n".join(spoken(parsed, self.language) for _, parsed in self.script.said)


def read_details(text: str) -> list[Detail]:
    """A detail to a line, with its question after a ` | ` if it has one. A line that opens with `# ` is a comment."""
    details = []
    for line in map(str.strip, text.splitlines()):
        if line and not re.match(r"#+(?:\s|$)", line):
            words, *question = _BAR.split(line[bullet.end() :] if (bullet := _BULLET.match(line)) else line, 1)
            details.append(Detail(words.strip(), "".join(question).strip()))
    if not details:
        raise InputError("The list of details is empty. Write one detail on each line.")
    return details
