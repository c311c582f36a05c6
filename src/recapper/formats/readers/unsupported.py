"""Refusing a file that no reader takes, with what it looks like and what is accepted."""

import re

from recapper.errors import InputError
from recapper.formats.readers.saved import NotAConversationError, Record

_ACCEPTED = (
    "recapper reads providers' and LangChain's messages, Claude Code and Codex session logs, ChatGPT and "
    "Claude.ai exports, ShareGPT and fine-tuning JSON Lines, CSV with speaker and text columns, WhatsApp exports, "
    "and transcripts with 'Name: text' lines."
)
# Each kind of JSON, by keys that one of its records has.
_RECORDS = {
    "a Slack export": {"ts", "text"},
    "a Telegram export": {"id", "date", "text"},
    "a Telegram export of a whole account": {"about", "chats"},
    "a Discord export": {"author", "content", "timestampEdited"},
    "a Messenger or Instagram export": {"sender_name", "timestamp_ms"},
    "a request to Gemini": {"contents"},
    "a model's reply without its conversation": {"choices"},
    "a Claude Code log that holds no messages": {"type", "leafUuid"},
    "the index of Codex's prompts, history.jsonl": {"session_id", "ts", "text"},
    "an archive for `recapper import`": {"recapper_archive"},
}
_TEXTS = {
    "HTML or XML": re.compile(r"\s*<[!?a-zA-Z]"),
    "YAML": re.compile(r"(?s).{0,200}^\s*- role:", re.MULTILINE),
    "a terminal's output, whose colour codes must be removed": re.compile(r"(?s).{0,200}\x1b\["),
    "subtitles": re.compile(r"WEBVTT|\d+\s+[\d:,]+ -->"),
    "a table without headings such as 'speaker' and 'text'": re.compile(r"(?:[\w \"]{1,30}[,;\t]){1,50}[\w \"]+\r?\n"),
}
_SHOWN_KEYS = 6


def refusal_of_records(records: list[Record]) -> InputError:
    known = [kind for kind, keys in _RECORDS.items() if any(record.keys() >= keys for record in records)]
    keys = ", ".join(f"{key!r:.30}" for key in list(records[0])[:_SHOWN_KEYS]) or "none"
    kind = known[-1] if known else f"JSON records with no 'role' (the first has these keys: {keys})"
    return InputError(f"This looks like {kind}. {_ACCEPTED}")


def refusal_of_text(text: str, cause: NotAConversationError) -> NotAConversationError:
    kind = next((kind for kind, opening in _TEXTS.items() if opening.match(text)), "a plain document")
    return NotAConversationError(f"{cause} This looks like {kind}. {_ACCEPTED}")
