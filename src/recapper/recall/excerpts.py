"""Hits as text for a model: in time order, with speaker, date and handle."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from recapper.messages import Entry
from recapper.notes.context import NoteContext
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.kind import noted_later
from recapper.notes.facts.ledger import changed_facts
from recapper.notes.forgetting import forgotten_in
from recapper.notes.transcript import speaker_of, spoken
from recapper.recall.hits import Hit
from recapper.recall.later_facts import later_facts
from recapper.recall.ranking import Query
from recapper.recall.surroundings import Surroundings
from recapper.store.conversation import Transaction
from recapper.store.index import Filter
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import label, labelled
from recapper.text.markup import SOURCE, escaped
from recapper.text.own_words import GAP
from recapper.text.sentences import sentences, squeeze, whole_sentences

_BEST, _MISSES = 3, 4  # the hits that may bring any number of others, and those that may fail to fit
_SCANNED = 200_000  # characters of a long original
_DATE, _LINE = 8, 20  # tokens of a date, and of a short line
_PASSAGES = 3  # of one long original
_LONGEST = 300  # characters of a sentence
_LABELLED = ("summary", "fact", "episode")


class Recalled(NamedTuple):
    text: str = ""
    handles: tuple[str, ...] = ()


class _Excerpt(NamedTuple):
    hit: Hit
    line: str


class Excerpts:
    """Writes hits as lines, each with whatever it would mislead without."""

    def __init__(
        self, tx: Transaction, context: NoteContext, query: Query, among: Filter, *, names_others: bool = False
    ) -> None:
        """`names_others` gives handles into other conversations, whose names may hold a customer's."""
        self._notes, self._context, self._query, self._names_others = tx.notes, context, query, names_others
        self._forgotten = forgotten_in(tx.notes)
        self.surroundings = Surroundings(tx, among)

    def fitting(
        self,
        hits: Iterable[Hit],
        room: int,
        is_sent: Callable[[Hit], bool] = lambda hit: False,
        most_companions: float = math.inf,
    ) -> Recalled:
        """The best that fit, in time order. Each is whole, unless it would take most of the room alone."""
        count, longest = self._context.count, room * 2 // 3
        changed = changed_facts(self._notes)
        groups: list[list[_Excerpt]] = []
        seen: set[object] = set()
        left, misses = room, 0
        for hit in hits if room > 0 else ():
            if is_sent(hit) or hit.text in seen or not hit.text.strip() or hit.text.startswith(f"<{SOURCE}>"):
                continue
            is_best = len(groups) + misses < _BEST  # and so worth whatever fits
            around = self.surroundings.of(hit, max(most_companions, room // _LINE) if is_best else most_companions)
            needed = [each for each in around or () if not is_sent(each) and each.source not in seen]
            group = [_Excerpt(each, escaped(self._line(each, longest, changed))) for each in (hit, *needed)]
            days = {(each.conversation, each.time.date()) for each, _ in group if each.time} - seen
            if around is not None and (cost := sum(count(line) + 2 for _, line in group) + _DATE * len(days)) <= left:
                left -= cost
                seen |= {*days, *(part for each, _ in group for part in (each.text, each.source))}
                groups.append(group)
            elif (misses := misses + 1) > _MISSES:
                break

        while groups and count(self._written(groups)) > room:
            groups.pop()
        return Recalled(self._written(groups), tuple(hit.source for group in groups for hit, _ in group))

    def _written(self, groups: list[list[_Excerpt]]) -> str:
        chosen = [excerpt for group in groups for excerpt in group]
        began: dict[str, float] = {}
        for hit, _ in sorted(chosen, key=lambda excerpt: excerpt.hit.position):
            began.setdefault(hit.conversation, hit.time.timestamp() if hit.time else 0)

        def order(excerpt: _Excerpt) -> tuple[bool, float, str, int]:
            name = excerpt.hit.conversation
            return name == self._notes.conversation, began[name], name, excerpt.hit.position

        lines, day = [], None
        places = {(hit.conversation, hit.position) for hit, _ in chosen}
        for hit, line in sorted(chosen, key=order):
            if (date := hit.time and hit.time.date()) != day:
                lines.append(f"[{date or label(self._context.language, 'undated')}]")
            day = date
            lines += [line] if (hit.conversation, hit.position + 1) in places else [line, GAP]
        return "\n".join(lines)

    def _line(self, hit: Hit, longest: int, changed: Sequence[Fact]) -> str:
        language, mask = self._context.language, self._context.settings.mask
        text = self._forgotten.text(self._said(hit, longest))
        if hit.conversation == self._notes.conversation:
            line = f"#{hit.position} {text}"
        else:
            handle = squeeze(hit.source) if self._names_others else f"({label(language, 'elsewhere')})"
            line = f"{handle} {mask(text) if mask else text}"
        later = (noted_later(fact, self._notes.conversation, language, mask) for fact in later_facts(hit, changed))
        return "\n  ".join([line, *later])

    def _said(self, hit: Hit, longest: int) -> str:
        language, record = self._context.language, hit.record
        if not isinstance(record, Entry):
            name = label(language, hit.kind) if hit.kind in _LABELLED else hit.kind
            whole = labelled(language, name, record.line(language) if isinstance(record, Episode) else hit.text)
        else:
            name = label(language, "tool") if record.parsed.results else speaker_of(record, language)
            if record.parsed.attached and not record.parsed.results:
                name = label(language, "media")  # the passages may be a document's, and so not the speaker's words
            is_short = len(hit.text) <= 8 * longest
            whole = spoken(record.parsed, language, record.author, brief=True) if is_short else hit.text
        if len(hit.text) <= 8 * longest and self._context.count(whole) <= longest:
            return whole
        is_talk = isinstance(record, Entry) and record.parsed.is_talk
        return labelled(language, name, self._passages(hit.text, longest, is_talk))

    def _passages(self, text: str, tokens: int, is_talk: bool) -> str:
        """The few sentences that have most of the query's words, or lines where it is not prose.

        Where room is short, output gets shorter lines. Talk gets fewer sentences, since half of one could mislead.
        """
        found, wholes = [], whole_sentences(text[:_SCANNED])
        pieces = (piece for whole in wholes for piece in _within_reason(whole))
        for n, sentence in enumerate(pieces):
            lower = sentence.lower()
            if places := [at for word in self._query.words if (at := lower.find(word)) >= 0]:
                start = max(min(places) - 60, 0) if len(sentence) > _LONGEST else 0
                found.append((len(places), n, sentence[start:]))
        most = min(max(3 * tokens // _LONGEST, 1), _PASSAGES) if is_talk else _PASSAGES
        first = (0, 0, wholes[0] if is_talk and wholes else text)
        best = sorted(sorted(found, reverse=True)[:most], key=lambda each: each[1]) or [first]
        width = _LONGEST if is_talk else min(max(3 * tokens // len(best), 40), _LONGEST)
        return (
            "… " + " … ".join(abridge(redact(squeeze(sentence[: 4 * width])), width) for _, _, sentence in best) + " …"
        )


def _within_reason(sentence: str) -> list[str]:
    return [sentence] if len(sentence) <= _LONGEST else sentences(sentence)
