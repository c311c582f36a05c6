"""Taking out of one message what a strict provider refuses. A message with nothing wrong is returned as it is."""

from recapper.formats import format_of
from recapper.formats.fields import OURS
from recapper.formats.values import well_formed
from recapper.messages import Message


def tidy(message: Message) -> Message:
    return format_of(message).tidy(well_formed(without_our_fields(message)))


def without_our_fields(message: Message) -> Message:
    """All the tidying that a message needs unless it was read as flawed."""
    if message.keys().isdisjoint(OURS):
        return message
    return {key: value for key, value in message.items() if key not in OURS}
