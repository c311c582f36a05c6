"""A message's reasoning as a person can read it. `ParsedMessage.reasoning` is for counting, and may be ciphertext."""

from recapper.formats.content import SIGNATURES, is_thinking
from recapper.formats.fields import other_fields
from recapper.messages import Message, ParsedMessage
from recapper.notes.calls import leaves
from recapper.text.language import Language, label

_WORDS = ("text", "thinking", "reasoning", "reasoning_content", "summary")
_ENCRYPTED = ("encrypted_content", "signature", "data", "redactedContent", *SIGNATURES)


def readable_reasoning(message: Message, parsed: ParsedMessage, language: Language) -> str:
    """Where some of it is encrypted: the words that the provider gave beside that, and a remark that says so."""
    if not parsed.reasoning:
        return ""
    values = [(key, value) for key, value in leaves(_thoughts(message)) if value]
    if not any(key in _ENCRYPTED for key, _ in values):
        return parsed.reasoning
    words = dict.fromkeys(value for key, value in values if key in _WORDS and isinstance(value, str))
    return "\n".join([*words, label(language, "rest_encrypted" if words else "encrypted")])


def _thoughts(message: Message) -> list[Message]:
    """The parts of it that hold reasoning. Gemini puts its encrypted reasoning on a part of any kind."""
    if is_thinking(message):
        return [message]
    lists = (value for value in map(message.get, ("content", "parts")) if isinstance(value, list))
    parts = [part for each in lists for part in each if isinstance(part, dict)]
    thoughts = [part if is_thinking(part) else {key: part.get(key) for key in SIGNATURES} for part in parts]
    return [*thoughts, {key: value for key, value in other_fields(message).items() if key.startswith("reasoning")}]
