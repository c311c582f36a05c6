"""The rules that a person gives: by wording that plainly lasts, or as a model reads them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import cast, get_args

from recapper.messages import Entry
from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.evidence import sentence_with
from recapper.notes.facts.fact import SYSTEM, Rule, Scope, said_in
from recapper.notes.facts.ledger import rules_in_force
from recapper.notes.kind import Answers, BlockSource, Line, NewEntries, NoteKind, Question, Section
from recapper.notes.rules.later_words import taken_back
from recapper.notes.text_calls import is_text_output
from recapper.notes.transcript import speaker
from recapper.store.notes import Notes
from recapper.text.credentials import redact
from recapper.text.language import label
from recapper.text.own_words import lasting_rules, own_words

_ENDED = re.compile(r"ended\W*R?(\d{1,4})", re.IGNORECASE)
_SHOWN_TO_THE_MODEL = 50


class Rules(NoteKind):
    """Rules, word for word. They come before everything else in the block but the pins."""

    name = "rules"
    note_classes = (Rule,)

    def notes_from(self, new: NewEntries) -> list[Rule]:
        found: list[Rule] = []
        last_turn = next((entry for entry in reversed(new.earlier) if _is_user_turn(entry)), None)

        @cache
        def in_force(unwritten: int) -> list[Rule]:
            return [rule for rule in rules_in_force(new.notes, unwritten=found[:unwritten]) if rule.weight != SYSTEM]

        for entry in new.entries:
            if entry.parsed.role == "system" and entry.parsed.text.strip():
                found.append(Rule(value=redact(entry.parsed.text).strip(), weight=SYSTEM, **said_in(entry)))
            # Among output that comes as user turns, a plain turn is often the harness's own complaint.
            is_among_output = last_turn is not None and last_turn.author == "tool" and "author" not in entry.body
            if entry.persons_text and not is_among_output:
                earlier = in_force(len(found))
                found += [
                    Rule(value=said, scope="always", **said_in(entry)) for said in lasting_rules(entry.persons_text)
                ]
                found += taken_back(entry, new.notes.conversation, earlier, last_turn)
            last_turn = entry if _is_user_turn(entry) else last_turn
        return found

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        if batch.has_person:
            known = [rule for rule in rules_in_force(notes, batch.first - 1) if rule.weight != SYSTEM]
            known = known[-_SHOWN_TO_THE_MODEL:]
            listed = "\n".join(_listed(number, rule, batch) for number, rule in enumerate(known, 1))
            yield Question("Rules", batch.instructions("note_rules"), lambda line: [_read(line, batch, known)], listed)

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """What the model has read, it decides. So the rules that wording made of these messages give way."""
        if answers.complete:
            by_wording = notes.read(Rule, after=batch.first - 1, through=batch.last)
            notes.discard([rule for rule in by_wording if rule.writer == "quoting" and rule.weight != SYSTEM])
        notes.write(answers.notes)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        def is_sent(rule: Rule) -> bool:
            return rule.conversation == source.notes.conversation and rule.position in source.sent

        rules = [rule for rule in rules_in_force(source.notes, source.cut) if not is_sent(rule)]
        lines = [_line(row, rule, source) for row, rule in enumerate(rules)]
        amendments = [line for line, rule in zip(lines, rules, strict=True) if rule.amends]
        lines = [line._replace(needs=[later for later in amendments if later.row > line.row]) for line in lines]
        first_and_latest = sorted(lines, key=lambda line: min(line.row, len(lines) - 1 - line.row))
        yield Section(label(source.language, "section_rules"), first_and_latest, first=True)


def _is_user_turn(entry: Entry) -> bool:
    return entry.parsed.role == "user" or is_text_output(entry)


def _listed(number: int, rule: Rule, batch: Batch) -> str:
    """A known rule as the summariser sees it. In a group it must know whose rule it is."""
    owner = f", {speaker(rule.author, rule.name, batch.context.language, brief=True)}" if rule.name else ""
    return f"R{number} ({rule.scope}{owner}) {rule.value}"


def _read(line: str, batch: Batch, known: Sequence[Rule]) -> Rule:
    """Read `scope | #12 "quote"`, or `ended R1 | #12 "quote"`."""
    (word, *_), entry, quote = batch.citation(line, by_person=True)
    if ended := _ENDED.fullmatch(word):
        if not 1 <= int(ended[1]) <= len(known):
            raise UnsupportedError("There is no rule of that number.")
        old = known[int(ended[1]) - 1]
        if old.has_other_speaker_than(entry):
            raise UnsupportedError("That rule is another person's, and only they can end it.")
        return replace(old, value="", quote=quote, writer="model", history=(), start=0, **said_in(entry))
    if word.lower() not in get_args(Scope):
        raise UnsupportedError("It must begin with task, conversation or always.")
    sentence = sentence_with(own_words(entry.persons_text), quote)
    if "***" in sentence:
        raise UnsupportedError("It holds a secret.")
    return Rule(value=sentence, scope=cast("Scope", word.lower()), writer="model", **said_in(entry))


def _line(row: int, rule: Rule, source: BlockSource) -> Line:
    who = speaker(rule.author, rule.name, source.language, brief=True)
    remark = "said_later" if rule.amends else "for_this_task" if rule.scope == "task" else None
    opening = label(source.language, remark) if remark else ""
    return Line(row, source.cited(f"{opening}{rule.value}", rule, who))
