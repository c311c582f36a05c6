"""Promises and open matters as a kind of note: quoted at once, and then as a model reads them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import chain, count
from typing import cast

from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.evidence import sentence_with
from recapper.notes.checks.grounding import unsupported
from recapper.notes.facts.fact import said_in
from recapper.notes.kind import Answers, BlockSource, Line, NewEntries, NoteKind, Question, Section
from recapper.notes.promises.ledger import Ledger, in_order, promises_in
from recapper.notes.promises.promise import Promise, Remark, Spoken, Status, key_for
from recapper.notes.promises.quoting import covers, quote_promises
from recapper.notes.promises.remarks import Remarks
from recapper.notes.promises.wording import AMOUNT, is_promise, may_end
from recapper.notes.signals.kind import is_support
from recapper.notes.transcript import speaker
from recapper.store.notes import Note, Notes
from recapper.text.clip import abridge
from recapper.text.language import label

_STATUS = re.compile(r"(open|done|withdrawn)\W*(?:P(\d{1,4}))?", re.IGNORECASE)
_SHOWN_TO_THE_MODEL = 30
_LONGEST = 300  # characters
_REPLY_TOKENS = 800


class Promises(NoteKind):
    """They stay in the block until they are closed, and follow the customer into other conversations."""

    name = "promises"
    note_classes = (Promise, Remark)

    def notes_from(self, new: NewEntries) -> Iterator[Note]:
        return quote_promises(new)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        def is_known(promise: Promise) -> bool:
            is_being_read = promise.conversation == notes.conversation and promise.position >= batch.first
            return not promise.is_closed and (promise.writer == "model" or not is_being_read)

        if is_support(notes, batch.context.settings.preset):
            known = list(filter(is_known, promises_in(notes, batch.last)))[-_SHOWN_TO_THE_MODEL:]
            listed = "\n".join(f"P{n} {each.line(batch.context.language)}" for n, each in enumerate(known, 1))
            instructions = batch.instructions("note_promises")
            yield Question("Promises", instructions, lambda line: [_read(line, batch, known)], listed, _REPLY_TOKENS)

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """A quoted promise gives way to a line that covers it, unless the reply was cut off or lost a line."""
        stored = notes.read(Promise, after=batch.first - 1, through=batch.last)
        quoted = [promise for promise in stored if promise.writer == "quoting"]
        read = cast("Sequence[Promise]", answers.notes)
        if answers.complete and not any(map(_STATUS.match, answers.dropped)):
            kept = [promise for promise in quoted if not any(covers(line, promise) for line in read)]
            remarks = notes.read(Remark, after=batch.first - 1, through=batch.last)
            needed = _words_on(kept, Remarks(remarks, quoted))
            notes.discard([promise for promise in quoted if promise not in kept])
            notes.discard(remarks)
            notes.write(replace(remark, is_read=True) for remark in remarks if remark in needed)
        notes.write(list(_with_keys(read, quoted, batch, notes.conversation)))

    def sections(self, source: BlockSource) -> Iterator[Section]:
        if not is_support(source.notes, source.settings.preset):
            return
        ledger = Ledger(source.notes, source.cut)
        unclosed = [promise for promise in ledger.promises() if not promise.is_closed]
        rows = {promise.key: row for row, promise in enumerate(unclosed)}
        standing = cache(ledger.standing)

        def line(promise: Promise) -> Line:
            return Line(rows[promise.key], _text(standing(promise), source))

        def is_ours(promise: Promise) -> bool:
            return promise.conversation == source.notes.conversation

        def section(heading: str, promises: Sequence[Promise], weight: float) -> Section:
            """The later words on a quoted promise are looked for only when the block asks for its line."""
            lines = (line(promise) for promise in promises if is_ours(promise) or line(promise).text in carried)
            return Section(label(source.language, heading), lines, weight, total=len(promises))

        ranked = by_importance(unclosed)
        carried = set(source.carried(line(promise).text for promise in ranked if not is_ours(promise)))
        sure = {each.key: each for each in ranked if each.writer == "model" and is_surely_open(standing(each))}
        quoted, policy = [promise for promise in ranked if promise.key not in sure], source.settings.policy
        yield section("section_promises", list(sure.values()), policy.alerts_weight)
        yield section("section_quoted_promises", quoted, policy.quoted_promises_weight)


def is_surely_open(promise: Promise) -> bool:
    """Whether a model says so, and nothing that it has not read speaks of the promise."""
    return promise.status == "open" and promise.writer == "model" and not promise.later


def by_importance(promises: Sequence[Promise]) -> list[Promise]:
    """Those of money come first, and then the latest."""

    def is_of_money(promise: Promise) -> bool:
        return bool(promise.amount) or any(AMOUNT.search(each.quote) for each in promise.earlier)

    return sorted(promises, key=lambda each: (is_of_money(each), in_order(each)), reverse=True)


def _text(promise: Promise, source: BlockSource) -> str:
    """A promise and its later words are one item, so that they are shown together or not at all."""

    def cited(text: str, note: Spoken) -> str:
        return source.cited(text, note, speaker(note.author, note.name, source.language, brief=True))

    later = (label(source.language, "said_later") + cited(f"“{each.quote}”", each) for each in promise.later)
    earlier = (cited(f"“{each.quote}”", each) for each in promise.earlier)
    return "\n".join([*earlier, cited(promise.line(source.language), promise), *later])


def _words_on(kept: Sequence[Promise], remarks: Remarks) -> set[Spoken]:
    whole = (remarks.around(replace(promise, earlier=remarks.lead_in(promise))) for promise in kept)
    return {words for promise in whole for words in (*promise.earlier, *promise.later)}


def _with_keys(read: Sequence[Promise], quoted: Sequence[Promise], batch: Batch, name: str) -> Iterator[Promise]:
    """A new promise takes the key of the quoted one that it replaces, so that a `resolve` still holds for it."""
    entries = {entry.position: entry for entry in batch.entries}
    reserved, given = {promise.key for promise in quoted}, set[str]()
    for line in read:
        replaced = (each.key for each in quoted if each.position == line.position and covers(line, each))
        numbered = (key_for(name, entries[line.position], number) for number in count())
        free = chain(replaced, (key for key in numbered if key not in reserved))
        given.add(key := line.key or next(key for key in free if key not in given))
        yield replace(line, key=key)


def _read(line: str, batch: Batch, known: Sequence[Promise]) -> Promise:
    """Read `status | what | amount | due | #12 "quote"`, where the status may be followed by a number such as P1."""
    (word, *fields), entry, quote = batch.citation(line)
    if not (opening := _STATUS.fullmatch(word)):
        raise UnsupportedError("It must begin with open, done or withdrawn.")
    if opening[2] and not 1 <= int(opening[2]) <= len(known):
        raise UnsupportedError("There is no promise of that number.")
    status, old = cast("Status", opening[1].lower()), known[int(opening[2]) - 1] if opening[2] else None
    if entry.author == "person":
        batch.citation(line, by_person=True)
    elif entry.author != "assistant" and status == "open":
        raise UnsupportedError("Only the assistant can promise, and only the user can ask.")
    sentence = sentence_with(entry.parsed.full_text, quote)
    if status == "done" and is_promise(sentence) and not may_end(sentence):
        raise UnsupportedError("These words promise it, and do not show that it was done.")

    said = Promise(status=status, quote=abridge(sentence, _LONGEST), writer="model", **said_in(entry))
    if old:
        said = replace(said, key=old.key, revision=old.revision + 1)
        if said.is_closed:
            return said
    what, amount, due = ("" if field in ("-", "—") else field for field in [*fields, "", "", ""][:3])
    if not 0 < len(what) <= _LONGEST:
        raise UnsupportedError("It must say in a few words what was promised or asked for.")
    source = f"{batch.text_of(batch.first, batch.last)}\n{old.what} {old.amount} {old.due}" if old else None
    batch.check(f"{what}\n{amount}", source)
    return replace(said, what=what, amount=amount, due=due if _is_given(due, batch, old) else "")


def _is_given(due: str, batch: Batch, old: Promise | None) -> bool:
    """A date that the messages do not give is left out, and the promise is kept."""
    try:
        is_date = date.fromisoformat(due).isoformat() == due
    except ValueError:
        return False
    return is_date and (bool(old and old.due == due) or not unsupported(due, batch.source))
