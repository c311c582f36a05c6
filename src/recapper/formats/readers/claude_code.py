"""A session log of Claude Code: `~/.claude/projects/PROJECT/SESSION.jsonl`.

Each record names the one before it. A reply is saved as one record for each block, and what happens while a tool runs
may hang beside the chain, not in it.
"""

from recapper.formats.readers.branches import ABANDONED, live_branch
from recapper.formats.readers.builder import stamp
from recapper.formats.readers.claude_code_records import SPEAKERS, Entry, blocks_of, entries_of
from recapper.formats.readers.saved import Record, Request, left_out
from recapper.messages import Message


def claims(records: list[Record]) -> bool:
    return any(record.get("type") in SPEAKERS and "message" in record and "uuid" in record for record in records)


def read(records: list[Record]) -> Request:
    entries = entries_of(records)
    # A sub-agent's own file holds nothing but its records.
    own = [entry for entry in entries if not entry.of_sub_agent] if _has_main_chain(entries) else entries
    by_id: dict[str, Entry] = {}
    for entry in own:
        by_id.setdefault(entry.uuid, entry)
    live = _live(list(by_id.values()))
    kept = {entry.identity for entry in live}
    spoken = [entry for entry in _spoken(own) if entry.identity in kept]
    warnings = (
        *left_out(len(_spoken(own)) - len(spoken), ABANDONED),
        *left_out(len(_spoken(entries)) - len(_spoken(own)), "messages within sub-agents"),
        *left_out(sum(entry.is_notice for entry in live), "attachments and notices that Claude Code added"),
    )
    return Request(_messages(spoken), warnings=warnings)


def _has_main_chain(entries: list[Entry]) -> bool:
    return any(entry.message and not (entry.of_sub_agent or entry.operation) for entry in entries)


def _spoken(entries: list[Entry]) -> list[Entry]:
    """Each message once, where it first stands."""
    first: dict[object, Entry] = {}
    for entry in entries:
        if entry.message:
            first.setdefault(entry.identity, entry)
    return list(first.values())


def _parents(entries: list[Entry]) -> dict[str, str | None]:
    """Where a link is broken, the record follows the one above it. Only a message can start the talk anew."""
    known, parents, previous = {entry.uuid for entry in entries}, dict[str, str | None](), None
    for entry in entries:
        if entry.subtype == "compact_boundary":
            parents[entry.uuid] = entry.before_compaction if entry.before_compaction in parents else previous
        elif entry.parent in known or (entry.parent is None and entry.message):
            parents[entry.uuid] = entry.parent
        else:
            parents[entry.uuid] = previous
        previous = entry.uuid
    return parents


def _live(entries: list[Entry]) -> list[Entry]:
    """The chain that ends at the last message, with all that hangs beside it and that no rewind replaced."""
    parents = _parents(entries)
    chain = set(live_branch(parents, next((entry.uuid for entry in reversed(entries) if entry.message), None)))
    replies = {entry.reply_id for entry in entries if entry.uuid in chain} - {None}
    callers = {entry.uuid for entry in entries if entry.calls and (entry.uuid in chain or entry.reply_id in replies)}
    calls = {call for entry in entries if entry.uuid in callers for call in entry.calls}
    in_chain = {entry.identity for entry in entries if entry.uuid in chain}
    beside: set[str] = set()
    for entry in entries:
        parent = parents[entry.uuid]
        while_running = parent in callers and (entry.type != "user" or entry.attachment)
        belongs = entry.reply_id in replies or entry.answers & calls or (entry.operation and parent in chain)
        if entry.identity not in in_chain and (parent in beside or while_running or belongs):
            beside.add(entry.uuid)
    return [entry for entry in entries if entry.uuid in chain or entry.uuid in beside]


def _messages(entries: list[Entry]) -> list[Message]:
    """The blocks of one reply become one message. So do the results of its calls, which come straight after it."""
    turns: dict[str, dict[str, Message]] = {}  # each reply or prompt, and what answers it
    reply_of_call: dict[str, str] = {}
    for entry in entries:
        own = entry.reply_id or entry.uuid
        reply_of_call |= dict.fromkeys(entry.calls, own)
        turn = turns.setdefault(reply_of_call.get(min(entry.answers, default=""), own), {})
        if message := turn.get(entry.type):
            message["content"] = [*blocks_of(message["content"]), *entry.blocks]
        else:
            author = {"author": entry.author} if entry.author and not entry.answers else {}
            turn[entry.type] = {"role": entry.type, "content": entry.said} | author | stamp(entry.timestamp)
        for reason in entry.reasons:  # one reason may refuse several calls
            turn[f"reason {reason}"] = {"role": "user", "content": reason} | stamp(entry.timestamp)
    return [message for turn in turns.values() for message in turn.values()]
