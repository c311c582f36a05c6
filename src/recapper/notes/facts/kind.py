"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from recapper.notes.facts.fact import CORRECTION, Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.notes.facts.quoting import quote_facts
from recapper.notes.identifiers.finding import Identifiers, quote_identifiers
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.store.notes import Note
from recapper.text.language import cue, hanging, label, labelled
from recapper.text.salience import Piece, by_detail, trimmed
from recapper.text.sentences import clauses, sentences


class Instructions(NoteKind):
    name = "instructions"
    records: ClassVar = {"instruction": Fact}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_facts(new.notes, new.entries)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_instructions"), _instructions(source), 20)


class KeyedFacts(NoteKind):
    name = "facts"
    records: ClassVar = {"fact": Fact}

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_facts"), _keyed(source, pinned=True), 30)
        yield Section(label(source.language, "section_facts"), _keyed(source, pinned=False), 6)


class Statements(NoteKind):
    name = "statements"
    records: ClassVar = {"statement": Fact}

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_statements"), _statements(source), 8)


def facts_to_show(source: BlockSource, kind: str) -> list[Fact]:
    asked = [entry.position for entry in source.request]

    def already_sent(fact: Fact) -> bool:
        ours = fact.conversation == source.notes.conversation
        return ours and kind != "fact" and (fact.position in asked or fact.position > source.cut)

    facts = facts_in_force(source.notes, source.facts_through, bounded=True)
    return [fact for fact in facts if fact.kind == kind and not already_sent(fact)]


def bullet_of(source: BlockSource, fact: Fact) -> str:
    return "- " if fact.conversation == source.notes.conversation else f"- ({label(source.language, 'elsewhere')}) "


def _instructions(source: BlockSource) -> Iterator[Line]:
    for row, fact in reversed(list(enumerate(facts_to_show(source, "instruction")))):
        yield Line((row,), hanging(fact.value), prefix=bullet_of(source, fact))


def _keyed(source: BlockSource, pinned: bool) -> Iterator[Line]:
    facts = [
        (row, fact) for row, fact in enumerate(facts_to_show(source, "fact")) if (fact.writer == "program") == pinned
    ]
    for row, fact in sorted(facts, key=lambda f: (not f[1].key.startswith(("intent", "active", "user")), -f[0])):
        bullet = bullet_of(source, fact) if fact.key.startswith(("intent", "active")) else "- "
        yield Line((row,), labelled(source.language, fact.key, fact.value), prefix=bullet)


def _statements(source: BlockSource) -> Iterator[Line]:
    """Corrections come first, so that nothing is quoted without what corrected it."""
    lines, pieces = [], []
    for row, fact in enumerate(facts_to_show(source, "statement")):
        for column, text in enumerate(_parts(fact)):
            lines.append(Line((row,), text, column, bullet_of(source, fact)))
            worth = 100 if fact.weight == CORRECTION else 3 if fact.weight else _worth(text)
            pieces.append(Piece(text, source.count(text), worth))
    yield from (lines[i] for i in by_detail(pieces))


def _parts(statement: Fact) -> list[str]:
    """What may be quoted apart. A clause would mislead without its condition, its denial, or what it corrects."""
    if statement.weight == CORRECTION:
        return [statement.value]

    def whole(sentence: str) -> object:
        return cue("facts", "condition").search(sentence) or cue("facts", "hearsay").search(sentence)

    return [trimmed(part) for s in sentences(statement.value) for part in ([s] if whole(s) else clauses(s))]


def _worth(text: str) -> float:
    return 0.6 if cue("facts", "question").search(text) else 1.5 if cue("facts", "condition").search(text) else 1


class IdentifierList(NoteKind):
    name = "identifiers"
    records: ClassVar = {"identifier": Identifiers}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_identifiers(new.entries, new.steps)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_identifiers"), _identifiers(source, "user"), 8)
        yield Section(label(source.language, "section_identifiers"), _identifiers(source, "assistant"), 1.5)
        yield Section(label(source.language, "section_identifiers"), _identifiers(source, "tool"), 10)


def _identifiers(source: BlockSource, role: str) -> Iterator[Line]:
    """The user's first and latest alike; of the rest, the latest."""
    facts = facts_to_show(source, "identifier")
    rows = {(fact.conversation, fact.position, fact.subject): row for row, fact in enumerate(facts)}
    chosen = [(i, fact) for i, fact in enumerate(facts) if _role(fact) == role]
    order = sorted(range(len(chosen)), key=lambda n: min(n, len(chosen) - 1 - n) if role == "user" else -n)
    for column, fact in (chosen[n] for n in order):
        who = fact.subject if role == "tool" else label(source.language, role)
        point = "" if role == "tool" else fact.value
        prefix = bullet_of(source, fact) + who + label(source.language, "separator")
        yield Line((rows[fact.conversation, fact.position, fact.subject],), fact.quote, column, prefix, "; ", point)


def _role(identifier: Fact) -> str:
    return identifier.subject if identifier.subject in ("user", "assistant") else "tool"
