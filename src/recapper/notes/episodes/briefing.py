"""Where a task stood when it was left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from recapper.notes.attempts.ledger import Attempt, ledger
from recapper.notes.episodes.episode import Episode
from recapper.text.language import label, labelled, language_of
from recapper.text.terms import subject_of, terms

_SAME_TASK = 0.75  # of the best match
_MOST_FAILURES = 12


@dataclass(frozen=True)
class Briefing:
    goal: str
    stopped: str
    failures: tuple[str, ...]
    next_step: str
    result: str
    episodes: tuple[Episode, ...]

    @property
    def text(self) -> str:
        language = language_of(self.goal or self.stopped)
        lines = [labelled(language, label(language, name), getattr(self, name)) for name in ("goal", "stopped")]
        if self.failures:
            lines += [label(language, "section_failures"), *(f"- {failure}" for failure in self.failures)]
        if self.next_step:
            lines.append(labelled(language, label(language, "next_step"), self.next_step))
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text


def brief(episodes: Sequence[Episode], attempts: Sequence[Attempt], topic: str) -> Briefing | None:
    """`episodes` are in order of time. With no topic, the task is the latest that is unfinished."""
    worked = [episode for episode in episodes if episode.action or episode.failures]
    task = _task(worked or episodes, topic)
    if not task:
        return None
    last = task[-1]
    language = language_of(task[0].goal)

    def belongs(attempt: Attempt) -> bool:
        return any(e.conversation == attempt.conversation and e.start <= attempt.position <= e.position for e in task)

    keys = {attempt.key for attempt in attempts if belongs(attempt)}
    tried = sorted(ledger(a for a in attempts if a.key in keys), key=lambda attempt: not attempt.passed)
    last_call = last.action.rpartition("; ")[2] if last.result != "success" and last.writer == "quoting" else ""
    return Briefing(
        goal=task[0].goal,
        stopped=" | ".join(dict.fromkeys(filter(None, (last.summary, last_call)))),
        failures=tuple(attempt.line(language) for attempt in tried[-_MOST_FAILURES:]),
        next_step=last.next_step,
        result=last.result,
        episodes=tuple(task),
    )


def _task(episodes: Sequence[Episode], topic: str) -> list[Episode]:
    """A task that is taken up again is asked for in new words, so goals that match about as well count as one."""
    by_goal: dict[str, list[Episode]] = defaultdict(list)
    for episode in episodes:
        by_goal[episode.goal].append(episode)
    if not (asked := subject_of(topic)):
        unfinished = [episode for episode in episodes if by_goal[episode.goal][-1].result != "success"]
        return by_goal[(unfinished or episodes)[-1].goal] if episodes else []

    def match(goal: str) -> float:
        """Nothing, unless the task has half of the topic's words, or the topic has most of the goal's."""
        own, found = subject_of(goal), asked & set(terms(" ".join(episode.searchable for episode in by_goal[goal])))
        return len(found) + len(asked & own) if 2 * len(found) >= len(asked) or 2 * len(asked & own) > len(own) else 0

    scores = {goal: match(goal) for goal in by_goal}
    best = max(scores.values(), default=0)
    return [episode for episode in episodes if best and scores[episode.goal] >= _SAME_TASK * best]
