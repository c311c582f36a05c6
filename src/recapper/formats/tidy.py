"""Taking out of one message what a strict provider refuses. A message with nothing wrong is returned as it is."""

from recapper.formats import format_of
from recapper.formats.fields import without_our_fields
from recapper.formats.values import well_formed
from recapper.messages import Message


def tidy(message: Message) -> Message:
    return format_of(message).tidy(well_formed(without_our_fields(message)))
