"""Which of a transcript's labels start a message, and which of those choices are in doubt.

The regular speakers are known by their labels, their times or their taking turns. Anyone else, such as a supervisor who
speaks once, is judged by the name, the words after it and the lines around it.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import pairwise

from recapper.formats.readers import label_words as words
from recapper.formats.readers.labels import Label, has_words
from recapper.formats.readers.speakers import LABELS, has_title, role_of

_YAML_KEYS = ("role", "content")  # these alternate as two speakers would


class _Verdict(IntEnum):
    TEXT = auto()
    LIKELY_TEXT = auto()
    LIKELY_SPEAKER = auto()
    SPEAKER = auto()


@dataclass(frozen=True, slots=True)
class Openers:
    labels: list[Label]
    guessed: list[Label]  # of those, the ones that may be part of the message above
    passed_over: list[Label]  # the other labels that may be speakers, the likeliest first


def openers_among(labels: list[Label], lines: list[str]) -> Openers:
    usual = [label for label in labels if not label.loose]
    regular = _regular(usual, _speakers(usual, lines)) or _regular(labels, _two_sides(labels))
    if not regular:
        return Openers([], [], [])
    talk = _Talk(regular, labels, lines)
    verdicts = dict.fromkeys(regular, _Verdict.SPEAKER)
    verdicts |= {label: talk.judge(label) for label in labels if label not in verdicts}
    best: dict[str, _Verdict] = {}
    for label, verdict in verdicts.items():
        best[label.speaker] = max(verdict, best.get(label.speaker, verdict))
    for label in labels:
        # Someone who has been found to speak needs no more proof.
        if label.side != "system" and best[label.speaker] >= _Verdict.LIKELY_SPEAKER and talk.is_in_line(label):
            verdicts[label] = best[label.speaker]
    openers = [label for label in labels if verdicts[label] >= _Verdict.LIKELY_SPEAKER]
    guessed = [
        label
        for label in openers
        if verdicts[label] is _Verdict.LIKELY_SPEAKER or talk.is_announced(label) or talk.is_in_a_form(label)
    ]
    passed = [label for label in labels if verdicts[label] is _Verdict.LIKELY_TEXT and label.line > openers[0].line]
    passed.sort(key=lambda label: not words.is_personal(label.rest))
    return Openers(openers, _once_each(guessed), _once_each(passed))


class _Talk:
    """The messages of the regular speakers, against which every other label is judged."""

    def __init__(self, regular: list[Label], labels: list[Label], lines: list[str]) -> None:
        self._at = {label.line: label for label in labels}
        self._regular = regular
        self._lines = lines
        self._first = regular[0]
        self._is_monologue = len({label.speaker for label in regular}) == 1

    def judge(self, label: Label) -> _Verdict:
        text = self._text(label)
        if words.is_field(label.name, text):
            may_speak = (words.may_be_a_side(label.name) or self._is_monologue) and words.is_speech(text)
            return _Verdict.LIKELY_TEXT if may_speak and self._is_awaited(label) else _Verdict.TEXT
        if label.side == "system":
            return self._judge_system(label, text)
        has_role = label.aside_is_role or words.is_staff(label.name) or bool(label.side)
        if not self.is_in_line(label):
            takes_turn = words.is_name(label.name) and self._is_awaited(label)
            speaks = words.is_speech(text) if has_role or takes_turn else words.greets(label.name, text)
            return _Verdict.LIKELY_TEXT if speaks else _Verdict.TEXT
        if label.aside_is_role or label.side:
            return _Verdict.SPEAKER
        if has_role:
            return self._judge_staff(label, text)
        return self._judge_name(label, text)

    def is_in_line(self, label: Label) -> bool:
        """Whether it is laid out as the messages are, and not as a list or a heading inside one."""
        return not _is_nested(label, self._first) and (not label.mark or label.mark == self._first.mark)

    def is_announced(self, label: Label) -> bool:
        """Whether the line above ends in a colon, as before a form or a pasted chat."""
        above = self._lines[label.line - 1] if label.line > self._first.line else ""
        before, _ = self._neighbours(label)
        if before and before.line == label.line - 1:
            above = before.rest
        is_question = before and (before.side, label.side) == ("assistant", "user") and words.is_personal(above)
        return above.endswith((":", "：")) and not is_question

    def is_in_a_form(self, label: Label) -> bool:
        """As 'Customer: Ann Lee' above 'Date: 4 May', where the customer also speaks next."""
        below = self._at.get(label.line + 1)
        if not (below and words.is_field(below.name, below.rest)) or words.is_speech(label.rest):
            return False
        return words.is_name(label.rest) and words.may_be_a_person(label.rest) and self._is_awaited(below)

    def _judge_system(self, label: Label, text: str) -> _Verdict:
        if self.is_in_line(label) and words.is_notice(text):
            return _Verdict.SPEAKER
        return _Verdict.LIKELY_TEXT if words.is_speech(text) else _Verdict.TEXT

    def _judge_staff(self, label: Label, text: str) -> _Verdict:
        """The same words also name fields, as in 'Technician: Bob Hale'."""
        awaited, speaks = self._is_awaited(label), words.is_speech(text)
        if (awaited and speaks) or words.greets(label.name, text):
            return _Verdict.SPEAKER
        likely = awaited or (speaks and label.bold == self._first.bold and not self.is_announced(label))
        return _Verdict.LIKELY_SPEAKER if likely else _Verdict.LIKELY_TEXT

    def _judge_name(self, label: Label, text: str) -> _Verdict:
        if not words.is_name(label.name):
            like_a_label = words.is_short(label.name) or role_of(label.name) or has_title(label.name)
            may_speak = like_a_label and label.rest and (words.is_speech(text) or self._is_awaited(label))
            return _Verdict.LIKELY_TEXT if may_speak else _Verdict.TEXT
        if label.line < self._first.line:
            return _Verdict.TEXT  # the reader of titles warns of it, or refuses the file
        like_the_others = label.bold == self._first.bold and bool(label.time) >= bool(self._first.time)
        takes_turn = self._is_awaited(label) and words.is_speech(text) and words.may_be_a_person(label.name)
        if like_the_others and not self.is_announced(label) and (words.greets(label.name, text) or takes_turn):
            return _Verdict.LIKELY_SPEAKER
        may_speak = like_the_others or words.is_personal(text) or self._is_awaited(label)
        return _Verdict.LIKELY_TEXT if may_speak else _Verdict.TEXT

    def _is_awaited(self, label: Label) -> bool:
        """Whether one speaker would otherwise speak twice in a row, or have no answer at all."""
        before, after = self._neighbours(label)
        if before and after:
            return before.speaker == after.speaker
        return bool(before) and self._is_monologue

    def _neighbours(self, label: Label) -> tuple[Label | None, Label | None]:
        place = bisect_left(self._regular, label.line, key=lambda each: each.line)
        return self._regular[place - 1] if place else None, next(iter(self._regular[place : place + 1]), None)

    def _text(self, label: Label) -> str:
        """The words after the label, on its line or just below."""
        return next(filter(None, map(str.strip, [label.rest, *self._lines[label.line + 1 : label.line + 3]])), "")


def _speakers(labels: list[Label], lines: list[str]) -> set[str]:
    """Who speaks, as against words such as "Note:". Names count where no known labels take both sides."""
    known = set(LABELS)
    if {label.side for label in labels} >= {"user", "assistant"}:
        return known
    timed = [label.speaker for label in labels if label.time]
    if len(set(timed)) > 1 and 2 * len(timed) > len(labels):
        return known | set(timed)
    people = {label.speaker for label in labels if _may_speak(label)}
    # With nobody else to take turns, words for fields are the sides, as in "User:" and "Model: 4".
    has_known = any(label.side in ("user", "assistant") for label in labels)
    sides = {label.speaker for label in labels if words.may_be_a_side(label.name) or not has_known}
    candidates = ([label for label in labels if label.speaker in each] for each in (people, people | sides))
    return known | next(filter(None, (_taking_turns(each, lines) for each in candidates)), set())


def _may_speak(label: Label) -> bool:
    if words.is_field(label.name, label.rest):
        return words.may_be_a_side(label.name) and words.is_speech(label.rest)
    return bool(label.side) or not words.is_figure(label.rest)


def _taking_turns(labels: list[Label], lines: list[str]) -> set[str]:
    names = [label.speaker for label in labels if label.side != "system"]
    counts = Counter(name for name in names if name not in _YAML_KEYS)
    talk = [name for name in names if counts[name] > 1]
    changes = sum(one != other for one, other in pairwise(talk))
    if len(set(talk)) < 2 or 2 * changes < len(talk) or 2 * len(talk) < len(names):
        return set()
    start = next(label.line for label in labels if counts[label.speaker] > 1)
    below = [label.speaker for label in labels if label.line >= start]
    one_line_each = len(below) == sum(map(has_words, lines[start:]))
    return set(names if one_line_each and len(set(talk)) > 2 else talk)


def _two_sides(labels: list[Label]) -> set[str]:
    """In a chat too short for taking turns: roles for both sides, or one name on both sides of a reply."""
    stated = [label for label in labels if label.aside_is_role]
    if {role_of(label.aside) for label in stated} >= {"user", "assistant"}:
        return {label.speaker for label in stated}
    people = [label for label in labels if words.is_name(label.name) and not words.is_field(label.name, label.rest)]
    speaking = [label for label in people if words.is_speech(label.rest)]
    if {role_of(label.name) for label in speaking} >= {"user", "assistant"}:
        return {label.speaker for label in speaking if role_of(label.name)}
    replied = len(people) > 2 and people[0].speaker == people[2].speaker != people[1].speaker and people[1] in speaking
    return {people[0].speaker} if replied else set()


def _regular(labels: list[Label], speakers: set[str]) -> list[Label]:
    """Where messages have times, anyone with a time is a speaker."""
    openers: list[Label] = []
    for label in labels:
        if openers and _is_nested(label, openers[0]):
            continue
        timed = label.time and openers and openers[0].time
        # Within a chat, "System: Android 14" is a customer's text, and must not become the system prompt.
        quoted = label.side == "system" and openers and openers[-1].side != "system"
        if timed or (label.speaker in speakers and not quoted):
            openers.append(label)
    return openers


def _is_nested(label: Label, first: Label) -> bool:
    """An indent that only puts the colons in one column does not count."""
    is_indented = label.indent > first.indent + 1 and (label.end != first.end or label.name.islower())
    return is_indented or (label.mark in ("-", "*") and not first.mark)


def _once_each(labels: Iterable[Label]) -> list[Label]:
    first: dict[str, Label] = {}
    for label in labels:
        first.setdefault(label.speaker, label)
    return list(first.values())
