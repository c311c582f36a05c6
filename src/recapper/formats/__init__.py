"""Providers' message formats. Each message is known by its own shape, so there is no format to configure."""

from recapper.formats import anthropic, events, openai, responses
from recapper.formats.base import Format
from recapper.messages import Message, ParsedMessage, is_event

FORMATS: tuple[Format, ...] = (anthropic, responses, openai)


def format_of(message: Message) -> Format:
    for candidate in FORMATS:
        if candidate.claims(message):
            return candidate
    raise TypeError("it has no 'role'")


def read(body: Message) -> ParsedMessage:
    return events.read(body) if is_event(body) else format_of(body).read(body)
