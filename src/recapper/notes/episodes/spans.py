"""Where one episode ends and the next begins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from recapper.formats import events
from recapper.messages import Entry
from recapper.settings import Settings
from recapper.text.salience import says_nothing
from recapper.text.tokens import CountTokens


@dataclass
class Span:
    entries: list[Entry] = field(default_factory=list)
    closed: bool = False
    events: int = 0
    tokens: int = 0
    waiting: int = 0  # calls with no result yet
    has_work: bool = False  # it is more than talk

    def add(self, entry: Entry, tokens: int) -> None:
        parsed = entry.parsed
        self.entries.append(entry)
        self.events += bool(parsed.text) + len(parsed.calls) + len(parsed.results)
        self.tokens += tokens
        self.waiting = 0 if parsed.opens_turn else max(self.waiting + len(parsed.calls) - len(parsed.results), 0)
        self.has_work = self.has_work or is_work(entry)

    @property
    def finished(self) -> bool:
        """It ends with the agent's answer after some work, or with the program's word that the task is over."""
        last = next((entry for entry in reversed(self.entries) if not entry.parsed.blank or _ends_task(entry)), None)
        if last is None or _ends_task(last):
            return last is not None
        parsed = last.parsed
        speaks = last.is_message or parsed.name is None
        return self.has_work and parsed.role == "assistant" and speaks and not parsed.calls and not self.waiting


def is_work(entry: Entry) -> bool:
    return bool(entry.parsed.calls or entry.parsed.results or not entry.is_message)


def is_request(entry: Entry) -> bool:
    return entry.opens_turn and not says_nothing(entry.parsed.text)


def spans(entries: Sequence[Entry], settings: Settings, count: CountTokens) -> Iterator[Span]:
    """All but the last are closed. A call is never parted from its result."""
    span = Span()
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        span.add(entry, count(entry.parsed.full_text) if settings.episode_tokens else 0)
        full = span.events >= (settings.episode_events or float("inf"))
        full = full or span.tokens >= (settings.episode_tokens or float("inf"))
        # A recorder reports a model's words before its calls, so only a user's message or TASK_END shows an end.
        done = _ends_task(entry) or (span.finished and following is None and entry.is_message)
        done = done or (span.has_work and following is not None and is_request(following))
        after_a_break = following is not None and _is_break(entry, following, settings)
        span.closed = (full and not span.waiting) or (done and settings.episode_on_finish) or after_a_break
        if span.closed or following is None:
            yield span
            span = Span()


def _ends_task(entry: Entry) -> bool:
    return not entry.is_message and events.action_of(entry.body) == events.TASK_END


def _is_break(entry: Entry, following: Entry, settings: Settings) -> bool:
    if not (settings.episode_boundary and entry.time and following.time) or following.parsed.results:
        return False
    if settings.idle_gap:
        return following.time - entry.time >= settings.idle_gap
    return following.time.astimezone(entry.time.tzinfo).date() != entry.time.date()
