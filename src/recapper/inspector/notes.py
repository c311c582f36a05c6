"""Notes as the page's data."""

from collections.abc import Sequence
from typing import Any

from recapper.inspector.sources import Noted
from recapper.notes.facts.fact import Fact
from recapper.notes.summaries.tree import Summary
from recapper.store.notes import Note
from recapper.text.credentials import redact

_EPISODE = "goal", "summary", "reasoning", "action", "result", "failures", "next_step", "category", "importance"


def notes_as_data(noted: Noted) -> dict[str, Any]:
    return {
        "summaries": _tree(noted.summaries),
        "facts": [_fact(fact, noted.conversation) for fact in noted.facts],
        "signals": [
            _fields(signal, "kind", "severity", "quote", "urgent", "resolved", "turning_point")
            for signal in noted.signals
        ],
        "episodes": [_fields(episode, *_EPISODE, "writer") for episode in noted.episodes],
        "attempts": [_fields(attempt, "command", "errors", "count", "passed") for attempt in noted.attempts],
    }


def _tree(summaries: Sequence[Summary]) -> list[dict[str, Any]]:
    """Flat, each with its parent's index, since a running summary nests as deep as it has been rewritten."""
    ordered = sorted(summaries, key=lambda summary: (summary.start, -summary.position, -summary.level, -summary.id))
    nodes: list[dict[str, Any]] = []
    ancestors: list[int] = []
    for summary in ordered:
        while ancestors and ordered[ancestors[-1]].position < summary.position:
            ancestors.pop()
        parent = ancestors[-1] if ancestors else None
        ancestors.append(len(nodes))
        nodes.append(_fields(summary, "text", "level", "writer", "outcome", "problems") | {"parent": parent})
    return nodes


def _fact(fact: Fact, conversation: str) -> dict[str, Any]:
    """A fact from another of the user's conversations has no original on this page."""
    named = {"key": fact.key} if fact.kind == "fact" else {}
    elsewhere = {"elsewhere": fact.source} if fact.conversation != conversation else {}
    history = {"history": [_fact(earlier, conversation) for earlier in fact.history]}
    return _fields(fact, "kind", "value", "quote", "writer", "pinned") | named | elsewhere | history


def _fields(note: Note, *names: str) -> dict[str, Any]:
    return {name: _masked(getattr(note, name)) for name in ("start", "position", *names)}


def _masked(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_masked, value)]
    return redact(value) if isinstance(value, str) else value
