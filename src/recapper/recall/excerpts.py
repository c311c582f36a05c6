"""Hits as text for a model: in time order, with speaker, date and handle."""

from collections.abc import Iterable
from dataclasses import dataclass

from recapper.messages import Entry
from recapper.notes.episodes.episode import Episode
from recapper.notes.transcript import spoken
from recapper.recall.hits import Hit
from recapper.recall.ranking import Query
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import Language, label, labelled
from recapper.text.markup import SOURCE
from recapper.text.sentences import sentences, squeeze
from recapper.text.tokens import CountTokens

_MISSES = 4
_SCANNED = 200_000  # characters of a long original
_DATE = 8  # tokens


@dataclass(frozen=True)
class Excerpts:
    conversation: str
    query: Query
    language: Language
    count: CountTokens
    handles_elsewhere: bool = False  # they hold another conversation's name, which may hold a customer's

    def fitting(self, hits: Iterable[Hit], room: int) -> list[tuple[Hit, str]]:
        """The best that fit. Each is whole, unless it would take most of the room alone."""
        chosen: list[tuple[Hit, str]] = []
        seen: set[object] = set()
        longest, misses = room * 2 // 3, 0
        for hit in hits if room > 0 else ():
            if not hit.text.strip() or hit.text in seen or hit.text.startswith(f"<{SOURCE}>"):
                continue
            line = self._line(hit, longest)
            day = hit.conversation, hit.time and hit.time.date()
            cost = self.count(line) + 1 + (_DATE if hit.time and day not in seen else 0)
            if cost <= room:
                room -= cost
                seen |= {hit.text, day}
                chosen.append((hit, line))
            elif (misses := misses + 1) > _MISSES:
                break
        return chosen

    def written(self, chosen: list[tuple[Hit, str]]) -> str:
        began: dict[str, float] = {}
        for hit, _ in sorted(chosen, key=lambda pair: pair[0].position):
            began.setdefault(hit.conversation, hit.time.timestamp() if hit.time else 0)

        def order(pair: tuple[Hit, str]) -> tuple[bool, float, str, int]:
            name = pair[0].conversation
            return name == self.conversation, began[name], name, pair[0].position

        lines, day = [], None
        for hit, line in sorted(chosen, key=order):
            if (date := hit.time and hit.time.date()) != day:
                lines.append(f"[{date or label(self.language, 'undated')}]")
            day = date
            lines.append(line)
        return "\n".join(lines)

    def _line(self, hit: Hit, longest: int) -> str:
        handle = f"#{hit.position}"
        if hit.conversation != self.conversation:
            handle = squeeze(hit.source) if self.handles_elsewhere else f"({label(self.language, 'elsewhere')})"
        if len(hit.text) <= 8 * longest and self.count(whole := self._whole(hit)) <= longest:
            return f"{handle} {whole}"
        role = hit.record.parsed.role if isinstance(hit.record, Entry) else hit.kind
        if isinstance(hit.record, Entry) and hit.record.parsed.attached and not hit.record.parsed.results:
            role = "media"  # the passages may be a document's, and so not the speaker's words
        return f"{handle} {labelled(self.language, label(self.language, role), self._passages(hit.text, longest))}"

    def _whole(self, hit: Hit) -> str:
        if isinstance(hit.record, Entry):
            return spoken(hit.record.parsed, self.language, brief=True)
        text = hit.record.line(self.language) if isinstance(hit.record, Episode) else hit.text
        return labelled(self.language, label(self.language, hit.kind), text)

    def _passages(self, text: str, tokens: int) -> str:
        """The few sentences that have most of the query's words, each from where the first of them stands."""
        found = []
        for n, sentence in enumerate(sentences(text[:_SCANNED])):
            lower = sentence.lower()
            if places := [at for word in self.query.words if (at := lower.find(word)) >= 0]:
                found.append(
                    (len(places), n, sentence[max(min(places) - 60, 0) :] if len(sentence) > 300 else sentence)
                )
        best = sorted(sorted(found, reverse=True)[:3], key=lambda each: each[1]) or [(0, 0, text)]
        width = min(max(tokens // len(best), 40), 300)
        return "… " + " … ".join(abridge(redact(squeeze(sentence[: 4 * width])), width) for _, _, sentence in best)
