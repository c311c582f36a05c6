"""Replaying a conversation, and putting the result in one HTML file."""

import base64
import hashlib
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from importlib.resources import files
from os import PathLike
from typing import Any, TypeAlias

from jinja2 import Template

from recapper.evaluation.replay import Script, Step, replay, scratch_memory, without_models
from recapper.flow import run
from recapper.formats.files import Request
from recapper.inspector.notes import notes_as_data
from recapper.inspector.sources import Noted, replayed, stored
from recapper.inspector.turns import Turns
from recapper.messages import is_event
from recapper.text.credentials import redact
from recapper.text.language import LANGUAGES, language_of

Progress: TypeAlias = Callable[[int, int], object]
_SCRIPTS = ("elements", "records", "charts", "notes", "page")
_NOT_IN_HTML = re.compile("[<\ud800-\udfff]")


def page_for(
    source: Iterable[Any] | Request,
    *,
    title: str = "conversation",
    on_progress: Progress = lambda done, total: None,
    **settings: Any,
) -> str:
    """The HTML for a list of messages, replayed under the settings of `Memory`."""
    return _page(title, Script.of(source), None, settings, on_progress)


def page_for_stored(
    store: str | PathLike[str],
    conversation: str,
    *,
    user: str | None = None,
    on_progress: Progress = lambda done, total: None,
    **settings: Any,
) -> str:
    """The HTML for a stored conversation. It changes nothing in the store, and calls no model."""
    return _page(conversation, *stored(store, conversation, user), without_models(settings), on_progress)


def _page(title: str, script: Script, kept: Noted | None, settings: dict[str, Any], on_progress: Progress) -> str:
    language = language_of(" ".join(entry.parsed.user_text[:400] for entry in script.entries))
    turns, total = Turns(script, language), len(script.stops)

    def watch(step: Step) -> None:
        turns.watch(step)
        on_progress(step.turn, total)

    with scratch_memory(**settings) as memory:
        chat = memory.conversation(title if kept else "replay")
        run(replay(script, chat, watch))
        noted = kept or replayed(chat)
    compactions = sorted(noted.compactions, key=lambda compaction: (compaction.log_length, compaction.id))
    blocks = [
        {"at": compaction.log_length, "lines": turns.numbered(redact(compaction.block))}
        for compaction in compactions
        if compaction.reach
    ]
    data = {
        "title": title,
        "language": language,
        "labels": {each: tomllib.loads(_asset(f"{each}.toml")) for each in LANGUAGES},
        "stored": kept is not None,
        "budget": memory.settings.ceiling,
        "strategy": memory.settings.strategy,
        "errors": chat.usage.errors,
        "originals": [
            [
                "event" if is_event(entry.body) else role,
                name,
                text,
                f"{entry.time:%Y-%m-%d %H:%M}" if entry.time else "",
            ]
            for entry, (role, name, text) in zip(script.entries, turns.originals, strict=True)
        ],
        "rewritten": list(turns.rewritten),
        "lines": list(turns.lines),
        "turns": turns.turns,
        "blocks": blocks,
    }
    return _html(data | notes_as_data(noted))


def _html(data: dict[str, Any]) -> str:
    """The data can close no tag, and the page's policy lets only its own script run and nothing load."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    script, style = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS), _asset("page.css")
    template: Template = Template(_asset("page.html"), autoescape=True)
    return template.render(
        language=data["language"],
        policy=f"default-src 'none'; base-uri 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}",
        data=_NOT_IN_HTML.sub(lambda match: f"\\u{ord(match[0]):04x}", text),
        script=script,
        style=style,
    )


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
