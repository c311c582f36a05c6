"""Promises with no model: the messages that make one, and the words that may bear on it.

Wording cannot show whether a promise was kept. So nothing here closes one, and whatever might is quoted beside it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache

from recapper.messages import Entry
from recapper.notes.facts.fact import said_in
from recapper.notes.kind import NewEntries
from recapper.notes.promises.promise import RANK, Promise, Remark, key_for
from recapper.notes.promises.splitting import each_promise
from recapper.notes.promises.wording import AMOUNT, is_promise, may_end, names_an_act, topic_of
from recapper.notes.quotations.companions import asks, is_short
from recapper.store.notes import Notes, is_after
from recapper.text.numbers import dates
from recapper.text.own_words import takes_back
from recapper.text.quotable import quotable
from recapper.text.sentences import clauses, whole_sentences
from recapper.text.times import relative_times

_READ = 2000  # characters of a message
_WATCHED, _WATCHED_FOR = 20, 200  # the latest promises, and the entries after each, in which any words may bear on it
_HOURS = re.compile(r"in (?:\d+-)?(\d{1,3}) hour|(\d{1,3}) ?个?小时.?内")


def quote_promises(new: NewEntries) -> Iterator[Promise | Remark]:
    notes = new.notes
    made: list[Promise] = []

    @cache
    def stored() -> list[Promise]:
        return notes.ranked(Promise, RANK, newest=_WATCHED)

    def may_matter(text: str, entry: Entry) -> bool:
        """An amount, or words that take one back, may lead in to a promise."""
        if AMOUNT.search(text) or takes_back(text):
            return True
        return _may_bear_on([each for each in (stored() + made)[-_WATCHED:] if _is_watched(each, entry, notes)], text)

    last = next(filter(_is_spoken, reversed(new.earlier)), None)
    for entry in filter(_is_spoken, new.entries):
        before, last = last, entry
        text = entry.parsed.text[:_READ]
        promises = entry.author == "assistant" and any(map(is_promise, whole_sentences(text)))
        if not (promises or may_matter(text, entry)) or not (quote := quotable(entry.parsed.text)):
            continue
        yield Remark(quote=quote, **said_in(entry))
        if before:
            yield from _question(before, entry, quote)
        for number, (words, quoted) in enumerate(each_promise(entry.parsed.text) if promises else []):
            key, amount = key_for(notes.conversation, entry, number), _only_amount(words)
            due = _due(_about(amount, words), entry.time) or _due(words, entry.time)
            if due or not entry.parsed.calls:  # or else it only says what the call is for
                made.append(Promise(key=key, what=words, amount=amount, due=due, quote=quoted, **said_in(entry)))
                yield made[-1]


def covers(read: Promise, quoted: Promise) -> bool:
    """Whether what a model wrote is about a quoted promise. In doubt it is not, so that no promise is lost."""
    if read.position == quoted.position and (read.quote in quoted.what or quoted.what in read.quote):
        return True
    new, old = topic_of(f"{read.what} {read.amount} {read.quote}"), topic_of(quoted.what)
    if old.amounts:
        is_correction = is_after(read, quoted) and bool(new.acts & old.acts) and takes_back(read.quote)
        return bool(new.amounts & old.amounts) or is_correction
    named = topic_of(read.what).terms
    is_due_together = bool(read.due) and read.due == quoted.due
    return (3 if is_due_together else 2) * len(named & old.terms) > len(named)


def _may_bear_on(watched: Sequence[Promise], text: str) -> bool:
    """With no promise to watch, an act that ends may still be an older promise's."""
    if not watched:
        return may_end(text) and names_an_act(text)
    topic = topic_of(text)
    return topic.may_end or any(topic.bears_on(topic_of(each.quote)) for each in reversed(watched))


def _question(before: Entry, entry: Entry, quote: str) -> Iterator[Remark]:
    """The message that a short reply answers, if it is a question or the reply does not say what it is about.

    It is noted at the reply's position, so that the two are kept and discarded together.
    """
    if before.author == entry.author or not is_short(quote) or not (said := quotable(before.parsed.text)):
        return
    if asks(said) or not (names_an_act(quote) or AMOUNT.search(quote)):
        yield replace(Remark(quote=said, **said_in(before)), start=before.position, position=entry.position)


def _is_spoken(entry: Entry) -> bool:
    return entry.author in ("person", "assistant") and bool(entry.parsed.text)


def _about(amount: str, text: str) -> str:
    """The clauses that promise an amount. A date in them is the amount's own."""
    parts = (part for sentence in whole_sentences(text) for each in clauses(sentence) for part in each.split(" and "))
    return " ".join(part for part in parts if amount and amount in part and names_an_act(part))


def _is_watched(promise: Promise, entry: Entry, notes: Notes) -> bool:
    is_ours = promise.conversation in ("", notes.conversation)
    return entry.position - promise.position * is_ours <= _WATCHED_FOR


def _due(text: str, now: datetime | None) -> str:
    """The latest day that the text can mean, so that nothing is called overdue too soon."""
    if now is None:
        return ""
    days = [(now + timedelta(hours=int(english or chinese))).date() for english, chinese in _HOURS.findall(text)]
    today, rest = now.date(), text
    for found in dates(text):
        rest = rest[: found.start] + "~" * (found.end - found.start) + rest[found.end :]  # 5 月 is no length of time
        with suppress(ValueError):
            days.append(date(today.year + (found.month < today.month - 6), found.month, found.day))
    days += [time.days.last for time in relative_times(rest, today)]
    return max(days).isoformat() if days and max(days) >= today else ""


def _only_amount(text: str) -> str:
    found = {match[0] for match in AMOUNT.finditer(text)}
    return found.pop() if len(found) == 1 else ""
