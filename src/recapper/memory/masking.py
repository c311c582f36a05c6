"""Stored text as the model of one conversation may see it."""

from collections.abc import Callable

from recapper.notes.forgetting import forgotten_in
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.text.credentials import redact


def mask_for(tx: Transaction, settings: Settings) -> Callable[[str, str], str]:
    """A function of a text and of the conversation that it is from.

    It takes out what was forgotten. Text from another conversation also loses its credentials, and goes through the
    program's `mask`.
    """
    forgotten, own = forgotten_in(tx.notes), tx.header.name

    def mask(text: str, conversation: str) -> str:
        text = forgotten.text(text)
        if conversation in ("", own):
            return text
        return settings.mask(redact(text)) if settings.mask else redact(text)

    return mask


def masked(tx: Transaction, settings: Settings, text: str, handle: str) -> str:
    """The same, for one text from the original with this handle."""
    return mask_for(tx, settings)(text, handle.strip().rpartition("#")[0])
