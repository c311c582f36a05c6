"""Reading a plan out of the tool call that writes it."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from recapper.messages import Call
from recapper.notes.calls import leaves, words_of
from recapper.store.notes import Note
from recapper.text.credentials import redact
from recapper.text.sentences import squeeze

_PLAN_WORDS = frozenset({"todo", "todos", "todowrite", "todoread", "todolist", "plan", "tasks", "checklist"})
_STATUS = re.compile(r"status|state|done|completed?|checked")
_BOOKKEEPING = re.compile(r"id|priority|active_?form", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Plan(Note):
    """A plan as one call wrote it. It has no items if the call cleared it."""

    RECORD_TYPE: ClassVar[str] = "plan"

    items: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join(f"- {item}" for item in self.items)


def is_plan_tool(name: str) -> bool:
    return not _PLAN_WORDS.isdisjoint(words_of(name))


def plan_items(call: Call) -> tuple[str, ...] | None:
    """The items, if the call writes a plan: a list of them, or a text of several lines."""
    if not (is_plan_tool(call.name) and isinstance(arguments := call.data, dict)):
        return None
    for value in arguments.values():
        if isinstance(value, list):
            return tuple(filter(None, map(_item, value)))
    for value in arguments.values():
        if isinstance(value, str) and "\n" in value.strip():
            return tuple(filter(None, (_item(line).removeprefix("- ") for line in value.splitlines())))
    return None


def _item(value: Any) -> str:
    """As in "[pending] Add the index"."""
    status, words = [], []
    for key, leaf in leaves(value):
        if _STATUS.fullmatch(key):
            status.append(f"[{leaf}]" if isinstance(leaf, str) else f"[{key}: {leaf}]")
        elif isinstance(leaf, str) and not _BOOKKEEPING.fullmatch(key):
            words.append(leaf)
    return squeeze(redact(" ".join([*status, *words])))
