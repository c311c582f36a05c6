"""What calls used, and what went wrong in them."""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recapper.errors import BadReplyError, ModelOverflowError, ModelSetupError

logger = logging.getLogger("recapper")
_LOCK = threading.Lock()  # shared, so that a meter stays plain data that can be copied and serialised
# The fields that add up to the whole prompt. Only Anthropic and Bedrock report cached tokens apart from the rest.
_PROMPT_FIELDS = (
    ("prompt_tokens",),
    ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    ("inputTokens", "cacheWriteInputTokens", "cacheReadInputTokens"),  # Bedrock
    ("prompt_token_count",),  # Gemini's SDK
    ("promptTokenCount",),  # Gemini's REST API
)


@dataclass(slots=True)
class Meter:
    calls: int = 0  # requests made, failed ones included
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars, for the calls whose price is known
    errors: list[str] = field(default_factory=list)
    misconfigured: str | None = None  # the error, if one was a wrong key, name or address
    unanswered: bool = False  # a call got no reply, so trying later may do better

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", ${self.cost:.4f}"
        return f"Model calls: {self.calls} ({self.input_tokens:,} tokens in, {self.output_tokens:,} out{cost})"

    def add(self, *, calls: int = 0, input_tokens: int = 0, output_tokens: int = 0, cost: float | None = None) -> None:
        with _LOCK:
            self.calls += calls
            self.input_tokens += input_tokens
            self.output_tokens += output_tokens
            if cost is not None:
                self.cost = (self.cost or 0.0) + cost

    def absorb(self, other: "Meter") -> None:
        self.add(calls=other.calls, input_tokens=other.input_tokens, output_tokens=other.output_tokens, cost=other.cost)
        with _LOCK:
            self.errors += [error for error in other.errors if error not in self.errors]
            self.misconfigured = self.misconfigured or other.misconfigured
            self.unanswered |= other.unanswered

    def fail(self, error: Exception) -> None:
        """Record and log a failure that was survived, once for each distinct text."""
        with _LOCK:
            if str(error) in self.errors:
                return
            self.errors.append(str(error))
            self.unanswered |= not isinstance(error, BadReplyError | ModelOverflowError)
            if isinstance(error, ModelSetupError):
                self.misconfigured = self.misconfigured or str(error)
        logger.log(logging.ERROR if isinstance(error, ModelSetupError) else logging.WARNING, "%s", error)

    def report(self, problem: str) -> None:
        """Record and log something that the program should know, and that no model caused."""
        with _LOCK:
            self.errors += [problem] * (problem not in self.errors)
        logger.warning("%s", problem)

    def raise_if_misconfigured(self) -> None:
        """For callers that would sooner fail than go on without the model that they named."""
        if self.misconfigured:
            raise ModelSetupError(self.misconfigured)


def prompt_tokens(usage: object) -> int | None:
    """The size of the whole prompt, from a count or from any provider's or framework's usage.

    It is None where the size was not reported, and where the usage adds up several prompts.
    """
    if isinstance(usage, int):
        return _count(usage) or None
    if _is_summed(usage):
        return None
    totals = (sum(_count(read(usage, name)) for name in names) for names in _PROMPT_FIELDS)
    return next(filter(None, totals), None)


def _is_summed(usage: object) -> bool:
    """A server that runs tools of its own, or compacts, reads prompts that the program never sent."""
    tool_uses = read(usage, "server_tool_use") or {}
    counts = tool_uses if isinstance(tool_uses, Mapping) else getattr(tool_uses, "__dict__", {})
    if any(map(_count, [*counts.values(), read(usage, "num_server_side_tools_used")])):
        return True
    iterations = read(usage, "iterations")
    return isinstance(iterations, list) and [read(each, "type") for each in iterations] not in ([], ["message"])


def output_tokens(usage: object) -> int | None:
    return _count(read(usage, "completion_tokens")) or _count(read(usage, "output_tokens")) or None


def read(value: object, *path: str) -> Any:
    """A nested key or attribute, or None. Servers leave out fields that their SDK's types promise."""
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value


def _count(value: object) -> int:
    return value if type(value) is int and value > 0 else 0
