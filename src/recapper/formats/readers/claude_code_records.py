"""The records of a Claude Code log, and whose words each one holds."""

import re
from functools import cached_property

from pydantic import Field

from recapper.formats.readers.saved import Record
from recapper.formats.readers.schema import Schema

SPEAKERS = ("user", "assistant")
_FROM_THE_HARNESS = ("<local-command-", "<bash-std", "<task-notification>", "[Request interrupted by user")
_FROM_AN_AGENT = ("<teammate-message", "<agent-message")
_ORIGINS = {"human": "", "peer": "agent"}  # any other is the harness
_COMMAND = re.compile(r"<command-name>(\S+)</command-name>.*?<command-args>(.+)</command-args>", re.DOTALL)
_REJECTED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(r"the user said:\s*+(?!The user wants to clarify)(.+?)(?:\n\nNote: The user's|\Z)", re.DOTALL)


class _Message(Schema):
    id: str | None = None
    model: str | None = None
    content: str | list[Record]


class Entry(Schema):
    type: str
    uuid: str
    parent: str | None = Field("", alias="parentUuid")  # None starts a chain, and the streamed form has no such field
    before_compaction: str | None = Field(None, alias="logicalParentUuid")
    subtype: str | None = None
    timestamp: str | float | None = None
    message: _Message | None = None
    attachment: object = None
    content: object = None
    origin: object = None
    operation: object = None  # on the queue of messages that were typed while the agent worked
    sidechain: bool | None = Field(None, alias="isSidechain")
    parent_tool_use_id: str | None = None
    meta: bool | None = Field(None, alias="isMeta")
    summary: bool | None = Field(None, alias="isCompactSummary")
    api_error: bool | None = Field(None, alias="isApiErrorMessage")

    @property
    def of_sub_agent(self) -> bool:
        return bool(self.sidechain or self.parent_tool_use_id)

    @property
    def is_notice(self) -> bool:
        return bool(self.attachment or self.content) and not self.message and self.subtype != "compact_boundary"

    @property
    def reply_id(self) -> str | None:
        return self.message.id if self.message and self.type == "assistant" else None

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """A compaction may save a message again, with a new id and the same time."""
        return self.type, self.timestamp or self.uuid, repr(self.message.content) if self.message else self.uuid

    @property
    def blocks(self) -> list[Record]:
        return blocks_of(self.message.content) if self.message else []

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(str(block["text"]).strip() for block in self.blocks if "text" in block)

    @property
    def calls(self) -> set[str]:
        return {str(block.get("id")) for block in self.blocks if block.get("type") == "tool_use"}

    @property
    def answers(self) -> set[str]:
        return {str(block.get("tool_use_id")) for block in self.blocks if block.get("type") == "tool_result"}

    @property
    def said(self) -> str | list[Record]:
        """The content. A slash command is put as it was typed, since its arguments are the person's request."""
        content = self.message.content if self.message else ""
        is_command = self.type == "user" and isinstance(content, str) and content.startswith("<command-")
        command = _COMMAND.search(str(content)) if is_command else None
        return f"{command[1]} {command[2]}" if command else content

    @property
    def reasons(self) -> list[str]:
        """What the person typed on refusing a call. It is saved only inside the call's result."""
        errors = (str(block.get("content")) for block in self.blocks if block.get("is_error"))
        return [reason[1] for error in errors if error.startswith(_REJECTED) and (reason := _REASON.search(error))]

    @property
    def author(self) -> str:
        """Empty for the speaker's own words."""
        if self.type == "assistant":
            return "harness" if self.api_error or (self.message and self.message.model == "<synthetic>") else ""
        if isinstance(self.origin, dict) and (author := _ORIGINS.get(str(self.origin.get("kind")), "harness")):
            return author
        if self.meta or self.summary or self._only(_FROM_THE_HARNESS):
            return "harness"
        return "agent" if self.of_sub_agent or self._only(_FROM_AN_AGENT) else ""

    def _only(self, openings: tuple[str, ...]) -> bool:
        return bool(self.texts) and all(text.startswith(openings) for text in self.texts)


def entries_of(records: list[Record]) -> list[Entry]:
    """A message from the queue is most often saved again as a record of the chain, and then counts only there."""
    numbered = ((number, _with_speaker(record, number)) for number, record in enumerate(records, 1))
    entries = [Entry.of(record, number) for number, record in numbered if "uuid" in record or record["message"]]
    in_chain = {entry.texts for entry in entries if entry.type == "user" and not entry.operation}
    return [entry for entry in entries if not (entry.operation and entry.texts in in_chain)]


def blocks_of(content: str | list[Record]) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _with_speaker(record: Record, number: int) -> Record:
    """The record with its speaker as its type, or else with no message."""
    match record:
        case {"attachment": {"type": "queued_command", "prompt": prompt} as queued}:
            return record | {"type": "user", "message": {"content": prompt}, "origin": queued.get("origin")}
        case {"type": "queue-operation", "operation": "remove", "content": prompt} if prompt:  # the agent took it
            return record | {"type": "user", "message": {"content": prompt}, "uuid": f"queue {number}"}
        case {"message": {"role": role}} if role in SPEAKERS:
            return record | {"type": role}
        case {"type": role, "message": _} if role in SPEAKERS:
            return record
    return record | {"message": None}
