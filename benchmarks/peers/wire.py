"""A request as a provider sees it: its size, its faults and its price. Nothing here asks recapper."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import starmap, takewhile
from operator import eq
from typing import Any, TypeAlias

import bpe_openai

Message: TypeAlias = dict[str, Any]

FRAMING = 3  # tokens around each message
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 5  # multiples of the input price
_O200K = bpe_openai.get_encoding("o200k_base")
_LONGEST = 20_000  # characters that the tokenizer is given at once


def o200k(text: str) -> int:
    slices = (text[start : start + _LONGEST] for start in range(0, len(text), _LONGEST))
    return sum(len(_O200K.encode(piece, disallowed_special=())) for piece in slices)


# For judging only. A contender that shared this cache would have its counting done off the clock.
_counted = lru_cache(maxsize=50_000)(o200k)


def content(message: Message) -> str:
    given = message.get("content") or ""
    return given if isinstance(given, str) else "\n".join(block.get("text", "") for block in given)


def calls(message: Message) -> list[Message]:
    return message.get("tool_calls") or []


def written(message: Message) -> str:
    return content(message) + "".join("\n{name} {arguments}".format(**call["function"]) for call in calls(message))


def tokens(messages: list[Message]) -> int:
    return sum(_counted(written(message)) + FRAMING for message in messages)


def spaced(text: str) -> str:
    return " ".join(text.split())


def readable(messages: list[Message]) -> str:
    """All that a model would read, for finding text in whatever its line breaks."""
    return spaced(" ".join(map(written, messages)))


def price(request: list[Message], previous: list[Message]) -> float:
    """In uncached input tokens, where the cache serves whatever the request shares with the previous one."""
    pairs = list(zip(request, previous, strict=False))
    same = _shared(pairs)
    cached = tokens(request[:same])
    if same < len(pairs):
        new, old = map(written, pairs[same])
        cached += o200k(new[: _shared(zip(new, old, strict=False))])
    return CACHE_READ * cached + CACHE_WRITE * (tokens(request) - cached)


def price_whole(request: list[Message], earlier: Iterable[list[Message]]) -> float:
    """As `price`, where the cache serves only a whole earlier request that this one begins with."""
    cached = tokens(max((each for each in earlier if request[: len(each)] == each), key=len, default=[]))
    return CACHE_READ * cached + CACHE_WRITE * (tokens(request) - cached)


def _shared(pairs: Iterable[tuple[object, object]]) -> int:
    return sum(takewhile(bool, starmap(eq, pairs)))


def fault(request: list[Message]) -> str | None:
    """The first thing in it that a strict provider refuses."""
    turns = request[1:] if request and request[0]["role"] == "system" else request
    if not turns or turns[0]["role"] != "user":
        return "no opening user turn"
    unanswered: list[str] = []
    for turn in turns:
        match turn["role"]:
            case "system":
                return "a late system message"
            case "tool" if turn["tool_call_id"] in unanswered:
                unanswered.remove(turn["tool_call_id"])
            case "tool":
                return "a result with no call"
            case _ if unanswered:
                break
            case _ if not written(turn).strip():
                return "a blank message"
            case _:
                unanswered = [call["id"] for call in calls(turn)]
    return "a call with no result" if unanswered else None


def ends_with(request: list[Message], newest: Message) -> bool:
    """Whether the model is shown what it has to answer. A tool's result may have been shortened."""
    if newest["role"] == "tool":
        return any(last.get("tool_call_id") == newest["tool_call_id"] for last in request[-1:])
    return readable([newest]) in readable(request[-1:])
