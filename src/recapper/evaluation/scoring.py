"""One evaluation: make the text that stands for a source, and measure it."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from recapper.errors import InputError, SettingsError
from recapper.evaluation.billing import Bill
from recapper.evaluation.case import Case
from recapper.evaluation.judging import Judge, Judgement
from recapper.evaluation.probes import Probe, Probes
from recapper.evaluation.replay import Step, replay, scratch_memory
from recapper.evaluation.rouge import Score, rouge
from recapper.flow import Flow, arun, run, wait
from recapper.memory.standalone import asummarize, summarize
from recapper.messages import is_event
from recapper.models import Meter
from recapper.notes.transcript import spoken
from recapper.settings import Settings
from recapper.text.tokens import counting_function
from recapper.view.counter import TokenCounter


@dataclass(frozen=True)
class Evaluation:
    name: str
    text: str = field(repr=False)  # what was scored: the last context, or the summary
    metrics: dict[str, float]  # only those that could be measured
    rouge: dict[str, Score]
    probes: list[Probe]
    judgement: Judgement | None
    usage: Meter  # of the summariser

    def as_json(self) -> dict[str, Any]:
        points = [point._asdict() for point in self.judgement.points] if self.judgement else []
        return {
            "metrics": self.metrics,
            "rouge": {name: score._asdict() for name, score in self.rouge.items()},
            "probes": [asdict(probe) for probe in self.probes],
            "judgement": self.judgement and asdict(self.judgement) | {"points": points},
            "usage": asdict(self.usage),
        }


def evaluate(
    case: Case, *, summary: str | None = None, max_tokens: int | None = None, judge: Any = None, **settings: Any
) -> Evaluation:
    """Score the last context of a replay under these settings; or a new summary of `max_tokens`; or a given one."""
    judge, settings = with_judge(judge, settings)
    return run(evaluation(case, settings, summary=summary, max_tokens=max_tokens, judge=judge))


async def aevaluate(
    case: Case, *, summary: str | None = None, max_tokens: int | None = None, judge: Any = None, **settings: Any
) -> Evaluation:
    judge, settings = with_judge(judge, settings)
    return await arun(evaluation(case, settings, summary=summary, max_tokens=max_tokens, judge=judge))


def with_judge(model: Any, settings: dict[str, Any]) -> tuple[Judge | None, dict[str, Any]]:
    """The judge, and the settings that are left for `Memory`. `timeout` is for the judge and for any summariser."""
    if model is None:
        return None, settings
    judge = model if isinstance(model, Judge) else Judge(model, timeout=settings.get("timeout"))
    if settings.get("model") is None and settings.get("summarizer") is None:
        settings = {name: value for name, value in settings.items() if name != "timeout"}
    return judge, settings


class _Made(NamedTuple):
    text: str
    probes: list[Probe]
    usage: Meter
    metrics: dict[str, float]


def evaluation(
    case: Case,
    settings: dict[str, Any],
    *,
    summary: str | None = None,
    max_tokens: int | None = None,
    judge: Judge | None = None,
) -> Flow[Evaluation]:
    if not isinstance(case, Case):
        raise InputError(f"Give the conversation as a Case: evaluate(Case(messages)), not {type(case).__name__}.")
    if summary is not None and max_tokens is not None:
        raise SettingsError("Give a summary to score, or max_tokens to have one written, but not both.")
    probes, counter = (
        Probes(case),
        TokenCounter(counting_function(Settings.of(**{"budget": 1} | settings).token_counter)),
    )
    if summary is not None:
        made = _Made(summary, probes.in_summary(summary), Meter(), {})
    else:
        started = time.perf_counter()
        made = yield from (
            _replayed(case, probes, counter, settings)
            if max_tokens is None
            else _summarised(case, probes, max_tokens, settings)
        )
        made.metrics.update(_spent(made.usage), seconds=time.perf_counter() - started)
    judgement = (yield from judge.mark(made.text, case)) if judge else None
    scores = rouge(made.text, list(case.references) or case.text)
    metrics = {name: score.f1 for name, score in scores.items()} | _shares(made.probes)
    metrics |= {"judge": judgement.score} if judgement and judgement.score is not None else {}
    metrics |= {"size": counter.text(made.text) / max(counter.text(case.text), 1)} | made.metrics
    return Evaluation(case.name, made.text, metrics, scores, made.probes, judgement, made.usage)


def _replayed(case: Case, probes: Probes, counter: TokenCounter, settings: dict[str, Any]) -> Flow[_Made]:
    if isinstance(case.source, str):
        raise InputError(f"{case.name} is not a conversation, so it cannot be replayed. Score a summary of it instead.")
    bill = Bill(counter)

    def watch(step: Step) -> None:
        probes.watch(step)
        bill.add(step)

    with scratch_memory(**settings) as memory:
        chat = memory.conversation("replay")
        last = yield from replay(case.script, chat, watch)
        found = yield from probes.after_replay(chat)
    parsed_messages = last.parsed_messages[1:] if last.parsed_messages[0].role == "system" else last.parsed_messages
    text = "\n".join(spoken(parsed, case.language) for parsed in parsed_messages)
    return _Made(text, found, chat.usage, bill.metrics(chat.usage))


def _summarised(case: Case, probes: Probes, tokens: int, settings: dict[str, Any]) -> Flow[_Made]:
    messages = [entry.body for entry in case.script.entries if not is_event(entry.body)]
    source = case.source if isinstance(case.source, str) else messages
    written = yield from wait(
        lambda: summarize(source, max_tokens=tokens, **settings),
        lambda: asummarize(source, max_tokens=tokens, **settings),
    )
    return _Made(written.text, probes.in_summary(written.text), written.usage, {})


def _shares(probes: list[Probe]) -> dict[str, float]:
    fates = [probe.fate for probe in probes]
    return {"kept": fates.count("context") / len(fates), "lost": fates.count("lost") / len(fates)} if fates else {}


def _spent(usage: Meter) -> dict[str, float]:
    priced = {"dollars": usage.cost or 0.0} if usage.cost is not None or not usage.calls else {}
    return {"calls": usage.calls, "errors": len(usage.errors), **priced}
