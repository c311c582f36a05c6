"""A handle names an original: `#12` in this conversation, `name#12` in another of the same user."""

import re

from recapper.errors import InputError
from recapper.messages import Entry
from recapper.store.conversation import Transaction
from recapper.store.entries import entry_of
from recapper.text.sentences import squeeze

_HANDLE = re.compile(r"(?:([^\0\ud800-\udfff]{0,500})#)?([0-9]{1,9})")


def resolve(tx: Transaction, handle: object) -> Entry:
    """The error is the same for what does not exist and for what is out of reach."""
    if found := _HANDLE.fullmatch(str(handle).strip()):
        for row in tx.index.entries(found[1] or tx.header.name, [int(found[2])]):
            return entry_of(row)
    raise InputError(
        f"No original within reach has the handle {squeeze(str(handle))!r:.80}. A handle looks like '#12'."
    )
