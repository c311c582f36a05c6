"""Finding details in a source, and telling whether a text holds one."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from recapper.errors import InputError
from recapper.evaluation.case import Case, Detail
from recapper.messages import ParsedMessage
from recapper.notes.calls import leaves
from recapper.notes.files.access import paths_in
from recapper.text.credentials import redact
from recapper.text.numbers import dates
from recapper.text.terms import terms

MOST_FOUND = 200
_SCANNED = 20_000  # characters of one message
_AROUND = 60  # characters on each side of a detail, to search with
_FEWEST_TERMS = 4
# This is wider than the writers' own idea of an identifier, so that the probes can catch what they overlook.
_SPECIFIC = re.compile(
    r"""(?<![\w.@/:-])(?:
          [\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+
        | \d{1,3}(?:,\d{3}){1,8}(?:\.\d+)? | \d+[.:]\d+
        | (?=[\w-]{0,63}\d)[A-Za-z0-9][\w-]{1,62}[A-Za-z0-9]
    )(?![\w@/]|[.:-]\w)""",
    re.VERBOSE | re.ASCII,
)
_WORD = re.compile(r"\w")
_SPACE_BY_CJK = re.compile(r" (?=[\u3000-\u9fff])|(?<=[\u3000-\u9fff]) ")


def folded(text: str) -> str:
    """Without the differences of case, width and spacing that change no meaning."""
    return _SPACE_BY_CJK.sub("", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def searchable(parsed: ParsedMessage) -> str:
    """Arguments come unescaped, as the model means them."""
    return folded("\n".join([*(result.text for result in parsed.results), parsed.text, *_arguments(parsed)]))


class Needle:
    """A detail is matched whole: 200 is not in 1200, 200.5 or A-200."""

    def __init__(self, text: str) -> None:
        self._text = folded(text)
        before = r"(?<![a-z0-9])(?<![a-z0-9]-(?=\d))(?<!\d[.,](?=\d))" if re.match("[a-z0-9]", self._text) else ""
        after = r"(?![a-z0-9]|(?<=\d)[.,-]\d)" if re.match("[a-z0-9]", self._text[-1]) else ""
        self._pattern = re.compile(before + re.escape(self._text) + after)

    def within(self, text: str) -> re.Match[str] | None:
        """`text` is folded."""
        start = text.find(self._text)
        return None if start < 0 else self._pattern.search(text, start)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in self._pattern.finditer(text)) if self._text in text else iter(())


def held_by(text: str, needles: Sequence[Needle]) -> tuple[set[int], set[int]]:
    """The numbers of the needles in a folded text, and of those among them that are only items of a bare list.

    Such an item has another detail on each side and no word next to it, so a reader cannot tell what it is.
    """
    found = sorted((*span, n) for n, needle in enumerate(needles) for span in needle.spans(text))
    touching = [False, *(a[1] <= b[0] and not _WORD.search(text, a[1], b[0]) for a, b in pairwise(found)), False]
    held = {n for _, _, n in found}
    explained = {n for place, (_, _, n) in enumerate(found) if not (touching[place] and touching[place + 1])}
    return held, held - explained


def details_of(case: Case) -> list[tuple[Detail, list[int]]]:
    """Each with a question, and with the positions of the messages that hold it."""
    texts = [(position, searchable(parsed)) for position, parsed in case.script.said]
    listed = _found_in(case) if case.details is None else case.details
    located = []
    for detail in dict.fromkeys(Detail(item) if isinstance(item, str) else item for item in listed):
        needle = Needle(detail.text)
        if places := [(n, match) for n, (_, text) in enumerate(texts) if (match := needle.within(text))]:
            first, match = places[0]
            question = detail.question or _words_around(match, texts[first - 1][1] if first else "")
            located.append((Detail(detail.text, question), [texts[n][0] for n, _ in places]))
        elif case.details is not None:
            raise InputError(f"The detail {detail.text!r:.80} is not in {case.name}. Write it as it is written there.")
    return located


def _words_around(match: re.Match[str], previous: str) -> str:
    """Whoever searches does not know the detail itself. A bare answer is known by the question before it."""
    before, after = match.string[: match.start()][-_AROUND:], match.string[match.end() :][:_AROUND]
    words = f"{before} {after}"
    words = words if len(terms(words)) >= _FEWEST_TERMS else f"{previous[-2 * _AROUND :]} {words}"
    return redact(words).replace(match[0], " ").strip()


def _found_in(case: Case) -> list[str]:
    """What people and the assistant wrote. A value in a tool's output counts once someone has used it."""
    found: dict[str, str] = {}
    for _, parsed in case.script.said:
        for text in (parsed.text, *(value for value in _arguments(parsed) if "\n" not in value)):
            for specific in _specifics(redact(text[:_SCANNED])):
                found.setdefault(folded(specific), specific)
    every, kept = list(found.values()), min(len(found), MOST_FOUND)
    return [every[n * len(every) // kept] for n in range(kept)]


def _specifics(text: str) -> Iterator[str]:
    yield from _SPECIFIC.findall(text)
    yield from (text[date.start : date.end] for date in dates(text))
    yield from paths_in(text)


def _arguments(parsed: ParsedMessage) -> Iterator[str]:
    return (str(value) for call in parsed.calls for _, value in leaves(call.data))
