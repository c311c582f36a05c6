"""Making examples of the `TypedDict`s in OpenAI's and Anthropic's SDKs, and checking values against them."""

from collections.abc import Iterable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

# The fields that hold free text, of any length. Every other string is a short name.
PROSE = {"text", "output", "stdout", "logs", "snippet", "result", "content", "data", "diff", "commands", "command"}
_OPTIONAL = PROSE | {"type", "call_id", "results", "action"}  # filled in although they need not be


def members(hint):
    """The alternatives of a union, other than None."""
    hint = _bare(hint)
    if get_origin(hint) in (Union, UnionType):
        return [member for option in get_args(hint) for member in members(option)]
    return [] if hint is NoneType else [hint]


def items_of(typed_dict, key):
    """The types that the list under this key may hold."""
    lists = [member for member in members(fields(typed_dict)[key]) if get_origin(member)]
    return [item for each in lists for item in members(get_args(each)[0])]


def by_name(types, key="type"):
    """Each type under the value of its `type` field. Where two share one, the first is given."""
    found = {}
    for each in filter(is_typeddict, types):
        found.setdefault(example(fields(each)[key], "", key), each)
    return found


@cache
def fields(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)


def example(hint, text, key=""):
    """A value with its required fields, and with this text wherever free text goes. It avoids errors' types."""
    options = members(hint)
    hint = next((option for option in options if "Error" not in getattr(option, "__name__", "")), options[0])
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        wanted = (name for name, each in fields(hint).items() if get_origin(each) is Required or name in _OPTIONAL)
        return {name: example(fields(hint)[name], text, name) for name in wanted}
    if origin is Literal:
        return "completed" if "completed" in arguments else arguments[0]
    if origin is dict or hint is object:
        return {"query": "word"}
    if origin:
        return [example(arguments[0], text, key)]
    if hint is str:
        return text if key in PROSE else "x1" if key.endswith("id") else "name"
    return hint(0)


def conforms(value, hint):
    """Whether the value has every required field, no unknown one, and the right type in each."""
    return any(_is(value, option) for option in members(hint)) or (value is None and _allows_none(hint))


def _is(value, hint):
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        known = fields(hint)
        required = {name for name, each in known.items() if get_origin(each) is Required}
        has_keys = isinstance(value, dict) and required <= value.keys() <= known.keys()
        return has_keys and all(conforms(item, known[name]) for name, item in value.items())
    if origin is Literal:
        return value in arguments
    if origin is dict:
        return isinstance(value, dict)
    if origin:
        return (
            issubclass(origin, Iterable) and isinstance(value, list) and all(conforms(v, arguments[0]) for v in value)
        )
    return isinstance(value, int | float if hint is float else hint)


def _allows_none(hint):
    return NoneType in get_args(_bare(hint))


def _bare(hint):
    while get_origin(hint) in (Required, NotRequired, Annotated):
        hint = get_args(hint)[0]
    return hint
