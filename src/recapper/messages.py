"""What a message says, whatever its format, and its place in the log."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from recapper.authors import Author, author_of_user_turn, is_action

Message: TypeAlias = dict[str, Any]
Role: TypeAlias = Literal["system", "user", "assistant", "tool"]
MAX_NESTING = 100


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: str  # usually JSON, but models also write what does not parse
    background: bool = False  # the conversation may go on without its result

    @property
    def data(self) -> Any:
        """The arguments as data, or else as they were written."""
        return parse_or_keep(self.arguments)


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    text: str
    error: bool = False
    partial: bool = False  # the call is still running, and more results will follow
    name: str = ""  # of the tool, in formats that pair by name where the ids do not match


@dataclass(frozen=True, slots=True)
class ParsedMessage:
    """A message with results has the role `tool`. Any text beside them is the user's."""

    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()
    results: tuple[Result, ...] = ()
    name: str | None = None
    reasoning: str = ""  # and fields of unknown meaning; it is counted, but never read
    media: int = 0  # tokens of images, documents, the work of the provider's own tools, and unknown parts
    attached: str = ""  # the text in those parts, which is nobody's words
    server_calls: tuple[str, ...] = ()  # ids of calls that the provider runs itself
    server_results: tuple[str, ...] = ()  # ids of such calls that it answers
    flawed: bool = False  # it holds something that a strict provider refuses
    blank: bool = field(init=False, repr=False)
    opens_turn: bool = field(init=False, repr=False)
    is_talk: bool = field(init=False, repr=False)  # the text of a user or an assistant, with no tool and no flaw

    def __post_init__(self) -> None:
        """These are asked of every recent message at every turn, so they are worked out once."""
        has_text = bool(self.text) and not self.text.isspace()
        has_tools = bool(self.calls or self.results or self.server_calls or self.server_results)
        blank = not (has_text or self.calls or self.results or self.media)
        is_talk = self.role in ("user", "assistant") and has_text and not (has_tools or self.flawed)
        object.__setattr__(self, "blank", blank)
        object.__setattr__(self, "opens_turn", self.role == "user" and not blank)
        object.__setattr__(self, "is_talk", is_talk)

    @property
    def user_text(self) -> str:
        return self.text if self.role in ("user", "tool") else ""

    @property
    def full_text(self) -> str:
        if not (self.calls or self.results or self.attached):
            return self.text
        calls = (f"{call.name} {call.arguments}" for call in self.calls)
        parts = [*(result.text for result in self.results), self.attached, self.text, *calls]
        return "\n".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class Entry:
    """A message or a raw event at its place on a branch. `body` is shared, and must never be changed."""

    position: int  # from 1
    turn: int  # user messages so far, this one included
    hash: bytes  # of the body and of every entry before it
    time: datetime | None  # given by the program, or seen live
    body: Message
    parsed: ParsedMessage
    follows_talk: bool = False  # it opens as output does, but no action came before it; see `in_context`
    is_message: bool = field(init=False)
    author: Author = field(init=False)  # whose words its text holds

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_message", not is_event(self.body))
        object.__setattr__(self, "author", author_of(self.body, self.parsed, after_action=not self.follows_talk))

    @property
    def opens_turn(self) -> bool:
        """Whether it asks something of the assistant. Output and reminders that come as user turns do not."""
        return self.parsed.opens_turn and self.author not in ("tool", "harness")

    @property
    def persons_text(self) -> str:
        """Its text, if a person sent it."""
        return self.parsed.text if self.author == "person" else ""


def in_context(entry: Entry, before: Entry | None) -> Entry:
    """The entry, with its author settled by the message before it. The log does this once, and stores the outcome."""
    if not (entry.is_message and entry.parsed.role == "user" and entry.author == "tool"):
        return entry
    if before is None:
        has_acted = False
    elif before.parsed.role == "assistant":
        has_acted = bool(before.parsed.calls) or is_action(before.parsed.text)
    else:
        has_acted = before.parsed.role != "tool" and before.author in ("tool", "harness")  # output in several turns
    return entry if has_acted else replace(entry, follows_talk=True)


def author_of(body: Message, parsed: ParsedMessage, *, after_action: bool = True) -> Author:
    if parsed.role == "assistant":
        return "harness" if body.get("author") == "harness" else "assistant"  # such as an error in a reply's place
    if parsed.role == "system":
        return "harness"
    if parsed.role == "tool" and not parsed.text:
        return "tool"
    return author_of_user_turn(parsed.text, body.get("author"), after_action)


def parse_or_keep(text: str) -> Any:
    """A JSON object or list as data, and any other text as it is."""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            if is_shallow([data := json.loads(text)]):
                return data
    return text


def is_shallow(level: list[Any]) -> bool:
    """Whether these values are nested within the limit."""
    for _ in range(MAX_NESTING + 1):
        nested = [value for value in level if isinstance(value, dict | list)]
        level = [child for value in nested for child in (value.values() if isinstance(value, dict) else value)]
        if not level:
            return True
    return False


def is_event(body: Message) -> bool:
    return "action_type" in body and "role" not in body
