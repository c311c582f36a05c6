"""Where one episode ends and the next begins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from recapper.formats import events
from recapper.messages import Entry
from recapper.notes.episodes.wording import goes_on_from, verdict_in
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
    verdict: Entry | None = None  # a person's last word on whether it worked, if no tool has run since
    is_stuck: bool = False  # that word is that it did not

    def add(self, entry: Entry, tokens: int) -> None:
        parsed = entry.parsed
        self.entries.append(entry)
        self.events += bool(parsed.text) + len(parsed.calls) + len(parsed.results)
        self.tokens += tokens
        self.waiting = 0 if parsed.opens_turn else max(self.waiting + len(parsed.calls) - len(parsed.results), 0)
        self.has_work = self.has_work or is_work(entry)
        if parsed.calls or parsed.results:
            self.verdict, self.is_stuck = None, False
        elif (worked := verdict_in(entry.persons_text)) is not None:
            self.verdict, self.is_stuck = entry, not worked

    @property
    def is_solved(self) -> bool:
        return self.verdict is not None and not self.is_stuck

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
        done = done or (following is not None and _starts_another(span, following))
        after_a_break = following is not None and _is_break(entry, following, settings)
        span.closed = (full and not span.waiting) or (done and settings.episode_on_finish) or after_a_break
        if span.closed or following is None:
            yield span
            span = Span()


def _starts_another(span: Span, following: Entry) -> bool:
    """Work ends at any request. Fixes that are tried in words end at one about something else."""
    if not is_request(following) or span.has_work:
        return is_request(following)
    if span.verdict is None:
        return False
    text = following.parsed.text
    return not (verdict_in(text) is False or goes_on_from(text, span.entries[-1].parsed.text))


def _ends_task(entry: Entry) -> bool:
    return not entry.is_message and events.action_of(entry.body) == events.TASK_END


def _is_break(entry: Entry, following: Entry, settings: Settings) -> bool:
    if not (settings.episode_boundary and entry.time and following.time) or following.parsed.results:
        return False
    if settings.idle_gap:
        return following.time - entry.time >= settings.idle_gap
    return following.time.astimezone(entry.time.tzinfo).date() != entry.time.date()
