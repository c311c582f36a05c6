"""When two tool calls are the same, and how one is shown."""

import json
import re
from collections.abc import Iterator
from typing import Any

from recapper.messages import Call
from recapper.text.clip import abridge
from recapper.text.credentials import names_credential, redact
from recapper.text.language import cue
from recapper.text.sentences import squeeze

_COMMENTARY = ("description", "explanation", "thought")  # beside a command, they say nothing of what is run


def signature(call: Call) -> str:
    """Key order, JSON spacing and the model's own commentary make no difference."""
    return f"{call.name} {json.dumps(essentials(call), sort_keys=True)}"


def describe(call: Call, width: int = 80) -> str:
    """One line, with each argument at about this width."""
    arguments = essentials(call)
    if not isinstance(arguments, dict):
        shown = [_shorten(arguments, width)] if arguments else []
    else:
        values = {k: _shorten("***" if names_credential(k) else v, width) for k, v in arguments.items()}
        shown = [v if len(values) == 1 else f"{k}={v}" for k, v in values.items()]
    return abridge(f"{call.name}({', '.join(shown)})", 4 * width) if shown else call.name


def words_of(name: str) -> list[str]:
    """The words of a tool's name, however they are joined."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_named(call: Call, kind: str) -> bool:
    """Whether its tool's name has a word that the cues list under this kind, such as "reads"."""
    return bool(cue("work", kind).search(" ".join([*words_of(call.name), call.name])))


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value in JSON data, with the key that is nearest to it."""
    if not isinstance(value, dict | list):
        yield key, value
    else:
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from leaves(item, name)


def essentials(call: Call) -> Any:
    """Its arguments, without the model's commentary."""
    arguments = call.data
    if not isinstance(arguments, dict):
        return arguments.strip() if isinstance(arguments, str) else arguments
    kept = {
        k: v for k, v in arguments.items() if k not in _COMMENTARY or arguments.keys().isdisjoint(("command", "cmd"))
    }
    return {key: value.strip() if isinstance(value, str) else value for key, value in kept.items()}


def _shorten(value: Any, width: int) -> str:
    """A script is known by how it opens and by what it finally runs."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    first, *rest = text.strip().splitlines() or [""]
    if rest:
        return " … ".join(abridge(redact(squeeze(line[: 20 * width])), width) for line in (first, rest[-1]))
    return abridge(redact(squeeze(first[: 20 * width])), 2 * width)
