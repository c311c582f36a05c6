"""Where a task stood when it was left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from recapper.notes.attempts.ledger import Attempt
from recapper.notes.episodes.episode import Episode
from recapper.notes.episodes.tasks import Task
from recapper.notes.files.access import FileAccess
from recapper.notes.files.whereabouts import Whereabouts
from recapper.notes.plans.plan import Plan
from recapper.store.notes import N, Notes
from recapper.text.language import label, labelled, language_of
from recapper.text.tokens import CountTokens

_MOST_FAILURES, _MOST_FILES = 12, 40

Mask = Callable[[str, str], str]  # takes a text and the conversation that it is from


@dataclass(frozen=True)
class Briefing:
    """What an agent needs in order to take a task up again."""

    goal: str
    stopped: str
    failures: tuple[str, ...]
    next_step: str
    result: str
    episodes: tuple[Episode, ...]
    plan: str = ""  # the latest plan or to-do list, an item to a line
    changed: tuple[str, ...] = ()  # the paths of files, the latest last

    @property
    def text(self) -> str:
        language = language_of(self.goal or self.stopped)

        def line(name: str, text: str) -> list[str]:
            return [labelled(language, label(language, name), text)] if text else []

        failures = [f"- {failure}" for failure in self.failures]
        lines = [
            *line("goal", self.goal),
            *line("finished" if self.result == "success" else "stopped", self.stopped),
            *([label(language, "latest_plan"), self.plan] if self.plan else []),
            *line("changed_files", ", ".join(self.changed)),
            *([label(language, "section_failures"), *failures] if failures else []),
            *line("next_step", self.next_step),
        ]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text

    def text_within(self, tokens: int, count: CountTokens) -> str:
        """As much as fits, in whole lines. It is empty if even the goal does not."""
        return next((each.text for each in self._ever_shorter() if count(each.text) <= tokens), "")

    def _ever_shorter(self) -> Iterator[Self]:
        yield (short := self)
        while short.failures or short.changed:
            if len(short.failures) > len(short.changed):
                yield (short := replace(short, failures=short.failures[1:]))
            else:
                yield (short := replace(short, changed=short.changed[1:]))
        yield replace(short, plan="")
        yield replace(short, plan="", stopped="", next_step="")


class Work(NamedTuple):
    """The notes of one conversation that a briefing is made from."""

    attempts: list[Attempt]
    files: list[FileAccess]
    plans: list[Plan]

    @classmethod
    def read(cls, notes: Notes) -> Self:
        return cls(notes.read(Attempt), notes.read(FileAccess), notes.read(Plan))


def brief(task: Task, work: Sequence[Work], mask: Mask, handle: Callable[[Attempt], str]) -> Briefing:
    """`work` is that of the task's conversations. Every text goes through `mask`."""
    episodes = [_masked(episode, mask) for episode in task.episodes]
    language = language_of(episodes[0].goal)
    last = next((episode for episode in reversed(episodes) if episode.is_work), episodes[-1])
    result = episodes[-1].result
    last_call = last.action.rpartition("; ")[2] if last.result != "success" and last.writer == "quoting" else ""

    attempts = [attempt for each in work for attempt in each.attempts]
    tried = {attempt.key: attempt for attempt in _of(task, attempts)}
    for attempt in attempts:  # a call may have passed since, in the course of another task
        if (old := tried.get(attempt.key)) and old.conversation == attempt.conversation and old.id < attempt.id:
            tried[attempt.key] = attempt
    failures = sorted(tried.values(), key=lambda attempt: not attempt.passed)[-_MOST_FAILURES:]

    plans = _of(task, [plan for each in work for plan in each.plans])
    accesses = _of(task, [access for each in work for access in each.files])
    files = Whereabouts(accesses)
    changed = [mask(path, each.conversation) for each in accesses for path in each.changed if not files.fate(path)]
    return Briefing(
        goal=episodes[0].goal,
        stopped=" | ".join(dict.fromkeys(filter(None, (last.summary, last_call)))),
        failures=tuple(mask(each.line(language, handle(each)), each.conversation) for each in failures),
        next_step=last.next_step if result != "success" else "",
        result=result,
        episodes=tuple(episodes),
        plan=mask(plans[-1].text, plans[-1].conversation) if plans else "",
        changed=tuple(dict.fromkeys(reversed(changed)))[:_MOST_FILES][::-1],
    )


def _of(task: Task, notes: Sequence[N]) -> list[N]:
    """Those that were made in the course of the task, in its order."""
    at: dict[tuple[str, int], list[N]] = {}
    for note in notes:
        at.setdefault((note.conversation, note.position), []).append(note)
    places = ((each.conversation, n) for each in task.episodes for n in range(each.start, each.position + 1))
    return [note for place in places for note in at.get(place, ())]


def _masked(episode: Episode, mask: Mask) -> Episode:
    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(masked, value))
        return mask(value, episode.conversation) if value and isinstance(value, str) else value

    names = ("goal", "summary", "reasoning", "action", "failures", "next_step", "metadata")
    return replace(episode, **{name: masked(getattr(episode, name)) for name in names})
