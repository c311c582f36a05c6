"""Providers' message formats. Each message is known by its own shape, so there is no format to configure."""

from collections.abc import Iterable
from dataclasses import replace

from recapper.formats import events
from recapper.formats.anthropic import Anthropic
from recapper.formats.base import Format
from recapper.formats.bedrock import Bedrock
from recapper.formats.gemini import Gemini
from recapper.formats.openai import ChatCompletions
from recapper.formats.responses import Responses
from recapper.formats.values import well_formed
from recapper.messages import Message, ParsedMessage, is_event

CHAT, RESPONSES = ChatCompletions(), Responses()
FORMATS: tuple[Format, ...] = (Gemini(), Anthropic(), Bedrock(), RESPONSES, CHAT)


def format_of(message: Message) -> Format:
    if message.get("role") in ("user", "assistant", "tool") and isinstance(message.get("content", ()), str | None):
        return CHAT  # most messages, at once
    for candidate in FORMATS:
        if candidate.claims(message):
            return candidate
    raise TypeError("it has no 'role'")


def format_among(messages: Iterable[Message]) -> Format:
    """The format for the messages that recapper adds to these. An empty message or a system prompt does not tell."""
    telling = (m for m in messages if m.get("role") != "system" and (m.get("content") or "parts" in m))
    return next(map(format_of, telling), CHAT)


def read(body: Message) -> ParsedMessage:
    mended = well_formed(body)
    if is_event(mended):
        return events.read(mended)
    format = format_of(mended)
    parsed = format.read(mended)
    return parsed if format.tidy(mended) is body else replace(parsed, flawed=True)


def thinks(message: Message) -> bool:
    """Whether it holds thinking that is valid only after the very messages that it first followed."""
    return "role" in message and format_of(message).thinks(message)


def without_thinking(message: Message) -> Message:
    return format_of(message).without_thinking(message) if thinks(message) else message
