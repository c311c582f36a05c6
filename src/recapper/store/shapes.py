"""Whether a note that came from outside has the types that its class declares.

Pydantic cannot say: it refuses the lone surrogates that a note may rightly quote.
"""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from recapper.store.notes import Note

_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def is_well_formed(note: Note) -> bool:
    hints = _hints(type(note))
    return all(_fits(value, hints[name]) for name, value in vars(note).items())


def _fits(value: Any, hint: Any) -> bool:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, option) for option in inner)
    if kind is Literal:
        return value in inner
    if kind in (list, tuple):
        return isinstance(value, list | tuple) and all(_fits(item, inner[0]) for item in value)
    if kind is dict:
        return isinstance(value, dict) and all(_fits(item, inner[1]) for item in value.values())
    return kind is Any or isinstance(value, int | float if kind is float else kind)
