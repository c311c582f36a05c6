"""The schemas of the tools that let a model search, read, resume and remember."""

from typing import Any, Literal, NamedTuple, TypeAlias

from recapper.errors import InputError

Style: TypeAlias = Literal["openai", "anthropic"]
SEARCH, READ, RESUME, REMEMBER = "memory_search", "memory_read", "memory_resume", "memory_remember"


class Tool(NamedTuple):
    description: str
    required: dict[str, str]  # strings, each with its description
    optional: dict[str, tuple[str, str]]  # each with its JSON type and its description


TOOLS = {
    SEARCH: Tool(
        "Search everything said and returned earlier, including what has left your context.",
        {"query": "Words that the passage would contain, in its language."},
        {},
    ),
    READ: Tool(
        "Read the original of a message or tool result that was shortened, summarised or found by search.",
        {"handle": "As shown, such as #12."},
        {"page": ("integer", "From 1, for a long original.")},
    ),
    RESUME: Tool(
        "Find where an earlier task was left: its goal, plan, changed files and failures.",
        {},
        {"topic": ("string", "Omit for the latest unfinished task.")},
    ),
    REMEMBER: Tool(
        "Keep a fact for the rest of the conversation. It replaces any fact with the same key.",
        {
            "key": "A dotted name, such as user.address.",
            "value": "As it was written.",
            "quote": "The words of a recent message that it comes from, copied exactly.",
        },
        {},
    ),
}


def schemas(style: Style) -> list[dict[str, Any]]:
    if style not in ("openai", "anthropic"):
        raise InputError(f'The style of a tool schema is "openai" or "anthropic", not {style!r:.40}.')
    found = []
    for name, (description, required, optional) in TOOLS.items():
        properties = {key: {"type": "string", "description": text} for key, text in required.items()}
        properties |= {key: {"type": kind, "description": text} for key, (kind, text) in optional.items()}
        schema = {"type": "object", "properties": properties, "required": list(required)}
        tool = {"name": name, "description": description}
        openai = {"type": "function", "function": tool | {"parameters": schema}}
        found.append(openai if style == "openai" else tool | {"input_schema": schema})
    return found
