"""A promise, and the words that were said of it later."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, Literal, TypeAlias

from recapper.messages import Entry
from recapper.store.notes import Note, hash_text
from recapper.text.language import Language, label

Status: TypeAlias = Literal["open", "done", "withdrawn", "unclear"]
RANK = 1  # of every promise, so that one query finds those of all the user's conversations


@dataclass(frozen=True, kw_only=True)
class Spoken(Note):
    """Whole sentences of one message, with their speaker."""

    quote: str
    author: str = "assistant"
    name: str | None = None  # of that author, in a group


@dataclass(frozen=True, kw_only=True)
class Remark(Spoken):
    """Words that may bear on a promise. They are kept until a model has read them.

    One that starts before its position is the question that the short remark at that position answers.
    """

    RECORD_TYPE: ClassVar[str] = "remark"

    is_read: bool = False  # by a model, which did not list the quoted promise that it is kept for


@dataclass(frozen=True, kw_only=True)
class Promise(Spoken):
    """Something that the company owes. If its author is a person, it is a request that has no answer yet.

    A change is stored as a further revision with the same key. One that only closes it has no `what`, so that no
    conversation keeps the words of another.
    """

    RECORD_TYPE: ClassVar[str] = "promise"

    key: str = ""
    revision: int = 0
    what: str = ""  # its own sentences in `quote`, where no model wrote it
    amount: str = ""
    due: str = ""  # a date in ISO 8601
    status: Status = "open"  # "unclear" where later words may have closed it, and no model has read them
    writer: Literal["model", "quoting"] = "quoting"
    earlier: tuple[Spoken, ...] = ()  # the words that say what a quoted one is about
    later: tuple[Spoken, ...] = ()  # the words that closed it, or may have

    @property
    def rank(self) -> int:
        return RANK

    @property
    def is_closed(self) -> bool:
        return self.status in ("done", "withdrawn")

    @property
    def overdue(self) -> bool:
        today = datetime.now(self.time.tzinfo if self.time else None).date()
        return not self.is_closed and "" < self.due < today.isoformat()

    def with_text(self, change: Callable[[str], str]) -> "Promise":
        """A copy in which each piece of text is changed by itself."""
        earlier, later = (
            tuple(replace(words, quote=change(words.quote)) for words in each) for each in (self.earlier, self.later)
        )
        what, amount, quote = map(change, (self.what, self.amount, self.quote))
        return replace(self, what=what, amount=amount, quote=quote, earlier=earlier, later=later)

    def line(self, language: Language, *, in_full: bool = False) -> str:
        """A quotation speaks for itself. With `in_full`, its amount and due date follow it."""
        what = f"“{self.quote}”" if self.writer == "quoting" else self.what
        if self.writer == "quoting" and not in_full:
            return what
        due = label(language, "due", day=self.due) if self.due and not self.is_closed else ""
        return " | ".join(filter(None, (what, self.amount * (self.amount not in what), due)))


def key_for(conversation: str, entry: Entry, number: int = 0) -> str:
    """The key of one of the promises in a message. It stays the same if the message comes back with other fields."""
    return f"promise.{hash_text(f'{conversation} {entry.turn} {number} {entry.parsed.text}', 6)}"
