"""Reading the steps of an agent that writes its commands as text, and gets their output as user turns."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from recapper.messages import Call, Entry, ParsedMessage, Result

_FENCED = re.compile(r"```(\w*)[^\n]*\n(.*?)\n?```", re.DOTALL)
_ELEMENT = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)
_NOT_COMMANDS = ("thinking", "think", "thought", "reasoning")
_ID = "text-output-"
_READ = 200_000  # characters


def with_text_calls(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, with each such command read as a tool call and its output as the result."""
    found = list(entries)
    last_reply = None
    for number, entry in enumerate(found):
        if entry.parsed.role == "user" and is_text_output(entry):
            call_id = output_id(entry)
            if last_reply is not None:
                found[last_reply] = _calling(found[last_reply], call_id)
            found[number] = replace(entry, parsed=ParsedMessage("tool", results=(Result(call_id, entry.parsed.text),)))
        if entry.is_message:
            last_reply = number if entry.parsed.role == "assistant" and not entry.parsed.calls else None
    return found


def output_id(entry: Entry) -> str:
    """The id that joins such output to its command."""
    return f"{_ID}{entry.position}"


def is_text_output(entry: Entry) -> bool:
    """Whether it is output that came as a user turn, before or after `with_text_calls`."""
    was_read = any(result.id.startswith(_ID) for result in entry.parsed.results)
    return was_read or (entry.parsed.role == "user" and entry.author == "tool")


def _calling(reply: Entry, call_id: str) -> Entry:
    text = reply.parsed.text
    tagged = [found for found in _ELEMENT.finditer(text[:_READ]) if found[1] not in _NOT_COMMANDS]
    fenced = list(_FENCED.finditer(text[:_READ]))
    if fenced and not (tagged and tagged[-1].end() > fenced[-1].end()):
        command = fenced[-1]
        name, arguments = command[1] or "run", {"command": command[2]}
    elif tagged:
        command = tagged[-1]
        name = command[1]
        arguments = {key: value.strip() for key, value in _ELEMENT.findall(command[2])} or {"command": command[2]}
    else:
        return reply
    call = Call(call_id, name, json.dumps(arguments, ensure_ascii=False))
    said = (text[: command.start()] + text[command.end() :]).strip()
    return replace(reply, parsed=replace(reply.parsed, text=said, calls=(call,)))
