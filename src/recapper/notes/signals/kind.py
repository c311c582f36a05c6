"""The customer's mood and urgent signals: by cue words at once, and then as a model hears them."""

from collections.abc import Iterator
from itertools import groupby

from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.evidence import sentence_with
from recapper.notes.files.access import FileAccess
from recapper.notes.kind import Answers, BlockSource, Line, NewEntries, NoteKind, Question, Section
from recapper.notes.signals.quoting import quote_signals
from recapper.notes.signals.signal import MOODS, SETTLED, URGENT, Mood, Signal, UrgentSignal, signal_class, timeline
from recapper.store.notes import Notes
from recapper.text.clip import abridge
from recapper.text.language import label, labelled
from recapper.text.own_words import own_words
from recapper.text.sentences import squeeze

_NEWEST, _TURNING_POINTS = 400, 5
_LONGEST_QUOTE = 200  # characters


class Signals(NoteKind):
    """They belong in a support conversation. With no preset, an urgent signal outside a coding run shows it is one."""

    name = "signals"
    note_classes = (Mood, UrgentSignal)

    def notes_from(self, new: NewEntries) -> Iterator[Signal]:
        return quote_signals(new.notes, new.entries)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        if batch.has_person and is_support(notes, batch.context.settings.preset):
            instructions = batch.instructions("note_signals", moods=", ".join(MOODS), urgent=", ".join(URGENT))
            yield Question("Signals", instructions, lambda line: [_read(line, batch)])

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """The moods that cue words found in these messages give way. An urgent signal stays until it is resolved."""
        if answers.complete:
            moods = notes.read(Mood, after=batch.first - 1, through=batch.last)
            notes.discard([mood for mood in moods if mood.writer == "quoting"])
        notes.write(answers.notes)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        if is_support(source.notes, source.settings.preset):
            signals = timeline(source.notes, source.cut, _NEWEST)
            heading = label(source.language, "section_signals")
            yield Section(heading, _lines(signals, source), source.settings.policy.alerts_weight)


def is_support(notes: Notes, preset: str | None) -> bool:
    if preset == "support":
        return True
    has_urgent = any(signal.urgent for signal in notes.read(UrgentSignal, newest=_NEWEST))
    return has_urgent and not notes.last(FileAccess)


def _read(line: str, batch: Batch) -> Signal:
    """Read `kind | severity | #12 "quote"`."""
    (word, *rest), entry, quote = batch.citation(line, by_person=True)
    kind = word.lower().replace(" ", "_")
    if kind not in (*MOODS, *URGENT, SETTLED):
        raise UnsupportedError("That is not one of the kinds.")
    try:
        severity = min(max(0.0, float(rest[0])), 1.0)
    except (IndexError, ValueError):
        raise UnsupportedError("The severity must be a number from 0 to 1.") from None
    said = abridge(sentence_with(own_words(entry.persons_text), quote), _LONGEST_QUOTE)
    return signal_class(kind)(
        position=entry.position, time=entry.time, kind=kind, severity=severity, quote=said, writer="model"
    )


def _lines(signals: list[Signal], source: BlockSource) -> Iterator[Line]:
    language = source.language
    unresolved = {signal.kind: signal for signal in signals if signal.urgent and not signal.resolved}
    for row, signal in enumerate(sorted(unresolved.values(), key=lambda signal: -signal.severity)):
        text = labelled(language, label(language, signal.kind), f"“{squeeze(signal.quote)}”")
        yield Line(row, source.cited(text, signal))
    # Cue words take mere courtesy for calm, which is too little to say so beside an open grievance.
    sure = [each for each in signals if each.kind != "calm" or each.writer == "model" or not unresolved]
    changes = [
        next(run) for _, run in groupby((each for each in sure if each.turning_point), key=lambda each: each.kind)
    ]
    if turns := changes[-_TURNING_POINTS:]:
        path = "→".join(label(language, signal.kind) for signal in turns)
        text = labelled(language, label(language, "mood"), f"{path} “{squeeze(turns[-1].quote)}”")
        yield Line(len(unresolved), source.cited(text, turns[-1]))
