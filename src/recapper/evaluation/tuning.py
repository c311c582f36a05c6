"""Trying every combination of some settings on the same cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import tomli_w

from recapper.errors import InputError, SettingsError
from recapper.evaluation.case import Case
from recapper.evaluation.details import details_of
from recapper.evaluation.metrics import METRICS, metric_named
from recapper.evaluation.rehearsal import Understudy, judging_cost
from recapper.evaluation.replay import without_models
from recapper.evaluation.scoring import Evaluation, evaluation, with_judge
from recapper.flow import Flow, arun, run
from recapper.memory.runtime import Runtime
from recapper.models import Meter
from recapper.settings import Settings

Progress: TypeAlias = Callable[[int, int], object]
_ONLY_FOR_MODELS = ("chunk_size", "chunk_overlap", "temperature", "summary_prompt", "reduce_prompt", "one_pass")
_SUMMED = ("calls", "errors", "dollars", "seconds")
_TIE_BREAKS = ("errors", "kept", "rougeL", "cost_whole", "cost", "calls")
_OF_REPLAYS = ("cached", "cost", "cost_whole", "cost_summariser")


class Estimate(NamedTuple):
    summariser: Meter
    judge: Meter


@dataclass(frozen=True)
class Trial:
    choice: dict[str, Any]  # from the grid
    settings: dict[str, Any]  # all of them, for `Memory`
    evaluations: list[Evaluation]

    @property
    def metrics(self) -> dict[str, float]:
        """Means, or totals of what is spent. A judge that failed on one case leaves the trial with no score."""
        found = {name: [e.metrics[name] for e in self.evaluations if name in e.metrics] for name in METRICS}
        whole = {n: v for n, v in found.items() if len(v) == len(self.evaluations) or (v and n in ("kept", "lost"))}
        return {name: sum(values) if name in _SUMMED else fmean(values) for name, values in whole.items()}

    def as_toml(self) -> str:
        """For `load_settings`. Functions and objects, such as a client, have no place in a file and are left out."""
        data = {name: value for name, value in self.settings.items() if _is_data(value)}
        return tomli_w.dumps(data, multiline_strings=True)


class Tuning:
    """`grid` gives the values to try for each setting. `by` is the metric that decides."""

    def __init__(
        self,
        cases: Sequence[Case],
        grid: Mapping[str, Sequence[Any]],
        *,
        by: str | None = None,
        max_tokens: int | None = None,
        judge: Any = None,
        **settings: Any,
    ) -> None:
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise InputError("Give a list of one or more Case objects.")
        if not grid or not all(isinstance(values, list | tuple) and values for values in grid.values()):
            raise SettingsError("Give a list of values to try for at least one setting.")
        if settings.get("model") is None and "model" not in grid and (idle := grid.keys() & {*_ONLY_FOR_MODELS}):
            raise SettingsError(f"With no model, {' and '.join(sorted(idle))} would change nothing. Name a model.")
        if max_tokens is not None and "strategy" in grid:
            raise SettingsError("A strategy shapes a context, not a summary. Give a budget in place of max_tokens.")
        self._cases, self._max_tokens = cases, max_tokens
        self._judge, left = with_judge(judge, settings)
        self._settings = settings if "model" in grid else left
        self.by = self._decider(by)
        self.choices: list[dict[str, Any]] = []
        self.skipped: list[str] = []  # why, for each combination that cannot work
        self._combine(grid)

    def estimate(self) -> Estimate:
        """From a rehearsal with a stand-in model, so it spends nothing. Repairs and retries come on top."""
        summariser, texts = Meter(), []
        for choice in self.choices:
            if (model := self._runtime(choice).model) or self._judge:
                settings = without_models(self._settings | choice) | {"model": model and Understudy(model)}
                for case in self._cases:
                    rehearsed = run(evaluation(case, settings, max_tokens=self._max_tokens))
                    summariser.absorb(rehearsed.usage)
                    texts.append(rehearsed.text)
        summariser.errors.clear()
        return Estimate(summariser, judging_cost(self._judge.model, self._cases, texts) if self._judge else Meter())

    def run(self, on_progress: Progress = lambda done, total: None) -> list[Trial]:
        """The best first. A trial that lacks the deciding metric comes last."""
        return run(self._trials(on_progress))

    async def arun(self, on_progress: Progress = lambda done, total: None) -> list[Trial]:
        return await arun(self._trials(on_progress))

    def _trials(self, on_progress: Progress) -> Flow[list[Trial]]:
        for case in self._cases:  # a judge that cannot work is found out before the summariser is paid
            if self._judge:
                yield from self._judge.points(case, Meter())
        trials = [Trial(choice, self._settings | choice, []) for choice in self.choices]
        for done, (trial, case) in enumerate(product(trials, self._cases), 1):
            result = yield from evaluation(case, trial.settings, max_tokens=self._max_tokens, judge=self._judge)
            trial.evaluations.append(result)
            on_progress(done, len(trials) * len(self._cases))
        return sorted(trials, key=self._rank)

    def _rank(self, trial: Trial) -> list[float]:
        metrics = trial.metrics
        return [self.by not in metrics, *(-METRICS[n].better * metrics.get(n, 0) for n in (self.by, *_TIE_BREAKS))]

    def _decider(self, by: str | None) -> str:
        probed = sum(len(details_of(case)) for case in self._cases)
        referenced = all(case.references for case in self._cases)
        by = metric_named(by or ("judge" if self._judge else "kept" if probed and not referenced else "rougeL"))
        measured = {"judge": self._judge, "kept": probed, "lost": probed}
        measured |= dict.fromkeys(_OF_REPLAYS, self._max_tokens is None)
        if not measured.get(by, True):
            raise SettingsError(f"{by} would not be measured in these trials, so it cannot decide them.")
        return by

    def _combine(self, grid: Mapping[str, Sequence[Any]]) -> None:
        """Values may clash, as a small chunk does with a large overlap. One that never works is a mistake."""
        refused: list[tuple[dict[str, Any], SettingsError]] = []
        for values in product(*grid.values()):
            if (choice := dict(zip(grid, values, strict=True))) not in self.choices:
                try:
                    self._runtime(choice)
                except SettingsError as error:
                    refused.append((choice, error))
                else:
                    self.choices.append(choice)
        for choice, why in refused:
            if any(all(kept[name] != value for kept in self.choices) for name, value in choice.items()):
                raise why
            self.skipped.append(str(why))

    def _runtime(self, choice: dict[str, Any]) -> Runtime:
        budget = {} if self._max_tokens is None else {"budget": self._max_tokens}
        return Runtime.of(Settings.of(**budget | self._settings | choice))


def _is_data(value: object) -> bool:
    return all(map(_is_data, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | float | dict)
