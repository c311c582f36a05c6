"""Signals by a model, which can hear what cue words cannot: a grudging yes, sarcasm, a polite threat."""

from collections.abc import Sequence
from dataclasses import dataclass

from recapper.errors import BadReplyError
from recapper.flow import Flow
from recapper.messages import Entry
from recapper.notes.context import NoteContext, repaired
from recapper.notes.evidence import Evidence
from recapper.notes.model_pass import read_on
from recapper.notes.signals.signal import MOODS, SETTLED, SIGNALS_PASS, URGENT, Signal
from recapper.store.conversation import ConversationStore
from recapper.store.notes import Note
from recapper.text.clip import abridge


@dataclass
class _Heard:
    kind: str
    quote: str
    severity: float = 0.0


@dataclass
class _Reply:
    signals: list[_Heard]


def write_signals(writer: NoteContext, store: ConversationStore, through: int) -> Flow[None]:
    def read(text: str, entries: Sequence[Entry], _: Sequence[Note]) -> Flow[Sequence[Note]]:
        try:
            reply, _why = yield from repaired(lambda why: writer.ask_json("signals", text, _Reply, repair=why))
        except BadReplyError as error:
            writer.meter.fail(error)
            return []
        evidence = Evidence(entries)
        return [
            Signal(
                position=entry.position,
                time=entry.time,
                kind=kind,
                severity=min(max(heard.severity, 0.0), 1.0),
                quote=abridge(heard.quote.strip(), 200),
                writer="model",
            )
            for heard in reply.signals
            if (kind := heard.kind.strip().lower().replace(" ", "_")) in (*MOODS, *URGENT, SETTLED)
            and (entry := evidence.said_by_user(heard.quote))
        ]

    return read_on(writer, store, SIGNALS_PASS, through, read, beside=0)
