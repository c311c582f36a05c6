"""An episode with no model: the request, the calls, the failures and the agent's own words."""

from collections.abc import Sequence
from itertools import filterfalse

from recapper.formats.events import metadata_of
from recapper.notes.attempts.ledger import Attempt, ledger
from recapper.notes.calls import describe
from recapper.notes.episodes.episode import Episode, Outcome
from recapper.notes.episodes.spans import Span, is_request
from recapper.notes.files.access import files_in, quote_files
from recapper.notes.stream import steps
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import Language, cue
from recapper.text.salience import says_nothing
from recapper.text.sentences import sentences, squeeze

_LONGEST = 300
_MOST_CALLS = 6


def goal_of(span: Span, before: Episode | None) -> str:
    """A span serves the goal of the one before if it opens mid-task, or with a reply about unfinished work."""
    request = next((entry.parsed.text.strip() for entry in span.entries if is_request(entry)), "")
    if before and before.goal and before.action and before.result != "success":
        request = "" if cue("work", "follow_up").match(request) else request
    return _brief(request) or (before.goal if before else "")


def quote_episode(span: Span, goal: str, attempts: Sequence[Attempt], language: Language) -> Episode:
    first, last = span.entries[0], span.entries[-1]
    said = [entry.parsed.text for entry in span.entries if entry.parsed.role == "assistant" and entry.parsed.text]
    calls = [call for entry in span.entries for call in entry.parsed.calls]
    tried = ledger(attempts)
    changed = files_in(quote_files(steps(span.entries))).changed
    result = _result(span, tried)
    ahead = [s for s in sentences(_ending(said[-1])) if cue("work", "next_step").search(s)] if said else []
    metadata = {key: value for entry in span.entries for key, value in metadata_of(entry.body).items()}
    return Episode(
        start=first.position,
        position=last.position,
        start_time=first.time,
        time=last.time,
        category="debugging" if tried else "change" if changed else "research" if calls else "conversation",
        goal=goal,
        summary=_brief(said[-1]) if said else describe(calls[-1]) if calls else _brief(last.parsed.full_text),
        reasoning=_brief(" ".join(next(filterfalse(says_nothing, sentences(text)), "") for text in said[:-1][-3:])),
        action="; ".join(list(dict.fromkeys(describe(call, 40) for call in calls))[-_MOST_CALLS:]),
        result=result,
        failures=tuple(attempt.line(language) for attempt in tried),
        next_step=_brief(ahead[-1]) if ahead and result != "success" else "",
        importance=round(0.2 + 0.3 * bool(tried) + 0.2 * bool(changed) + 0.2 * (result != "success"), 1),
        metadata=({"changed": changed} if changed else {}) | metadata,
    )


def _result(span: Span, tried: Sequence[Attempt]) -> Outcome:
    """A failure is a task that ended on a failed call. Until it ends, a task is open."""
    if not (span.finished or (not span.has_work and span.entries[-1].parsed.role == "assistant")):
        return "open"
    last_result = max((entry.position for entry in span.entries if entry.parsed.results), default=0)
    if any(attempt.position == last_result and not attempt.passed for attempt in tried):
        return "failure"
    return "open" if cue("work", "unfinished").search(_ending(span.entries[-1].parsed.text)) else "success"


def _brief(text: str) -> str:
    return abridge(redact(squeeze(text[: 10 * _LONGEST])), _LONGEST)


def _ending(text: str) -> str:
    return text[-2 * _LONGEST :]
