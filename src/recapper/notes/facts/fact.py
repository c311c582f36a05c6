"""A fact, and the facts that hold now."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from recapper.errors import InputError
from recapper.store.notes import Note, hash_text

Kind: TypeAlias = Literal["fact", "instruction", "statement", "identifier"]
Schema = TypeVar("Schema")
PERSONAL, CORRECTION, SYSTEM = 1, 2, 3  # weights; the last is of an instruction that the user cannot revoke


@dataclass(frozen=True, kw_only=True)
class Fact(Note):
    RECORD_TYPE: ClassVar[str] = "fact"
    SEARCH_KIND: ClassVar[str] = "fact"

    kind: Kind = "fact"
    key: str = ""  # a quotation is known by its words
    value: str  # empty where an earlier value is withdrawn
    quote: str = ""
    subject: str = ""  # of an identifier: "user", "assistant", or the call that returned it
    writer: Literal["model", "quoting", "program"] = "quoting"
    weight: int = 0
    pinned: bool = False
    fallback: bool = False  # a statement that stands in for a model's unusable reply
    history: tuple["Fact", ...] = ()  # what it replaced, the oldest first

    @property
    def implied(self) -> dict[str, Any]:
        words = {"quote": self.value, "key": f"{self.kind}.{hash_text(self.value, 4)}"}
        return super().implied | words

    @property
    def record_type(self) -> str:
        return "fact" if self.fallback else self.kind

    @property
    def rank(self) -> int | None:
        return self.weight or None

    @property
    def searchable(self) -> str:
        return f"{self.key}: {self.value}" if self.value and self.record_type == "fact" else ""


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
