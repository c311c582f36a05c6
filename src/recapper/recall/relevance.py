"""Ranking the messages that may answer the newest user message.

An answer often lacks the words of its question, so a message also scores for its neighbours, for the sitting that it
is part of, and for being by the speaker or from the day or month that the question names.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from recapper.policy import Policy
from recapper.recall.hits import Hit
from recapper.recall.need import depth_for
from recapper.recall.periods import Period, periods_named
from recapper.recall.ranking import Match, Postings, Query, batches, rarest_weight, scores
from recapper.store.index import Filter, Index
from recapper.text.terms import terms

Place = tuple[str, int]
_GOOD_MATCH = 2  # rare words


def relevant(
    index: Index,
    query: Query,
    among: Filter,
    width: int,
    speakers: Iterable[str],
    now: datetime,
    policy: Policy,
    known: Sequence[Postings] = (),
) -> Iterator[Hit]:
    """Best first. `width` is how many matches are weighed."""
    named = (name for name in speakers if not set(terms(name)).isdisjoint(query.words))
    query = replace(query, speakers=frozenset(named))
    scored = scores(index, query, among, depth_for(query.words), width, known)
    then, dated = _said_in(index, periods_named(query.text, now), among, 2 * width)
    scored_then = {match.row.id: scored[match.row.id] for match in dated if match.row.id in scored}
    found = (match for each in (scored, scored_then) for match in next(batches(index, {}, each, width), []))
    matched = {match.place: match for match in found}

    before, after = policy.before_match_share, policy.after_match_share
    shares = {-2: before / 2, -1: before, 0: 1.0, 1: after, 2: after / 2}  # of a match's score, by distance
    spread: dict[Place, float] = defaultdict(float)
    sittings: dict[Place, float] = defaultdict(float)
    for (conversation, position), match in matched.items():
        sitting = _sitting(match)
        sittings[sitting] = max(sittings[sitting], match.score)
        for offset, share in shares.items():
            spread[conversation, position + offset] += share * match.score
    promising = sorted(spread, key=spread.__getitem__, reverse=True)[:width]
    near = _fetch(index, (place for place in promising if place not in matched), among.through)
    originals = {match.place: match for match in (*dated, *near, *matched.values())}.values()

    best = max([_GOOD_MATCH * rarest_weight(index), *spread.values()])  # chance matches must not outrank a period
    of_then = {match.place for match in originals if any(period.admits(match.hit.time) for period in then)}
    for match in originals:
        match.score = spread[match.place] + policy.same_day_weight * sittings[_sitting(match)]
        if match.place in of_then:
            match.score = (match.score + policy.period_share * best) * (1 + policy.period_weight)
        match.score *= 1 + policy.speaker_weight * bool(query.speakers and match.hit.speaker in query.speakers)
    ranked = sorted(originals, key=lambda match: (-match.score, -match.place[1]))
    faintest = policy.faintest_share if query.text else policy.mention_faintest_share
    strong = [match for match in ranked if match.score >= faintest * ranked[0].score]
    return (replace(match.hit, score=match.score) for match in _with_share_for(of_then, strong))


def _with_share_for(places: Container[Place], ranked: list[Match]) -> Iterator[Match]:
    """At least every second match is from these places, while they last.

    Otherwise "the weather on 4 May" could bring nothing but the weather of other days.
    """
    theirs = (match for match in ranked if match.place in places)
    for match in ranked:
        if match.place not in places:
            yield match
        yield from islice(theirs, 1)


def _said_in(index: Index, periods: list[Period], among: Filter, most: int) -> tuple[list[Filter], list[Match]]:
    """The latest messages of the periods or, if they have none, of the days just after them."""
    for spans in (periods, map(Period.prolonged, periods)):
        filters = [span.within(among) for span in spans]
        if found := [Match(row, {}) for each in filters for row in index.latest(each, most)]:
            return filters, found
    return [], []


def _fetch(index: Index, places: Iterable[Place], through: int | None) -> list[Match]:
    wanted: dict[str, list[int]] = defaultdict(list)
    for conversation, position in places:
        wanted[conversation].append(position)
    return [Match(row, {}) for name, positions in wanted.items() for row in index.entries(name, positions, through)]


def _sitting(match: Match) -> Place:
    """A day or, where there are no times, a stretch of the log."""
    conversation, position = match.place
    return conversation, position // 20 if match.row.time is None else int(match.row.time // 86_400)
