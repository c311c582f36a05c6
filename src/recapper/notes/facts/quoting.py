"""Facts with no model: the user's informative statements and standing instructions, word for word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse

from recapper.messages import Entry
from recapper.notes.facts.fact import CORRECTION, PERSONAL, SYSTEM, Fact
from recapper.notes.facts.ledger import instructions_in_force
from recapper.notes.identifiers.finding import has_identifier
from recapper.store.notes import Notes
from recapper.text.clip import abridge
from recapper.text.credentials import has_credential, redact
from recapper.text.language import cue
from recapper.text.salience import says_nothing
from recapper.text.sentences import clauses, sentences, squeeze
from recapper.text.terms import subject_of, terms

_ENDS = 1000  # characters read at each end of a long message, whose middle is usually pasted
_LONGEST = 400
_MOST_INSTRUCTIONS = 5
_PASTED = re.compile(r"```.*?(?:```|\Z)|^(?:>| {4}|\t).*?$", re.DOTALL | re.MULTILINE)


def quote_facts(notes: Notes, entries: Iterable[Entry]) -> list[Fact]:
    instructions: list[Fact] = []
    told: list[Fact] = []
    for entry in entries:
        if entry.parsed.role == "system" and entry.parsed.text.strip():
            instructions.append(_instruction(entry, redact(entry.parsed.text), weight=SYSTEM))
        said = list(_own_sentences(entry.parsed.user_text))
        revoking = [sentence for sentence in said if cue("facts", "revocation").search(sentence)]
        ordering = [sentence for sentence in said if is_instruction(sentence) and sentence not in revoking]
        for sentence in revoking:
            instructions += _revoke(entry, sentence, instructions_in_force(notes, instructions))
        instructions += [_instruction(entry, sentence) for sentence in ordering[:_MOST_INSTRUCTIONS]]
        told += _statement(entry, [sentence for sentence in said if sentence not in ordering])
    return [*instructions, *told]


def is_instruction(sentence: str) -> bool:
    return len(sentence) <= _LONGEST and bool(cue("facts", "instruction").search(sentence.lstrip(" -*")))


def _own_sentences(text: str) -> Iterator[str]:
    """Those that the user wrote, less any clause that holds a credential."""
    prose = _PASTED.sub("\n", text)
    found = sentences(prose[: 2 * _ENDS])
    if len(prose) > 2 * _ENDS:
        found = [*sentences(prose[:_ENDS])[:-1], *sentences(prose[-_ENDS:])[1:]]
    for sentence in found:
        if has_credential(sentence):
            sentence = "".join(clause for clause in clauses(redact(sentence)) if "***" not in clause)
        yield sentence


def _statement(entry: Entry, said: list[str]) -> list[Fact]:
    """The message without its small talk, if anything is left. A weighty sentence stays whole."""
    weights = list(map(_weight, said))
    parts = (part for s, weight in zip(said, weights, strict=True) for part in ([s] if weight else clauses(s)))
    text = abridge(squeeze("".join(filterfalse(says_nothing, parts))).rstrip("，,;；"), _LONGEST)
    if not text:
        return []
    return [Fact(position=entry.position, time=entry.time, kind="statement", value=text, weight=max(weights))]


def _instruction(entry: Entry, text: str, weight: int = 0) -> Fact:
    return Fact(position=entry.position, time=entry.time, kind="instruction", value=text.strip(), weight=weight)


def _weight(sentence: str) -> int:
    if cue("facts", "correction").search(sentence):
        return CORRECTION
    return PERSONAL if cue("facts", "personal").search(sentence) or has_identifier(sentence) else 0


def _revoke(entry: Entry, sentence: str, in_force: list[Fact]) -> list[Fact]:
    """Where it is not plain which instruction is meant, the sentence follows them all, for the model to judge."""
    said = set(terms(sentence))
    plain = not (cue("facts", "denial").search(sentence) or sentence.rstrip().endswith(("?", "？", "吗")))

    def is_meant(instruction: Fact) -> bool:
        forbidden = subject_of(cue("facts", "instruction").sub(" ", instruction.value))
        return plain and instruction.weight != SYSTEM and bool(forbidden) and forbidden <= said

    if meant := list(filter(is_meant, in_force)):
        return [replace(_instruction(entry, sentence), key=old.key, value="") for old in meant]
    return [_instruction(entry, sentence)] if in_force else []
