"""The kinds of note that have a key: what the program has pinned, and the facts that a model writes."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile
from typing import Any

from recapper.errors import InputError
from recapper.messages import Entry
from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.evidence import has_quote, needs_person, why_unsupported
from recapper.notes.facts.doubts import Doubts, RefusedChange
from recapper.notes.facts.fact import IN_HAND, LASTING, Fact, Facts, clean_key, key_words, said_in
from recapper.notes.facts.ledger import fact_named, keyed_facts
from recapper.notes.kind import Answers, BlockSource, Line, NoteKind, Question, Section
from recapper.notes.progress import Progress, covered
from recapper.notes.transcript import cited, speaker
from recapper.store.notes import Notes
from recapper.text.clip import end_of
from recapper.text.language import Language, label, labelled
from recapper.text.quotable import is_small_talk
from recapper.text.salience import telling_terms
from recapper.text.sentences import squeeze
from recapper.text.terms import terms

_CONTACT = ("name", "phone", "email", "address")
_ASSIGNMENT = re.compile(r"([\w.\- ]{1,200}?)\s*[=:：]\s*(.*)")
_DROPPED = re.compile(r"""(?P<key>[\w.-]+) ?= ?(?P<value>.*?)[\s|｜]*#\d+[\s:：|｜]*["“「](?P<quote>.+?)["”」]""")
_LONG_NUMBER = re.compile(r"\d{3,}")
_WITHDRAWN = ("", "-", "null")
_KNOWN_TOKENS = 1500


class Pins(NoteKind):
    """The facts that the program gave. Every one of them is sent."""

    name = "pins"

    def sections(self, source: BlockSource) -> Iterator[Section]:
        given = [fact for fact in keyed_facts(source.notes, source.facts_through) if fact.writer == "program"]
        heading = label(source.language, "section_facts")
        for pinned in (True, False):
            facts = [(row, fact) for row, fact in enumerate(given, -len(given)) if fact.pinned == pinned]
            lines = [_line(row, fact, source) for row, fact in reversed(facts)]
            yield Section(heading, lines, source.settings.policy.summary_state_weight, first=pinned, required=pinned)


class KeyedFacts(NoteKind):
    """The facts that a model wrote, each with the words that it comes from."""

    name = "facts"
    note_classes = (Fact, RefusedChange)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        context, settings = batch.context, batch.context.settings
        is_wanted = settings.preset != "agent" or settings.facts_every_turn
        if not (settings.fact_schema or (is_wanted and batch.has_person)):
            return
        known = Facts(fact for fact in keyed_facts(notes, batch.last) if reaches(fact, notes))
        listed = "\n".join(f"{fact.key} = {squeeze(fact.value)}" for fact in known)
        newest = end_of(listed, min(_KNOWN_TOKENS, context.reply_room), context.count)
        wanted = ", ".join(_schema_keys(settings.fact_schema))
        keys = label(context.language, "wanted_keys", keys=wanted) if wanted else ""
        yield Question(
            "Facts",
            batch.instructions("note_facts", keys=keys),
            lambda line: [_fact_in(line, batch, known)],
            known=newest if newest == listed else newest.partition("\n")[2],
            tokens=max(batch.block_room // 8, 200),
        )

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """Once a model has read the messages for facts, their statements are no longer listed."""
        is_further = answers.complete and batch.last > covered(notes, self.name)
        progress = [Progress(name=self.name, position=batch.last)] if is_further else []
        notes.write([*_refused_changes(batch, notes, answers), *answers.notes, *progress])

    def sections(self, source: BlockSource) -> Iterator[Section]:
        notes, policy = source.notes, source.settings.policy
        facts = [fact for fact in keyed_facts(notes, source.facts_through) if reaches(fact, notes)]
        lines = {row: _line(row, fact, source) for row, fact in enumerate(facts) if fact.writer != "program"}
        doubts = Doubts(notes, source.cut)
        for row, line in lines.items():
            if doubts.may_have_changed(facts[row]):
                lines[row] = line._replace(text=line.text + label(source.language, "may_have_changed"))
        rows = sorted(lines, key=lambda row: (_rank(facts[row]), -row))
        own = [lines[row] for row in rows if facts[row].conversation == notes.conversation]
        carried = [lines[row] for row in rows if facts[row].conversation != notes.conversation]
        sizes = accumulate(source.count(line.text) for line in carried)
        within = sum(1 for _ in takewhile(lambda size: size <= policy.profile_tokens, sizes))
        heading = label(source.language, "section_facts")
        yield Section(heading, [*own, *carried[:within]], policy.facts_weight, total=len(lines))


def reaches(fact: Fact, notes: Notes) -> bool:
    """Whether it belongs in this conversation's block. Other facts of other conversations can be searched for."""
    return fact.conversation == notes.conversation or fact.writer == "program" or fact.key.startswith(LASTING)


def noted_later(fact: Fact, conversation: str, language: Language, mask: Callable[[str], str] | None) -> str:
    """A line to stand below an old value. It claims no change, since the new value may only be more exact."""
    return labelled(language, label(language, "noted_later"), _fact_line(fact, conversation, language, mask))


def _fact_line(fact: Fact, conversation: str, language: Language, mask: Callable[[str], str] | None) -> str:
    """A fact as this conversation's model sees it. One that the program gave has no message to cite."""
    text = labelled(language, fact.key, fact.value or label(language, "no_longer_holds"))
    if fact.writer == "program":
        return text
    who = speaker(fact.author, fact.name, language, brief=True) if fact.author else ""
    return cited(text, fact, who, conversation, language, mask)


def _refused_changes(batch: Batch, notes: Notes, answers: Answers) -> Iterator[RefusedChange]:
    """For each dropped line that gave a known key another value, with a quote that the messages do have."""
    for line in filter(None, map(_DROPPED.match, answers.dropped)):
        entry = next((each for each in batch.entries if has_quote(each.persons_text, line["quote"])), None)
        if entry and (old := fact_named(notes, line["key"])) and old.value != line["value"]:
            yield RefusedChange(key=old.key, position=entry.position, time=entry.time)


def _rank(fact: Fact) -> int:
    """Who the user is comes first, and then what lasts or is in hand."""
    if fact.key.rpartition(".")[2] in _CONTACT and fact.key.startswith(LASTING):
        return 0
    return 1 if fact.key.startswith((*IN_HAND, *LASTING)) else 2


def _line(row: int, fact: Fact, source: BlockSource) -> Line:
    return Line(row, _fact_line(fact, source.notes.conversation, source.language, source.settings.mask))


def _fact_in(line: str, batch: Batch, known: Facts) -> Fact:
    """Read `key = value | #12 "quote"`."""
    written = " | ".join(batch.citation(line).fields)
    if not (assignment := _ASSIGNMENT.fullmatch(written)):
        raise UnsupportedError("It must have the form key = value.")
    try:
        key = clean_key(assignment[1].strip())
    except InputError as error:
        raise UnsupportedError("The key must be a dotted name.") from error
    if known.get(key) is None:  # a key is sent too, so it may not bring in a number of its own
        batch.check(" ".join(_LONG_NUMBER.findall(key)))
    value = "" if assignment[2].lower() in _WITHDRAWN else assignment[2].strip('"“”')

    try:
        _, entry, quote = batch.citation(line, by_person=needs_person(key, value))
    except UnsupportedError as error:
        raise UnsupportedError(f"{key}: {error}") from None
    if (old := known.get(key)) and _is_anothers(old, entry):
        raise UnsupportedError(f"{key}: That key is another person's. Put this speaker's name in the key.")
    earlier = "\n".join(fact.value for fact in known if fact.key == key or key.startswith(IN_HAND))
    to_copy = "" if _is_flag_in(quote, key, value, batch) or _points_at_known(quote, key, value, known) else value
    if why := why_unsupported(key, to_copy, entry, quote, batch.entries, earlier):
        raise UnsupportedError(f"{key}: {why}")
    return Fact(key=key, value=value, quote=quote, writer="model", **said_in(entry))


def _is_anothers(fact: Fact, entry: Entry) -> bool:
    """In a group, "user.address" would give one person's address in the place of another's."""
    is_personal = fact.key.startswith(LASTING) and fact.key.count(".") == 1
    return is_personal and fact.has_other_speaker_than(entry)


def _points_at_known(quote: str, key: str, value: str, known: Facts) -> bool:
    """Whether the quote may mean a known value without repeating it, as "Send it to my home again" does."""
    old = known.get(key)
    if old and value in (each.value for each in old.history):
        return not is_small_talk(quote)
    others = (fact for fact in known if fact.key != key and fact.value == value)
    return any(telling_terms(quote) & set(terms(f"{key_words(fact.key)} {fact.quote}")) for fact in others)


def _is_flag_in(quote: str, key: str, value: str, batch: Batch) -> bool:
    """True and false cannot be copied. They are taken where the program's schema has the key, or the quote names it."""
    wanted = [name.partition(" ")[0] for name in _schema_keys(batch.context.settings.fact_schema)]
    is_named = key in wanted or has_quote(quote, key_words(key))
    return value.lower() in ("true", "false") and is_named


def _schema_keys(schema: Any, prefix: str = "") -> Iterator[str]:
    """The dotted keys of a pydantic model, each with its description."""
    for name, about in schema.model_fields.items() if schema else ():
        types = (about.annotation, *getattr(about.annotation, "__args__", ()))
        inner = next((each for each in types if hasattr(each, "model_fields")), None)
        if inner and prefix.count(".") < 4:
            yield from _schema_keys(inner, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}" + (f" ({about.description})" if about.description else "")
