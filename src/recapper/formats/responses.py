"""OpenAI Responses items other than messages. One reply is several items, which stay together.

An item's meaning comes from the tables here. One of a type that is in none of them is sent on as it is.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from recapper.formats.attachments import read_attachments, sealed, with_prose
from recapper.formats.base import SUMMARY, Edit, Format, Lasting
from recapper.formats.content import Part, is_text, parts_of, rewrite_content, text_of
from recapper.formats.fields import without_our_fields
from recapper.formats.values import as_json
from recapper.messages import Call, Message, ParsedMessage, Result


class Tool(NamedTuple):
    """A kind of call that the program answers."""

    output: str  # the type of the item that answers it
    arguments: tuple[str, ...]  # the fields that may hold them


TOOLS = {
    "function_call": Tool("function_call_output", ("arguments",)),
    "custom_tool_call": Tool("custom_tool_call_output", ("input",)),
    "computer_call": Tool("computer_call_output", ("actions", "action")),
    "shell_call": Tool("shell_call_output", ("action",)),
    "local_shell_call": Tool("local_shell_call_output", ("action",)),
    "apply_patch_call": Tool("apply_patch_call_output", ("operation",)),
    "tool_search_call": Tool("tool_search_output", ("arguments",)),
    "video_metadata_call": Tool("video_metadata_call_output", ("video_id",)),
    "video_read_call": Tool("video_read_call_output", ("video_id",)),
}
OUTPUTS = {tool.output: call for call, tool in TOOLS.items()}
# The provider's own calls whose answer is another item, and those answers, each with the field that pairs them.
_SERVER_CALLS = {"program": "call_id", "clock_call": "call_id", "mcp_approval_request": "id"}
_SERVER_RESULTS = {
    "program_output": "call_id",
    "clock_call_output": "call_id",
    "mcp_approval_response": "approval_request_id",
}
_WITH_PROSE = ("file_search_call", "web_search_call", "code_interpreter_call", "mcp_call", "program_output", *OUTPUTS)
_SETTINGS = ("configuration_update", "additional_tools")
_OTHERS = ("reasoning", "compaction", "compaction_trigger", "image_generation_call", "mcp_list_tools", "item_reference")
_REMINDERS = ("reasoning_deadline", "current_time_reminder")
KNOWN_TYPES = frozenset([*TOOLS, *_SERVER_CALLS, *_SERVER_RESULTS, *_WITH_PROSE, *_SETTINGS, *_OTHERS, *_REMINDERS])

# A computer call is answered by a screenshot and nothing else. This is one white pixel.
_NO_SCREENSHOT = {
    "type": "computer_screenshot",
    "image_url": "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR42mP4//8/AAX+Av4zEpUUAAAAAElFTkSuQmCC",
}


class Responses(Format):
    late_results = True

    def claims(self, message: Message) -> bool:
        if "role" in message:
            return message.get("type") == "additional_tools"
        is_reference = isinstance(message.get("id"), str) and message.keys() <= {"id", "type"}
        return isinstance(message.get("type"), str) or is_reference

    def read(self, message: Message) -> ParsedMessage:
        kind = type_of(message)
        if kind == "reasoning":
            parts = [*parts_of(message.get("summary")), *parts_of(message.get("content"))]
            shown = "\n".join(str(part.get("text", "")) for part in parts)
            return ParsedMessage("assistant", reasoning=max(shown, sealed(message.get("encrypted_content")), key=len))
        if (id := _call_id(message)) is not None:
            return _read_call(message, id) if kind in TOOLS else _read_output(message, id)
        attached = read_attachments([without_our_fields(message)])
        return ParsedMessage(
            "system" if kind in _SETTINGS else "assistant",
            media=attached.tokens,
            attached=attached.text,
            server_calls=(str(message.get(_SERVER_CALLS[kind])),) if kind in _SERVER_CALLS else (),
            server_results=(str(message.get(_SERVER_RESULTS[kind])),) if kind in _SERVER_RESULTS else (),
        )

    def rewrite(self, message: Message, edit: Edit) -> Message:
        kind, parsed = type_of(message), self.read(message)
        if parsed.results:
            return _with_output(message, parsed.results[0], edit)
        if parsed.calls and (key := _arguments_key(message)) and kind in ("function_call", "custom_tool_call"):
            return {**message, key: edit.arguments(parsed.calls[0])} if isinstance(message[key], str) else message
        if kind == "image_generation_call" and not edit.media:
            return {**message, "result": None}
        changed: Message = with_prose(message, edit.field) if parsed.calls or kind in _WITH_PROSE else message
        return changed

    def with_ids(self, message: Message, ids: Sequence[str]) -> Message:
        return {**message, "call_id": ids[0]}

    def answer(self, caller: Message, call: Call, result: Result) -> Part:
        kind = caller["type"]
        fields: dict[str, Any] = {"output": result.text}
        match kind:
            case "computer_call":
                fields = {"output": _NO_SCREENSHOT}
            case "shell_call":
                outcome = {"type": "timeout"} if result.error else {"type": "exit", "exit_code": 0}
                fields = {"output": [{"stdout": result.text, "stderr": "", "outcome": outcome}]}
            case "local_shell_call":
                fields["id"] = call.id
            case "apply_patch_call":
                fields["status"] = "failed" if result.error else "completed"
            case "tool_search_call":
                fields = {"execution": "client", "tools": []}
            case "video_read_call":
                fields |= {"execution": "client", "status": "completed"}
        made_by = {"caller": caller["caller"]} if caller.get("caller") else {}
        return {"type": TOOLS[kind].output, "call_id": call.id, **fields, **made_by}

    def is_empty(self, message: Message, parsed: ParsedMessage) -> bool:
        return False

    def is_fragment(self, message: Message) -> bool:
        return True

    def needs_next(self, message: Message) -> bool:
        return type_of(message) == "reasoning"

    def is_reference(self, message: Message) -> bool:
        return type_of(message) == "item_reference"

    def lasting(self, message: Message) -> Lasting | None:
        if type_of(message) == "compaction":
            return Lasting(message, frozenset([SUMMARY]))
        if type_of(message) not in _SETTINGS:
            return None
        changes = {key: value for key, value in message.items() if value and key not in ("type", "id", "role")}
        # A list of tools adds to those before it. Any other setting replaces the last of its name.
        subjects = (as_json(value) if key == "tools" else f"{key} {_names(value)}" for key, value in changes.items())
        return Lasting(message, frozenset(subjects))


def type_of(item: Message) -> str:
    return str(item.get("type") or "item_reference")


def _names(setting: Any) -> list[str]:
    return sorted(setting) if isinstance(setting, dict) else []


def _call_id(item: Message) -> str | None:
    """The id of a call that the program is to answer, or of the call that it answers. None for any other item."""
    kind = type_of(item)
    if not (kind in TOOLS or kind in OUTPUTS) or item.get("execution") == "server":
        return None
    id = item.get("call_id", item.get("id") if kind == "local_shell_call_output" else None)
    return id if isinstance(id, str) else None


def _arguments_key(call: Message) -> str | None:
    return next((key for key in TOOLS[call["type"]].arguments if call.get(key) is not None), None)


def _read_call(item: Message, id: str) -> ParsedMessage:
    given = item[key] if (key := _arguments_key(item)) else {}
    arguments = given if isinstance(given, str) else as_json(given)
    call = Call(id, str(item.get("name", item["type"])), arguments, background=item.get("async") is True)
    return ParsedMessage("assistant", calls=(call,))


def _read_output(item: Message, id: str) -> ParsedMessage:
    output, failed = item.get("output"), item.get("status") == "failed"
    text, others = "", list[Part]()
    if runs := _shell_runs(item):
        text, failed = "\n".join(map(_shell_text, runs)), any(map(_ending, runs))
    elif _is_content(output):
        text, others = text_of(output), [part for part in parts_of(output) if not is_text(part)]
    else:
        others = [{"output": output or item.get("tools")}]
    attached = read_attachments(others)
    shown = f"screenshot {attached.text}".rstrip() if item["type"] == "computer_call_output" else attached.text
    name = "" if "call_id" in item else OUTPUTS[item["type"]]
    return ParsedMessage("tool", results=(Result(id, text, failed, name=name),), media=attached.tokens, attached=shown)


def _with_output(item: Message, old: Result, edit: Edit) -> Message:
    output, text = item.get("output"), edit.result(old)
    if runs := _shell_runs(item):
        shortened = [{**run, "stdout": "" if n else text, "stderr": ""} for n, run in enumerate(runs)]
        return item if text == old.text else {**item, "output": shortened}
    if _is_content(output):
        return {**item, "output": rewrite_content(output, lambda _: text, lambda _: edit.media)} if output else item
    if edit.media or not output:  # the tools that a search found stay, since they may be called later
        return item
    return {**item, "output": _NO_SCREENSHOT if item["type"] == "computer_call_output" else text}


def _is_content(output: object) -> bool:
    return isinstance(output, str) or (isinstance(output, list) and all(isinstance(part, dict) for part in output))


def _shell_runs(item: Message) -> list[Part]:
    output = item.get("output")
    return output if item["type"] == "shell_call_output" and isinstance(output, list) and _is_content(output) else []


def _shell_text(run: Part) -> str:
    return "\n".join(str(text) for text in (run.get("stdout"), run.get("stderr"), _ending(run)) if text)


def _ending(run: Part) -> str:
    """How a command ended, unless it succeeded."""
    match run.get("outcome"):
        case {"type": "timeout"}:
            return "Timed out"
        case {"exit_code": int(code)} if code:
            return f"Exit code: {code}"
    return ""
