"""The customer's mood and urgent signals: by cue words at once, and then as a model hears them."""

from collections.abc import Iterator

from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.evidence import has_quote, sentence_with
from recapper.notes.files.access import FileAccess
from recapper.notes.kind import Answers, BlockSource, Line, NewEntries, NoteKind, Question, Section
from recapper.notes.signals.quoting import quote_signals
from recapper.notes.signals.signal import (
    DANGER,
    MOODS,
    SETTLED,
    URGENT,
    Mood,
    Signal,
    UrgentSignal,
    mood_changes,
    signal_class,
    signal_lines,
    timeline,
    unresolved,
    unresolved_elsewhere,
)
from recapper.notes.tickets.outcome import TicketOutcome
from recapper.store.notes import Notes
from recapper.text.clip import abridge
from recapper.text.language import label, labelled
from recapper.text.own_words import typed_words
from recapper.text.sentences import squeeze

_NEWEST, _TURNING_POINTS = 400, 5
_LONGEST_QUOTE = 200  # characters


class Signals(NoteKind):
    """The signals of a support conversation, and the urgent ones that the customer's other tickets left open."""

    name = "signals"
    note_classes = (Mood, UrgentSignal)

    def notes_from(self, new: NewEntries) -> Iterator[Signal]:
        return quote_signals(new.notes, new.entries)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        if batch.has_person and is_support(notes, batch.context.settings.preset):
            instructions = batch.instructions("note_signals", moods=", ".join(MOODS), urgent=", ".join(URGENT))
            before = notes.read(Mood, through=batch.first - 1, newest=1)
            known = [f"mood: {mood.kind}" for mood in before if mood.writer == "model"]
            still_open = unresolved(timeline(notes, batch.first - 1, _NEWEST))
            known += [f"{signal.kind}: “{squeeze(signal.quote)}”" for signal in still_open]
            yield Question("Signals", instructions, lambda line: [_read(line, batch)], "\n".join(known))

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """The moods that cue words found in these messages give way. An urgent signal stays until it is resolved."""
        if answers.complete:
            moods = notes.read(Mood, after=batch.first - 1, through=batch.last)
            notes.discard([mood for mood in moods if mood.writer == "quoting"])
        notes.write(answers.notes)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        if is_support(source.notes, source.settings.preset):
            signals = timeline(source.notes, source.cut, _NEWEST)
            yield _section(signals, source)


def is_support(notes: Notes, preset: str | None) -> bool:
    """Whether the preset, a closed ticket of the user's, or a grievance outside a coding run says so."""
    if preset == "support":
        return True
    if notes.last(FileAccess):
        return False
    if any(map(_is_grievance, notes.read(UrgentSignal, newest=_NEWEST))):
        return True
    if any(map(_is_grievance, unresolved_elsewhere(notes))) and not notes.elsewhere(FileAccess, newest=1):
        return True
    return bool(notes.elsewhere(TicketOutcome, newest=1))


def _is_grievance(signal: Signal) -> bool:
    """Friends and colleagues also tell of accidents and deadlines."""
    return signal.urgent and signal.kind not in (DANGER, "deadline")


def _read(line: str, batch: Batch) -> Signal:
    """Read `kind | severity | #12 "quote"`."""
    (word, *rest), entry, quote = batch.citation(line)
    kind = word.lower().replace(" ", "_")
    if kind not in (*MOODS, *URGENT, SETTLED):
        raise UnsupportedError("That is not one of the kinds.")
    try:
        severity = min(max(0.0, float(rest[0])), 1.0)
    except (IndexError, ValueError):
        raise UnsupportedError("The severity must be a number from 0 to 1.") from None
    words = entry.persons_text if kind == DANGER else typed_words(entry.persons_text)
    if not has_quote(words, quote):
        raise UnsupportedError("The quote is not in the own words of a user.")
    said = abridge(sentence_with(words, quote), _LONGEST_QUOTE)
    return signal_class(kind)(
        position=entry.position, time=entry.time, kind=kind, severity=severity, quote=said, writer="model"
    )


def _section(signals: list[Signal], source: BlockSource) -> Section:
    language = source.language
    own = [source.cited(*line) for line in signal_lines(unresolved(signals), language)]
    carried = [source.cited(*line) for line in signal_lines(unresolved_elsewhere(source.notes), language)]
    texts = [*own, *source.carried(carried)]
    left_out = len(own) + len(carried) - len(texts)
    if turns := mood_changes(signals)[-_TURNING_POINTS:]:
        path = "→".join(label(language, signal.kind) for signal in turns)
        text = labelled(language, label(language, "mood"), f"{path} “{squeeze(turns[-1].quote)}”")
        texts.append(source.cited(text, turns[-1]))
    lines, weight = [Line(row, text) for row, text in enumerate(texts)], source.settings.policy.alerts_weight
    return Section(label(language, "section_signals"), lines, weight, total=len(lines) + left_out)
