"""What is quoted of one message: whole sentences in their order, with a mark wherever something is left out."""

from collections.abc import Container, Sequence
from itertools import accumulate

from recapper.memo import memoized
from recapper.text.clip import utf8_size
from recapper.text.credentials import redact
from recapper.text.language import cue
from recapper.text.own_words import GAP, SHORT_MESSAGE, takes_back, typed_words
from recapper.text.salience import Piece, by_detail, says_nothing
from recapper.text.sentences import squeeze, whole_sentences


@memoized
def quotable(text: str) -> str:
    """The author's own words. Small talk is left out, unless there is nothing else."""
    found = own_sentences(text)
    telling = [n for n, sentence in enumerate(found) if _tells(sentence)]
    if not telling:
        return _joined(found) if any(sentence != GAP for sentence in found) else ""
    if found[-1].endswith(("?", "？")) and telling[-1] < len(found) - 1:  # the next message may answer it
        telling.append(len(found) - 1)
    first = 0 if any(cue("facts", name).search(found[0]) for name in ("denial", "go_on")) else telling[0]  # an answer
    between = [n for n in range(first, telling[-1] + 1) if found[n] != GAP]  # small talk there may link two others
    fits = utf8_size(*(found[n] for n in between)) <= SHORT_MESSAGE
    chosen = set(between) if fits else _most_telling(found, telling)
    return with_gaps(found, chosen) if chosen else ""


def quotable_reply(text: str, *, from_end: bool) -> str:
    """As `quotable`, but of a long reply one unbroken passage. Sentences from two lines of thought could say a third.

    An answer gives its result first. An agent that thinks aloud gives it last, just before it acts.
    """
    return _passage((text, from_end))


@memoized
def _passage(key: tuple[str, bool]) -> str:
    text, from_end = key
    found = own_sentences(text)
    if utf8_size(*found) <= SHORT_MESSAGE:
        return quotable(text)
    numbers = range(len(found))[::-1] if from_end else range(len(found))
    sizes = accumulate(utf8_size(found[n]) for n in numbers)
    chosen = {n for n, size in zip(numbers, sizes, strict=True) if size <= SHORT_MESSAGE}
    return with_gaps(found, chosen) if any(_tells(found[n]) for n in chosen) else ""


def own_sentences(text: str) -> list[str]:
    """The sentences that the author typed, with secrets masked."""
    return list(filter(None, map(squeeze, whole_sentences(typed_words(redact(text[:20_000]))))))


def with_gaps(found: Sequence[str], chosen: Container[int]) -> str:
    """The chosen sentences, with a mark wherever more than small talk is left out."""
    parts: list[str] = []
    for n, sentence in enumerate(found):
        if n in chosen:
            parts.append(sentence)
        elif (sentence == GAP or _tells(sentence)) and not (parts and parts[-1].endswith(GAP)):
            parts.append(GAP)
    return _joined(parts)


def is_small_talk(text: str) -> bool:
    return not any(_tells(squeeze(sentence)) for sentence in whole_sentences(text[:20_000]))


def _joined(parts: list[str]) -> str:
    return "".join(part if part.endswith(("。", "！", "？")) else f"{part} " for part in parts).strip()


def _tells(sentence: str) -> bool:
    """A bare "No." or "Go ahead." is an answer, and not small talk."""
    return sentence != GAP and (not says_nothing(sentence) or takes_back(sentence))


def _most_telling(found: list[str], telling: list[int]) -> set[int]:
    """Of a long message, the sentences with most detail. Those that take something back are never left out."""
    sizes = {n: utf8_size(found[n]) for n in telling}
    if sum(sizes.values()) <= SHORT_MESSAGE:
        return set(telling)
    chosen = {n for n in telling if takes_back(found[n])}
    room = SHORT_MESSAGE - sum(sizes[n] for n in chosen)
    if room < -SHORT_MESSAGE:
        return set()
    for index in by_detail([Piece(found[n], sizes[n] // 4) for n in telling]):
        if telling[index] not in chosen and sizes[telling[index]] <= room:
            chosen.add(telling[index])
            room -= sizes[telling[index]]
    return chosen
