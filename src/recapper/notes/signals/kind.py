"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.notes.signals.quoting import quote_signals
from recapper.notes.signals.signal import Signal, timeline
from recapper.store.notes import Note
from recapper.text.clip import abridge
from recapper.text.language import label, labelled
from recapper.text.sentences import squeeze

_TURNING_POINTS = 5


class Signals(NoteKind):
    name = "signals"
    records: ClassVar = {"mood": Signal, "urgent": Signal}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_signals(new.notes, new.entries)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_signals"), _signals(source), 20)


def _signals(source: BlockSource) -> Iterator[Line]:
    language, signals = source.language, timeline(source.notes, source.cut, 400)
    unresolved = {s.kind: s for s in signals if s.urgent and not s.resolved}
    for rank, signal in enumerate(sorted(unresolved.values(), key=lambda signal: -signal.severity)):
        name = label(language, "unresolved", kind=label(language, signal.kind))
        yield Line((1, signal.position, rank), labelled(language, name, f"“{squeeze(signal.quote)}”"))
    if turns := [signal for signal in signals if signal.turning_point][-_TURNING_POINTS:]:
        path = "→".join(label(language, signal.kind) for signal in turns)
        yield Line(
            (0,), labelled(language, label(language, "mood"), f"{path} “{abridge(squeeze(turns[-1].quote), 60)}”")
        )
