"""Choosing the messages to quote, the most telling first."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from recapper.memo import memoized
from recapper.messages import Entry
from recapper.notes.facts.fact import Statement
from recapper.notes.identifiers.finding import has_identifier
from recapper.notes.kind import Line
from recapper.notes.quotations.companions import Companions, is_short
from recapper.notes.transcript import speaker_of
from recapper.policy import Policy
from recapper.text.language import Language, cue, labelled
from recapper.text.own_words import takes_back
from recapper.text.quotable import quotable, quotable_reply
from recapper.text.salience import Piece, by_detail, says_nothing
from recapper.text.sentences import clauses
from recapper.text.tokens import CountTokens

_MOST_COMPANIONS = 16  # a line that needs more would take much of any block, so it is left to recall
_LINE_TOKENS = 4  # of the handle and the speaker


class _Quote(NamedTuple):
    entry: Entry
    text: str


def quotations(
    entry_at: Callable[[int], Entry | None],
    wanted: Iterable[int],
    corrections: Sequence[Statement],
    language: Language,
    count: CountTokens,
    policy: Policy,
    last: int = 0,
    revision: Callable[[Entry], int | None] = lambda entry: None,
) -> Iterator[Line]:
    """A line for each wanted message. Other entries are read and quoted only where one of those needs them.

    The message at `last` is offered first, and no gap is marked after it, since the recent messages follow it.
    `revision` gives the position of a later message that may replace one. It is slow, so only offered lines are asked.
    """
    companions = Companions(entry_at, corrections)

    @cache
    def quote_at(position: int) -> _Quote | None:
        entry = entry_at(position)
        return _Quote(entry, text) if entry and _is_quotable(entry) and (text := _quoted(entry)) else None

    @cache
    def needed_by(position: int) -> list[_Quote] | None:
        """None where they are too many, or one of them cannot be quoted."""
        if len(positions := set(companions.of(position, _MOST_COMPANIONS))) > _MOST_COMPANIONS:
            return None
        if position == last and _is_reply(quote_at(last)) and quote_at(last - 1):
            positions |= {last - 1, *companions.of(last - 1)}  # it was not chosen for standing alone
        needed = [quote_at(each) for each in sorted(positions - {position}) if entry_at(each)]
        return list(filter(None, needed)) if all(needed) else None

    def revising(quotes: Iterable[_Quote]) -> list[_Quote]:
        later = filter(None, (revision(quote.entry) for quote in quotes))
        return [each for position in later for each in (quote_at(position), *(needed_by(position) or ())) if each]

    def tokens(quote: _Quote) -> int:
        return count(quote.text) + _LINE_TOKENS

    def companion_tokens(quote: _Quote) -> float:
        if (needed := needed_by(quote.entry.position)) is None:
            return math.inf
        is_detail = not _is_reply(quote) and _gives_detail(quote.text)
        return sum(map(tokens, needed)) * (policy.detail_companion_share if is_detail else 1)

    def line(quote: _Quote) -> Line:
        entry, position = quote.entry, quote.entry.position
        text = labelled(language, speaker_of(entry, language), quote.text)
        return Line(position, text, f"#{position} ", day=entry.time and entry.time.date(), is_message=position != last)

    quotes = list(filter(None, map(quote_at, sorted(wanted))))
    worth = {quote.entry.position: _worth(*quote, policy) for quote in quotes if _stands_alone(quote.text)}
    candidates = _without_repeats(quote for quote in quotes if worth.get(quote.entry.position))
    pieces = [Piece(quote.text, tokens(quote), worth[quote.entry.position]) for quote in candidates]
    by_worth = (candidates[index] for index in by_detail(pieces, lambda index: companion_tokens(candidates[index])))
    for quote in chain(filter(None, [quote_at(last)]), by_worth):
        if (needed := needed_by(quote.entry.position)) is not None:
            yield line(quote)._replace(needs=list(map(line, [*needed, *revising([quote, *needed])])))


def _without_repeats(quotes: Iterable[_Quote]) -> list[_Quote]:
    """An assistant's words are quoted once, however often it said them."""
    distinct = {quote.text if _is_reply(quote) else quote.entry.position: quote for quote in quotes}
    return sorted(distinct.values(), key=lambda quote: quote.entry.position)


def _is_reply(quote: _Quote | None) -> bool:
    return quote is not None and quote.entry.author == "assistant"


def is_personal(text: str) -> bool:
    """Whether it tells of the speaker, gives an identifier or corrects something."""
    return _gives_detail(text) or takes_back(text)


@memoized
def _gives_detail(text: str) -> bool:
    return bool(cue("facts", "personal").search(text) or has_identifier(text))


@memoized
def _stands_alone(text: str) -> bool:
    """A short question, such as "Is it open?", tells nothing alone, and may seem to be about something else."""
    is_short_question = cue("facts", "question").search(text) and is_short(text)
    return not says_nothing(text) and not (is_short_question and not is_personal(text))


def _is_quotable(entry: Entry) -> bool:
    return bool(entry.parsed.text) and entry.author in ("person", "assistant", "agent")


def _quoted(entry: Entry) -> str:
    if entry.author == "assistant":
        return quotable_reply(entry.parsed.text, from_end=bool(entry.parsed.calls))
    return quotable(entry.parsed.text)


def _worth(entry: Entry, text: str, policy: Policy) -> float:
    """What a new term in this message is worth, against one in a person's plain statement."""
    if entry.author != "assistant":
        return policy.personal_quotation_weight if is_personal(text) or cue("facts", "order").search(text) else 1
    if entry.parsed.calls:
        return 1
    if _is_ownerless(text):
        return 0
    return policy.identifier_reply_weight if has_identifier(text) else policy.reply_weight


@memoized
def _is_ownerless(text: str) -> bool:
    """Whether it gives a detail without saying whose it is."""
    return any(map(cue("facts", "ownerless").search, clauses(text)))
