"""Keeping a request to Claude acceptable after a compaction within a tool loop.

Newer models bind each thinking block to everything before it, and refuse one whose prefix has changed. A running loop
has to send its thinking back all the same. So the request asks Claude to drop such blocks itself.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from recapper.formats import read, thinks
from recapper.messages import Message

BETA = "thinking-binding-controls-2026-08-01"


def dropping_stale_thinking(model: str, thinking: Any, messages: Sequence[Message]) -> dict[str, Any] | None:
    """The request's new `thinking` parameter, which needs the beta. None where the old one stands.

    Manual thinking is not bound, and a caller's own `block_binding` is respected.
    """
    if thinking is None and "claude" in model:
        loop = takewhile(lambda message: not read(message).opens_turn, reversed(messages))
        thinking = {"type": "adaptive"} if any(map(thinks, loop)) else None  # a model that thinks unasked is adaptive
    if isinstance(thinking, dict) and thinking.get("type") == "adaptive" and "block_binding" not in thinking:
        return thinking | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    return None
