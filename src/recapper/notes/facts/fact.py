"""A fact, and the facts that hold now."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from recapper.errors import InputError
from recapper.messages import Entry
from recapper.store.notes import Note, hash_text
from recapper.text.language import cue
from recapper.text.sentences import sentences

FactKind: TypeAlias = Literal["fact", "instruction", "statement", "identifier"]
Scope: TypeAlias = Literal["task", "conversation", "always"]
Schema = TypeVar("Schema")
PERSONAL, CORRECTION, SYSTEM = 1, 2, 3  # weights; the last is of a rule that the user cannot revoke
LASTING = ("user.", "customer.")  # keys that follow the user into other conversations
IN_HAND = ("intent", "active")  # keys that say what is being talked about
_EDGE = r"(?:(?<![a-z\d])|(?![a-z\d]))(?!(?<=\d)[.,]\d)(?!(?<=\d[.,])\d)"  # not within a word or a number


@dataclass(frozen=True, kw_only=True)
class Fact(Note):
    """Something that was said and may matter later, with the words that it comes from."""

    RECORD_TYPE: ClassVar[str] = "fact"
    SEARCH_KIND: ClassVar[str] = "fact"

    kind: FactKind = "fact"
    key: str = ""  # a quotation is known by its words
    value: str  # empty where an earlier value is withdrawn
    quote: str = ""
    author: str = "person"  # of the message that it comes from
    name: str | None = None  # of that author, in a group
    subject: str = ""  # of an identifier: "user", "assistant", or the call that returned it
    writer: Literal["model", "quoting", "program"] = "quoting"
    weight: int = 0
    pinned: bool = False
    history: tuple["Fact", ...] = ()  # what it replaced, the oldest first

    @property
    def implied(self) -> dict[str, Any]:
        words = {"quote": self.value, "key": f"{self.kind}.{hash_text((self.name or '') + self.value, 4)}"}
        return super().implied | words

    def has_other_speaker_than(self, entry: Entry) -> bool:
        """Only names can show that, so it is False where either has none."""
        return bool(self.name and entry.parsed.name) and self.name != entry.parsed.name

    def is_named_in(self, text: str) -> bool:
        """Whether the text has its value whole, in any letter case: "5" is not in "A5" or "2.5"."""
        return bool(re.search(_EDGE + re.escape(self.value) + _EDGE, text, re.IGNORECASE))

    @property
    def lookup(self) -> str | None:
        return self.key if self.kind == "fact" else None

    @property
    def rank(self) -> int | None:
        return self.weight or None

    @property
    def searchable(self) -> str:
        return f"{self.key}: {self.value}" if self.value and self.SEARCH_KIND else ""


@dataclass(frozen=True, kw_only=True)
class Rule(Fact):
    """What a person asked the assistant to keep to, in their own words."""

    RECORD_TYPE: ClassVar[str] = "instruction"
    SEARCH_KIND: ClassVar[str] = ""

    kind: FactKind = "instruction"
    scope: Scope = "conversation"  # only "always" reaches the user's other conversations
    amends: bool = False  # it may take back a rule before it, though it is not plain which


@dataclass(frozen=True, kw_only=True)
class Statement(Fact):
    """What a person said in one message, in whole sentences and without the small talk."""

    RECORD_TYPE: ClassVar[str] = "statement"
    SEARCH_KIND: ClassVar[str] = ""

    kind: FactKind = "statement"

    @property
    def only_asks(self) -> bool:
        return all(map(cue("facts", "question").search, sentences(self.value)))


def said_in(entry: Entry) -> dict[str, Any]:
    """The fields of a fact that say where it comes from."""
    return {"position": entry.position, "time": entry.time, "author": entry.author, "name": entry.parsed.name}


class Facts(list[Fact]):
    """The facts that hold now, the oldest first."""

    def get(self, key: str) -> Fact | None:
        return next((fact for fact in self if fact.key == key), None)

    def nested(self) -> dict[str, Any]:
        """As JSON, with a level for each dot in a key. Quotations, which have no key of their own, are listed."""
        tree: dict[str, Any] = {}
        for fact in self:
            if fact.kind == "fact":
                _plant(tree, fact.key.split("."), fact.value)
        for kind in ("instruction", "statement", "identifier"):
            if quotes := [fact.quote for fact in self if fact.kind == kind]:
                tree[f"{kind}s"] = quotes
        return tree

    def parse(self, schema: type[Schema]) -> Schema:
        """As an instance of a pydantic model. Give its fields defaults: a fact may not have been said yet."""
        from pydantic import TypeAdapter

        return TypeAdapter(schema).validate_python(self.nested())


def clean_key(key: object) -> str:
    parts = [re.sub(r"[^\w-]+", "_", part).strip("_") for part in key.split(".")] if isinstance(key, str) else []
    if not any(parts) or len(str(key)) > 200:
        raise InputError(f'A fact\'s key is a short name such as "user.address", not {key!r:.60}.')
    return ".".join(filter(None, parts))


def key_words(key: str) -> str:
    """What a key says that its value is: "home address" for `user.home_address`."""
    return key.rpartition(".")[2].replace("_", " ")


def _plant(tree: dict[str, Any], path: list[str], value: str) -> None:
    """A key that has both a value and keys below it keeps its own under "value"."""
    for name in path[:-1]:
        if not isinstance(branch := tree.setdefault(name, {}), dict):
            tree[name] = {"value": branch}
        tree = tree[name]
    if isinstance(tree.get(path[-1]), dict):
        tree[path[-1]]["value"] = value
    else:
        tree[path[-1]] = value
