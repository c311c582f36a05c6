"""A session log of Claude Code: `~/.claude/projects/PROJECT/SESSION.jsonl`.

Each record names the one before it. A reply is saved as one record for each block, and the results of calls that ran
together hang beside the chain, not in it.
"""

from pydantic import Field

from recapper.formats.readers.branches import ABANDONED, live_branch
from recapper.formats.readers.builder import stamp
from recapper.formats.readers.saved import Record, Request, left_out
from recapper.formats.readers.schema import Schema
from recapper.messages import Message

_SPEAKERS = ("user", "assistant")
_FROM_THE_HARNESS = ("<local-command-", "<bash-std", "<task-notification>", "[Request interrupted by user")


class _Message(Schema):
    id: str | None = None
    content: str | list[Record]


class _Entry(Schema):
    type: str
    uuid: str
    parent: str | None = Field("", alias="parentUuid")  # None starts a chain, and the streamed form has no such field
    before_compaction: str | None = Field(None, alias="logicalParentUuid")
    subtype: str | None = None
    timestamp: str | float | None = None
    message: _Message | None = None
    attachment: object = None
    content: object = None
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

    def ids(self, block_type: str, key: str) -> set[str]:
        blocks = _blocks(self.message.content) if self.message else []
        return {str(block.get(key)) for block in blocks if block.get("type") == block_type}


def claims(records: list[Record]) -> bool:
    return any(record.get("type") in _SPEAKERS and "message" in record and "uuid" in record for record in records)


def read(records: list[Record]) -> Request:
    numbered = enumerate(map(_with_speaker, records), 1)
    entries = [_Entry.of(record, number) for number, record in numbered if "uuid" in record or record["message"]]
    # A sub-agent's own file holds nothing but its records.
    own = [entry for entry in entries if not entry.of_sub_agent] if _has_main_chain(entries) else entries
    by_id: dict[str, _Entry] = {}
    for entry in own:
        by_id.setdefault(entry.uuid, entry)
    live = _live(list(by_id.values()))
    warnings = (
        *left_out(_spoken(list(by_id.values())) - _spoken(live), ABANDONED),
        *left_out(_spoken(entries) - _spoken(own), "messages within sub-agents"),
        *left_out(sum(entry.is_notice for entry in live), "attachments and notices that Claude Code added"),
    )
    return Request(_messages(live), warnings=warnings)


def _with_speaker(record: Record) -> Record:
    """The record with its speaker as its type, or else with no message."""
    match record:
        case {"attachment": {"type": "queued_command", "prompt": prompt}}:  # typed while the agent worked
            return record | {"type": "user", "message": {"content": prompt}}
        case {"message": {"role": role}} if role in _SPEAKERS:
            return record | {"type": role}
        case {"type": role, "message": _} if role in _SPEAKERS:
            return record
    return record | {"message": None}


def _has_main_chain(entries: list[_Entry]) -> bool:
    return any(entry.message and not entry.of_sub_agent for entry in entries)


def _spoken(entries: list[_Entry]) -> int:
    return sum(entry.message is not None for entry in entries)


def _live(entries: list[_Entry]) -> list[_Entry]:
    """The chain that ends at the last message, with the blocks and results that hang beside it."""
    known, parents, previous = {entry.uuid for entry in entries}, dict[str, str | None](), None
    for entry in entries:
        if entry.subtype == "compact_boundary":
            parents[entry.uuid] = entry.before_compaction if entry.before_compaction in parents else previous
        else:
            parents[entry.uuid] = entry.parent if entry.parent is None or entry.parent in known else previous
        previous = entry.uuid
    chain = set(live_branch(parents, next((entry.uuid for entry in reversed(entries) if entry.message), None)))
    replies = {entry.reply_id for entry in entries if entry.uuid in chain} - {None}
    chain |= {entry.uuid for entry in entries if entry.reply_id in replies}
    calls = {call for entry in entries if entry.uuid in chain for call in entry.ids("tool_use", "id")}
    return [entry for entry in entries if entry.uuid in chain or entry.ids("tool_result", "tool_use_id") & calls]


def _messages(entries: list[_Entry]) -> list[Message]:
    """The blocks of one reply become one message, and so do the results of its calls."""
    groups: dict[tuple[str, str], Message] = {}
    reply_of_call: dict[str, str] = {}
    for entry in entries:
        if not entry.message:
            continue
        reply = entry.reply_id or entry.uuid
        reply_of_call |= dict.fromkeys(entry.ids("tool_use", "id"), reply)
        answered = min(entry.ids("tool_result", "tool_use_id"), default="")
        key = entry.type, reply_of_call.get(answered, reply)
        if key in groups:
            groups[key]["content"] = [*_blocks(groups[key]["content"]), *_blocks(entry.message.content)]
        else:
            author = {} if answered else _author(entry, entry.message.content)
            groups[key] = {"role": entry.type, "content": entry.message.content} | author | stamp(entry.timestamp)
    return list(groups.values())


def _author(entry: _Entry, content: str | list[Record]) -> Message:
    texts = [str(block.get("text", "")).lstrip() for block in _blocks(content)]
    generated = entry.type == "user" and texts and all(text.startswith(_FROM_THE_HARNESS) for text in texts)
    if entry.meta or entry.summary or entry.api_error or generated:
        return {"author": "harness"}
    return {"author": "agent"} if entry.type == "user" and entry.of_sub_agent else {}


def _blocks(content: str | list[Record]) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
