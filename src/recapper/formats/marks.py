"""Cache marks. Programs move them on each call, so a mark is no part of what a message says."""

from typing import Any

from recapper.formats.content import Part, is_thinking, parts_of, text_part

MARKS = ("cache_control", "prompt_cache_breakpoint")
_POINT = "cachePoint"  # Bedrock's mark is a block of its own
_HOLDERS = ("content", "output", "tool_calls")  # the fields whose items can be marked


def unmarked(value: Any) -> Any:
    """A message, or a list of parts, without its marks. A stale one would count towards the limit of four."""
    if isinstance(value, dict):
        return {key: unmarked(item) if key in _HOLDERS else item for key, item in value.items() if key not in MARKS}
    if isinstance(value, list):
        return [unmarked(item) for item in value if not (isinstance(item, dict) and _POINT in item)]
    return value


def with_marks(shortened: Part, original: Part) -> Part:
    """An unmarked stand-in for a message or a block, with the marks that its original now has."""
    marked = shortened | _marks(original)
    for key in _HOLDERS:
        if isinstance(old := original.get(key), list) and shortened.get(key) and unmarked(old) != old:
            new = [text_part(text, old)] if isinstance(text := shortened[key], str) else parts_of(shortened[key])
            marked[key] = _marked_parts(new, old)
    return marked


def _marks(holder: Part) -> Part:
    return {key: holder[key] for key in MARKS if holder.get(key)}


def _marked_parts(new: list[Part], old: list[Part]) -> list[Part]:
    """A call or a result keeps its own mark. Any other goes to the last part that can take one."""
    places = {id: n for n, part in enumerate(new) if (id := _id(part))}
    last = max((n for n, part in enumerate(new) if not is_thinking(part)), default=None)
    marked = list(new)
    for part in old:
        if (place := places.get(_id(part))) is not None:
            marked[place] = with_marks(marked[place], part)
        elif last is not None:
            marked[last] = marked[last] | _marks(part)
    return marked + [part for part in old if _POINT in part][-1:]


def _id(part: Part) -> str:
    return str(part.get("tool_use_id") or part.get("id") or "")
