"""Order numbers, codes and addresses, each with what it identifies."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from recapper.messages import Entry, Result, parse_or_keep
from recapper.notes.calls import describe, leaves
from recapper.notes.stream import Step
from recapper.store.notes import Note
from recapper.text.credentials import names_credential, redact
from recapper.text.language import HAN, cue
from recapper.text.markup import SOURCE
from recapper.text.sentences import clauses, sentences

Found = dict[str, list[str]]  # values, by what they are

_IN_TEXT = re.compile(
    r"""(?<![\w.@/+-])(?:
          [\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+
        | \#\d{4,}
        | \+?\d{3,4}(?:[ -]\d{3,4}){2,3}
        | (?=[\w-]{0,63}\d)[A-Za-z0-9][\w-]{3,62}[A-Za-z0-9]
    )(?![\w@/]|[.:-]\w)""",
    re.VERBOSE | re.ASCII,
)
_QUANTITY = re.compile(r"\d{1,5}(?:-\d{1,4})?-?[a-z]*(?:-[a-z]+)*|[a-z]+-?\d{1,2}|\d{1,3}0{3,}")
_VALUE = re.compile(r"[\w#+][\w.@/+-]{2,63}", re.ASCII)
_LEAD_IN = re.compile(rf"(?:[A-Za-z']+[ _]){{0,3}}[A-Za-z']+$|[{HAN}]{{1,8}}$")
_SCANNED = 20_000
_SHORT_RESULT = 400
_MOST = 60  # of one message


@dataclass(frozen=True, kw_only=True)
class Identifiers(Note):
    RECORD_TYPE: ClassVar[str] = "identifier"

    subject: str  # "user", "assistant", or the call that returned them
    found: Found

    @property
    def rank(self) -> int | None:
        return 1 if self.subject == "user" else None


def quote_identifiers(entries: Iterable[Entry], steps: Iterable[Step]) -> Iterator[Identifiers]:
    for entry in entries:
        subject = "user" if entry.parsed.user_text else "assistant"
        pairs = _in_text(entry.parsed.text if entry.parsed.role != "system" else "")
        # "Their number is ..." identifies nothing when quoted alone. Recall brings it back with its question.
        if found := _grouped(p for p in pairs if subject == "user" or not cue("facts", "ownerless").search(p[0])):
            yield Identifiers(position=entry.position, time=entry.time, subject=subject, found=found)
    for entry, call, result, _ in steps:
        if found := returned_by(result):
            yield Identifiers(position=entry.position, time=entry.time, subject=describe(call, 20), found=found)


def returned_by(result: Result) -> Found:
    """Logs and source code are full of words with digits, so there an identifier must be called one."""
    if result.text.startswith(f"<{SOURCE}>"):
        return {}
    data = parse_or_keep(result.text)
    if isinstance(data, str):
        pairs = _in_text(data)
        return _grouped(p for p in pairs if len(data) < _SHORT_RESULT or cue("facts", "identifier").search(p[0]))
    return _grouped(pair for key, value in leaves(data) for pair in _in_field(key, value))


def has_identifier(text: str) -> bool:
    return any(_in_text(text))


def listed(found: Found) -> str:
    return "; ".join(f"{name} {', '.join(values)}".strip() for name, values in found.items())


def _in_field(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, bool) or not isinstance(value, str | int) or names_credential(key):
        return
    text, called_one = str(value), cue("facts", "identifier").search(key)
    if not _VALUE.fullmatch(text):
        yield from ((key, found) for _, found in _in_text(text[:_SHORT_RESULT]))
    elif redact(text) == text and (called_one or (isinstance(value, str) and re.search(r"\d|@|^[A-Z]{5,8}$", text))):
        yield key[:40], text


def _in_text(text: str) -> Iterator[tuple[str, str]]:
    if not any(_IN_TEXT.finditer(text, 0, _SCANNED)):
        return
    name = ""
    for clause in (clause for sentence in sentences(redact(text[:_SCANNED])) for clause in clauses(sentence)):
        matches = list(_IN_TEXT.finditer(clause))
        for match in matches:
            before = clause[max(match.start() - 60, 0) : match.start()].rstrip(" *`\"'：:=(（#")
            own = lead_in[0] if (lead_in := _LEAD_IN.search(before)) else ""
            name = name if cue("facts", "listing").fullmatch(own) else own
            if not _QUANTITY.fullmatch(match[0]) or (match[0].isdigit() and cue("facts", "identifier").search(name)):
                yield name, match[0]
        name = name if matches and not clause.endswith("\n") else ""


def _grouped(pairs: Iterable[tuple[str, str]]) -> Found:
    names: dict[str, str] = {}
    for name, value in islice(pairs, 20 * _MOST):
        names.setdefault(value, name)
    found: Found = {}
    for value, name in islice(names.items(), _MOST):
        found.setdefault(name, []).append(value)
    return found
