"""A summary with no model: the sentences that best cover the source, in their order."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from recapper.messages import Entry
from recapper.notes.calls import describe
from recapper.notes.transcript import speaker
from recapper.text.chunks import speaker_of
from recapper.text.clip import abridge, start_of, whole_words
from recapper.text.credentials import redact
from recapper.text.language import LANGUAGES, Language, cue, label, labelled
from recapper.text.salience import Piece, by_theme, says_nothing
from recapper.text.sentences import clauses, squeeze, whole_sentences
from recapper.text.tokens import CountTokens

_LONGEST = 300  # characters of one sentence
_MISSES = 20  # sentences that do not fit, before the summary is taken to be full
_OPENING = 3.0
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_DAY = re.compile(r"\[\d{4}-\d\d-\d\d\]")
_WORTH = {"user": 1.3, "call": 0.5, "tool": 0.0}  # tool output is left to the identifiers and the ledger of attempts


class Said(NamedTuple):
    speaker: str  # with its colon, or empty
    text: str
    worth: float = 1.0


def said_in(entries: Iterable[Entry], language: Language) -> Iterator[Said]:
    colon = label(language, "separator")
    for entry in entries:
        parsed = entry.parsed
        worth = _WORTH["user"] if entry.persons_text else 0.0 if entry.author in ("tool", "harness") else 1
        yield Said(speaker(entry.author, parsed.name, language) + colon, _CODE.sub(" ", parsed.text), worth)
        yield from (Said(label(language, "call") + colon, describe(call, 40), _WORTH["call"]) for call in parsed.calls)


def said_in_text(text: str) -> Iterator[Said]:
    """From prose, a summary, or the transcript that a model was given."""
    worths = {labelled(each, label(each, role), ""): worth for each in LANGUAGES for role, worth in _WORTH.items()}
    who = ""
    for line in text.splitlines():
        if not line.startswith("  "):
            line = line.removeprefix(who := speaker_of(line))
        if (worth := worths.get(who, 1)) and not _DAY.fullmatch(line):
            yield Said(who, line, worth)


def with_opening(source: Iterable[Said]) -> Iterator[Said]:
    """For a whole conversation, whose first words of substance from the user say what it is for."""
    rest = iter(source)
    for said in rest:
        if said.worth == _WORTH["user"] and not says_nothing(said.text):
            yield said._replace(worth=_OPENING)
            break
        yield said
    yield from rest


def quote_summary(source: Iterable[Said], tokens: int, count: CountTokens) -> str:
    found = [(n, said, text) for n, said in enumerate(source) if said.worth for text in _sentences(said.text, tokens)]
    pieces = [Piece(text, count(text), said.worth * _worth(text)) for _, said, text in found]
    chosen: list[int] = []
    room, misses = tokens, 0
    for i in by_theme(pieces):
        opened = any(found[j][0] == found[i][0] for j in chosen)
        cost = pieces[i].tokens + 1 + (0 if opened else count(found[i][1].speaker))
        if cost <= room:
            if not any(pieces[j].text == pieces[i].text for j in chosen):
                chosen.append(i)
                room -= cost
        elif (misses := misses + 1) > _MISSES:
            break

    def written() -> str:
        turns = (list(group) for _, group in groupby(sorted(chosen), key=lambda i: found[i][0]))
        return "\n".join(found[turn[0]][1].speaker + " ".join(found[i][2] for i in turn) for turn in turns)

    while chosen and count(written()) > tokens:
        chosen.pop()
    if chosen or not found:
        return written()
    opening = start_of(found[0][2], tokens - count("…"), count)
    return opening and (whole_words(found[0][2], len(opening)) or opening).rstrip() + "…"


def _sentences(text: str, tokens: int) -> Iterator[str]:
    """A sentence too long to be worth its room is offered a clause at a time, marked as cut."""
    for sentence in whole_sentences(redact(text)):
        parts = clauses(sentence) if len(sentence) > min(_LONGEST, 2 * tokens) else [sentence]
        for number, part in enumerate(parts):
            if not says_nothing(part):
                before, after = "…" * (number > 0), "…" * (number < len(parts) - 1)
                yield abridge(f"{before}{squeeze(part)}{after}", _LONGEST)


def _worth(sentence: str) -> float:
    return (
        0.6 if cue("facts", "question").search(sentence) else 0.3 if cue("facts", "ownerless").search(sentence) else 1
    )
