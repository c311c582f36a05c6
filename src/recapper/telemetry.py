"""OpenTelemetry spans and counters, named by the GenAI semantic conventions where those have a name.

Only names and numbers are recorded. Even an error gives only its class, since its message may quote someone.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from opentelemetry.metrics import Counter, Histogram
    from opentelemetry.trace import Tracer

Attributes: TypeAlias = dict[str, str | int | bool | list[str]]
_SCOPE = "recapper"
_OPERATION = "gen_ai.operation.name"
_SECONDS = [0.01 * 2**n for n in range(14)]  # the buckets that the conventions advise


@contextmanager
def fitting(conversation: str) -> Iterator[Attributes]:
    """The span of one context. Give what it yields to `record_fit`."""
    with _span("recapper.fit", {"gen_ai.conversation.id": conversation}) as attributes:
        yield attributes


def record_fit(attributes: Attributes, sent: int, history: int, reasons: list[str]) -> None:
    """`sent` and `history` are tokens. `reasons` is empty unless this call compacted."""
    attributes |= {"recapper.sent_tokens": sent, "recapper.history_tokens": history}
    _add("recapper.fits", "{request}", 1, {})
    _add("recapper.sent_tokens", "{token}", sent, {})
    _add("recapper.history_tokens", "{token}", history, {})
    if reasons:
        attributes["recapper.compaction.reasons"] = reasons
        _add("recapper.compactions", "{compaction}", 1, {"recapper.compaction.reasons": reasons})


@contextmanager
def writing_notes(conversation: str) -> Iterator[None]:
    """The span of a compaction's notes, within a turn or in the background."""
    with _span("update_memory", {_OPERATION: "update_memory", "gen_ai.conversation.id": conversation}):
        yield


@contextmanager
def recalling(conversation: str) -> Iterator[Attributes]:
    """The span of one search for excerpts. Give what it yields to `record_recall`."""
    with _span("search_memory", {_OPERATION: "search_memory", "gen_ai.conversation.id": conversation}) as attributes:
        yield attributes


def record_recall(attributes: Attributes, excerpts: int) -> None:
    attributes["gen_ai.memory.record.count"] = excerpts
    _add("recapper.recalls", "{search}", 1, {"recapper.recall.found": excerpts > 0})


@contextmanager
def calling_model(provider: str, model: str) -> Iterator[Attributes]:
    """The span of one call to a model, with its retries. Give what it yields to `record_usage`."""
    known: Attributes = {_OPERATION: "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": model}
    attributes, started = dict(known), time.perf_counter()
    try:
        with _span(f"chat {model}", attributes, is_client=True):
            yield attributes
    finally:
        if _is_in_use():
            failure = {name: value for name, value in attributes.items() if name == "error.type"}
            _durations().record(time.perf_counter() - started, known | failure)


def record_usage(attributes: Attributes, input_tokens: int | None, output_tokens: int | None) -> None:
    """The counts that the provider reported, if it did."""
    known = attributes | {"gen_ai.token.modality": "text"}
    for name, tokens in (("input_tokens", input_tokens), ("output_tokens", output_tokens)):
        if tokens:
            attributes[f"gen_ai.usage.{name}"] = tokens
            _add(f"gen_ai.client.inference.usage.{name}", "{token}", tokens, known)


def _is_in_use() -> bool:
    """A program cannot set up an SDK without importing the API. Until then, recapper does not import it either."""
    return "opentelemetry" in sys.modules


@contextmanager
def _span(name: str, attributes: Attributes, *, is_client: bool = False) -> Iterator[Attributes]:
    """The attributes may be added to until the span ends."""
    if not _is_in_use():
        yield attributes
        return
    from opentelemetry.trace import SpanKind, StatusCode

    kind = SpanKind.CLIENT if is_client else SpanKind.INTERNAL
    with _tracer().start_as_current_span(
        name, kind=kind, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield attributes
        except Exception as error:
            attributes["error.type"] = type(error).__name__
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            span.set_attributes(attributes)


def _add(name: str, unit: str, amount: int, attributes: Attributes) -> None:
    if _is_in_use():
        _counter(name, unit).add(amount, attributes)


@cache
def _tracer() -> "Tracer":
    from opentelemetry.trace import get_tracer

    return get_tracer(_SCOPE)


@cache
def _counter(name: str, unit: str) -> "Counter":
    from opentelemetry.metrics import get_meter

    return get_meter(_SCOPE).create_counter(name, unit)


@cache
def _durations() -> "Histogram":
    from opentelemetry.metrics import get_meter

    name = "gen_ai.client.inference.duration"
    return get_meter(_SCOPE).create_histogram(name, "s", explicit_bucket_boundaries_advisory=_SECONDS)
