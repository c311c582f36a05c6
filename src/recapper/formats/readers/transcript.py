"""Plain transcripts, in which a speaker's label or name opens each message."""

import re
from dataclasses import replace

from recapper.formats.readers.labels import LABELLED, Label, has_words, labels_in
from recapper.formats.readers.openers import Openers, openers_among
from recapper.formats.readers.saved import NotAConversationError, Request
from recapper.formats.readers.speakers import LABELS
from recapper.formats.readers.utterances import DIRECTION_MARKS, Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader
from recapper.messages import Message

_TITLE = re.compile(r"#.{0,120}|.{0,100}[^.?!。？！]")
_MOST_NAMED = 10
MOST_TITLES = 2


def read(text: str, order: DateOrder | None) -> Request:
    lines = [line.lstrip(DIRECTION_MARKS) for line in lines_of(text)]
    found = openers_among(list(labels_in(lines)), lines)
    if not (openers := found.labels):
        raise NotAConversationError("No speaker labels found, such as 'User:', 'Assistant:', '用户：' or '客服：'.")
    above = lines[: openers[0].line]
    if len({label.speaker for label in openers}) == 1 and any(map(LABELLED.match, above)):
        raise _more_than_a_title(above)  # it may be the other speaker's only message
    ends = [*(label.line for label in openers[1:]), len(lines)]
    roles = {label.speaker: label.aside for label in openers if label.aside_is_role}
    utterances = [
        _utterance(label, roles.get(label.speaker), lines[label.line + 1 : end])
        for label, end in zip(openers, ends, strict=True)
    ]
    request = request_of(utterances, TimeReader([label.time for label in openers], order), title_warnings(above))
    return replace(request, warnings=(*request.warnings, *_doubts(found, request.messages)))


def opens_message(line: str) -> bool:
    """Whether the line starts with a known label, such as 'User:'."""
    return bool((match := LABELLED.match(line)) and match["name"].strip().casefold() in LABELS)


def title_warnings(above: list[str]) -> tuple[str, ...]:
    """For the lines above the first message. A title is quoted, since it may be a message that lost its label."""
    worded = [line.strip() for line in above if has_words(line)]
    if len(worded) > MOST_TITLES or not all(map(_TITLE.fullmatch, worded)):
        raise _more_than_a_title(above)
    return tuple(f"Left out a title above the first message: {line!r}." for line in worded)


def _more_than_a_title(above: list[str]) -> NotAConversationError:
    first = next(number for number, line in enumerate(above, 1) if has_words(line))
    return NotAConversationError(
        f"Line {first}: the text before the first speaker's label (line {len(above) + 1}) is more than a "
        "title. Give it a label such as 'User:' or 'System:', or remove it."
    )


def _utterance(label: Label, role: str | None, more: list[str]) -> Utterance:
    """A role in brackets is part of the speaker's name, wherever that speaker speaks."""
    role = label.aside if label.aside_is_role else role
    text = "\n".join([label.rest, *more]).strip().lstrip(DIRECTION_MARKS)
    if label.aside and label.aside != role:
        text = f"({label.aside}) {text}"
    return Utterance(label.line + 1, f"{label.name} ({role})" if role else label.name, text, label.time)


def _doubts(found: Openers, messages: list[Message]) -> list[str]:
    roles = {label: message["role"] for label, message in zip(found.labels, messages, strict=True)}
    warnings = []
    if found.guessed:
        named = _listed([f"{label.name!r} (line {label.line + 1}, as {roles[label]})" for label in found.guessed])
        warnings.append(
            f"Read as a speaker, but may be part of the message above: {named}. "
            "To keep such a line in that message, put '> ' before it."
        )
    if found.passed_over:
        named = _listed([f"{label.name!r} (line {label.line + 1})" for label in found.passed_over])
        warnings.append(
            f"Kept in the message above, but may be a speaker: {named}. "
            "To start a message, open the line with a role, as in 'Agent:' or 'Sara (agent):', and no indent."
        )
    return warnings


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
