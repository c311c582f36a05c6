"""Telling a message in a format that recapper does not read from an empty message, or from a new type of item."""

from collections.abc import Iterable

from recapper.errors import InputError
from recapper.formats import CHAT, RESPONSES, format_of
from recapper.formats.fields import other_fields
from recapper.formats.openai import READ_FIELDS
from recapper.formats.responses import KNOWN_TYPES, type_of
from recapper.messages import Message

_FORMATS = "Give messages in the format of OpenAI, Anthropic, Gemini or Bedrock, or LangChain's message objects"
_SPEAKERS = ("human", "ai", "user", "assistant", "model", "system", "developer", "tool", "function", "chat", "message")
_NOT_WORDS = ("reasoning", "reasoning_content", "reasoning_details", "model", "tool_call_id")


def refuse_foreign(body: Message) -> None:
    """Raises TypeError for a record whose words would be lost if it were read as a provider's message."""
    if "role" not in body and "parts" not in body:
        if "lc" in body or body.get("type") in ("human", "ai") or (body.get("type") in _SPEAKERS and "data" in body):
            raise TypeError("it is a LangChain message turned into a dict. Give the message objects themselves")
        if body.get("type") in _SPEAKERS:
            raise TypeError(f"it has the type {body['type']!r} and no 'role'. {_FORMATS}")
    elif "content" not in body and format_of(body) is CHAT and not any(map(body.get, READ_FIELDS)):
        others = other_fields(body, _NOT_WORDS)
        if any(body["role"] != "assistant" or isinstance(value, str | list) for value in others.values()):
            unread = ", ".join(map(repr, others))
            raise TypeError(f"it has no 'content', and recapper does not read its {unread:.80}. {_FORMATS}")


def refuse_only_unknown(opening: Iterable[Message]) -> None:
    """An item of an unknown type is kept among messages. A history of nothing else is in some other format."""
    kind = ""
    for body in opening:
        if not RESPONSES.claims(body) or (kind := type_of(body)) in KNOWN_TYPES or "action_type" in body:
            return
    raise InputError(f"The history holds no message, only records of unknown types such as {kind!r:.60}. {_FORMATS}.")
