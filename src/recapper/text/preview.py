"""A stand-in for text that is too long to send. JSON stays JSON, of the same shape."""

import json
from contextlib import suppress
from itertools import islice
from typing import Any

from recapper.text.clip import abridge, end_of, whole_words, words_within
from recapper.text.tokens import CountTokens

# Items of a list, keys of an object, characters of a string and levels to keep, from the most generous down.
_CUTS = (
    *((items, 200, 100 * items, 12) for items in (200, 100, 50, 30, 20, 12, 8, 5, 3, 2, 1)),
    *((1, keys, 40, depth) for keys, depth in ((30, 6), (12, 3), (8, 2), (4, 1), (0, 1))),
)


def preview(text: str, tokens: int, notice: str, count: CountTokens) -> str:
    """At most `tokens` long if the notice allows. The notice says where the original is."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict | list):
            return _json_preview(value, tokens, notice, count)
    room = tokens - count(notice) - 4
    head = words_within(text, room * 3 // 5, count)
    tail = end_of(text[len(head) :], room - count(head), count)
    tail = whole_words(text[-len(tail) - 1 :][::-1], len(tail))[::-1]
    return "\n".join(filter(None, (head, f"[{notice}]", tail)))


def _json_preview(value: dict[str, Any] | list[Any], tokens: int, notice: str, count: CountTokens) -> str:
    for cut in _CUTS:
        pruned = _prune(value, *cut)
        pruned = {**pruned, "…": notice} if isinstance(pruned, dict) else [*pruned, notice]
        text = json.dumps(pruned, ensure_ascii=False, separators=(",", ":"))
        if len(text) <= 16 * tokens and count(text) <= tokens:
            break
    return text


def _prune(value: Any, items: int, keys: int, characters: int, depth: int) -> Any:
    if isinstance(value, str):
        return abridge(value, characters)
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "…"

    def inner(item: Any) -> Any:
        return _prune(item, items, keys, characters, depth - 1)

    if isinstance(value, list):
        return [*map(inner, value[:items]), *([f"… +{len(value) - items}"] if len(value) > items else [])]
    kept = {abridge(key, 100): inner(item) for key, item in islice(value.items(), keys)}
    return kept | ({"…": f"+{len(value) - keys}"} if len(value) > keys else {})
