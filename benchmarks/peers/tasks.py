"""What survives in the requests that a contender builds from real conversations."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from peers import corpora
from peers.corpora import Data
from peers.trial import Figures, Step, Trial
from peers.wire import Message, calls, content, readable, spaced, tokens

_FILE = re.compile(r"[\w./-]*\w\.(?:cfg|html|json|py|rst|toml|txt)\b")
_EXCEPTION = re.compile(r"^(?:[\w.]+\.)?(\w+(?:Error|Exception))\b", re.MULTILINE)


class Task(NamedTuple):
    title: str
    budget: int
    measure: Callable[[Trial, Data], Figures]


def share(outcomes: Iterable[float]) -> float | None:
    """None where a small sample has nothing to judge."""
    found = list(outcomes)
    return fmean(found) if found else None


def chat(trial: Trial, data: Data) -> Figures:
    for messages, _ in corpora.long_chats(data):
        trial.replay(messages)
    return {}


def recall(trial: Trial, data: Data) -> Figures:
    each = []
    for messages, questions in corpora.long_chats(data):
        with trial.conversation() as contender:
            for question in questions:
                shown = readable(trial.ask(contender, [*messages, {"role": "user", "content": question.text}]))
                each.append(fmean(spaced(turn) in shown for turn in question.evidence))
    return {"evidence": share(each), "each": each}


def _details(trial: Trial, chats: Iterable[tuple[list[Message], set[str]]]) -> Figures:
    kept = []
    for messages, values in chats:
        shown = readable(trial.replay(messages)[-1].request)
        kept += [spaced(value) in shown for value in values]
    return {"details": share(kept), "judged": len(kept)}


def chinese(trial: Trial, data: Data) -> Figures:
    return _details(trial, corpora.chinese_service(data))


def english(trial: Trial, data: Data) -> Figures:
    return _details(trial, corpora.english_service(data))


def tools(trial: Trial, data: Data) -> Figures:
    possible = []
    for messages in corpora.airline_runs(data):
        for step in _crowded(trial, trial.replay(messages)):
            seen, shown = readable(step.history[1:]), readable(step.request)
            if needed := [value for value in _arguments(step.reply) if _is_identifier(value) and value in seen]:
                possible.append(all(value in shown for value in needed))
    return {"identifiers": share(possible), "judged": len(possible)}


def coding(trial: Trial, data: Data) -> Figures:
    kept: dict[str, list[bool]] = {"request": [], "files": [], "failures": []}
    for messages in corpora.coding_runs(data):
        steps = trial.replay(messages)
        for step in _crowded(trial, steps):
            seen, shown = readable(step.history), readable(step.request)
            if 2 * tokens(messages[:2]) < trial.budget:  # a longer request may fairly be shortened
                kept["request"].append(readable(messages[1:2]) in shown)
            kept["files"] += [path in shown for path in set(_FILE.findall(_command(step.reply))) if path in seen]
        kept["failures"] += _failures_shown(steps[-1].history, steps[-1].request)
    return {name: share(outcomes) for name, outcomes in kept.items()} | {"judged": [*map(len, kept.values())]}


def text_agent(trial: Trial, data: Data) -> Figures:
    kept: dict[str, list[bool]] = {"request": [], "failures": []}
    for messages, as_calls in zip(corpora.recorded_runs(data), corpora.coding_runs(data), strict=True):
        steps = trial.replay(messages)
        if 2 * tokens(messages[:2]) < trial.budget:
            kept["request"] += [readable(messages[1:2]) in readable(step.request) for step in _crowded(trial, steps)]
        kept["failures"] += _failures_shown(as_calls, steps[-1].request)
    return {name: share(outcomes) for name, outcomes in kept.items()}


def _failures_shown(history: list[Message], request: list[Message]) -> Iterator[bool]:
    shown = readable(request)
    for command, exception in _failures(history):
        as_argument = json.dumps(command).removeprefix('"').removesuffix('"')
        yield exception in shown and (command in shown or as_argument in shown)


def _crowded(trial: Trial, steps: list[Step]) -> Iterator[Step]:
    return (step for step in steps if tokens(step.history) > trial.budget)


def _is_identifier(value: str) -> bool:
    return 5 <= len(value) < 40 and any(map(str.isdecimal, value))


def _arguments(reply: Message) -> Iterator[str]:
    pending: list[Any] = [json.loads(call["function"]["arguments"]) for call in calls(reply)]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(fields):
                pending += fields.values()
            case list(items):
                pending += items


def _command(reply: Message) -> str:
    return next(_arguments(reply))


def _failures(history: list[Message]) -> set[tuple[str, str]]:
    """Of each command that ended in a Python exception, how its last line starts, and the exception."""
    found = set()
    for reply, result in pairwise(history):
        failed = result["role"] == "tool" and not content(result).startswith("<returncode>0")
        if failed and (raised := _EXCEPTION.findall(content(result))):
            found.add((spaced(_command(reply).strip().splitlines()[-1])[:30], raised[-1]))
    return found


TASKS = {
    "recall": Task("Questions", 4000, recall),
    "chat": Task("Long chat", 4000, chat),
    "chinese": Task("Chinese service", 1200, chinese),
    "english": Task("English service", 1000, english),
    "tools": Task("Airline agent", 2500, tools),
    "coding": Task("Coding agent", 8000, coding),
    "text_agent": Task("Coding agent, as recorded", 8000, text_agent),
}
