"""Which of a request's tool schemas are written into the prompt."""

from collections.abc import Iterable
from typing import Any

from recapper.messages import Entry


def in_prompt(tools: list[Any], entries: Iterable[Entry]) -> list[Any]:
    """A tool with `defer_loading` costs nothing until a search finds it.

    OpenAI's search result then holds the whole schema, and is counted as a message. Anthropic's only names the tool.
    """
    if not any(map(_is_deferred, tools)) and not any(map(_members, tools)):
        return tools
    named = {line for entry in entries for line in entry.parsed.attached.splitlines()}
    shown = (tool for tool in tools if not _is_deferred(tool) or ("input_schema" in tool and _name(tool) in named))
    return [tool | {"tools": in_prompt(members, ())} if (members := _members(tool)) else tool for tool in shown]


def _is_deferred(tool: Any) -> bool:
    match tool:
        case {"defer_loading": True} | {"function": {"defer_loading": True}}:
            return True
    return False


def _name(tool: dict[str, Any]) -> str:
    return str(tool.get("name"))


def _members(tool: Any) -> list[Any]:
    match tool:
        case {"type": "namespace", "tools": list(members)}:
            return members
    return []
