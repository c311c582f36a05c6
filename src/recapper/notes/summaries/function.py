"""A summary by the program's own function, which is given the messages themselves instead of a prompt."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

from recapper.errors import ModelError
from recapper.flow import Flow
from recapper.messages import Entry
from recapper.models.calling import call
from recapper.models.failures import explain
from recapper.notes.context import NoteContext
from recapper.notes.summaries.check import checked
from recapper.notes.summaries.model import Written
from recapper.notes.transcript import passages
from recapper.text.credentials import redact

_TIMEOUT = 60  # seconds


def by_function(
    writer: NoteContext, earlier: Sequence[str], entries: Sequence[Entry], tokens: int
) -> Flow[Written | None]:
    """Earlier summaries come first, as user messages. None with no function, or no text that passes the check."""
    if (function := writer.settings.summarizer) is None:
        return None
    messages = [*({"role": "user", "content": text} for text in earlier), *(e.body for e in entries if e.is_message)]
    source = "\n".join([*earlier, *passages(entries, writer.language)])
    try:
        text = yield from call(partial(function, deepcopy(messages)), _TIMEOUT)
        reply = redact(text.strip()) if isinstance(text, str) else ""
        text = yield from checked(replace(writer, model=None), reply, source, tokens, "", merging=not entries)
    except Exception as error:  # noqa: BLE001 - the program's function may raise anything
        writer.meter.fail(error if isinstance(error, ModelError) else explain(error, "The summarizer"))
        return None
    return Written(text, "model", "accepted")
