"""For CI: what has passed a threshold, or become worse than a saved baseline."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from recapper.errors import InputError, SettingsError
from recapper.evaluation.metrics import METRICS, metric_named
from recapper.evaluation.scoring import Evaluation

TOLERANCE = 0.05
_DIGITS = 6
_NAMED = 10  # details, in one failure
# Time depends on the machine and dollars on the day's prices. A context that fills more of its budget is no worse.
_UNCOMPARED = ("seconds", "dollars", "size")


@dataclass(frozen=True)
class Gate:
    """`tolerance` is a share of the baseline's value. `baseline` is the JSON that `baseline_of` wrote."""

    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    baseline: str | None = None
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        for name, limit in (*self.at_least.items(), *self.at_most.items()):
            if not _is_number(limit):
                raise SettingsError(f"The limit on {name} must be a number, not {limit!r}.")
            metric_named(name)
        if not (_is_number(self.tolerance) and 0 <= self.tolerance < 1):
            raise SettingsError(f"tolerance is a share from 0 to below 1, such as 0.05, not {self.tolerance!r}.")

    def expect(self, names: Iterable[str]) -> None:
        """Raises if the baseline cannot be used for these cases. It is worth knowing before any model is paid."""
        for name in names:
            self._saved(name)

    def failures(self, evaluations: Iterable[Evaluation]) -> list[str]:
        """One sentence for each. A metric that should have been measured and was not is a failure too."""
        return [f"{each.name}: {failure}" for each in evaluations for failure in self._failures(each)]

    def _failures(self, now: Evaluation) -> Iterator[str]:
        saved, fates = self._saved(now.name)
        limits = [(metric_named(name), 1, limit, "below the minimum") for name, limit in self.at_least.items()]
        limits += [(metric_named(name), -1, limit, "above the maximum") for name, limit in self.at_most.items()]
        for name in dict.fromkeys([*(limit[0] for limit in limits), *saved]):
            if name not in now.metrics:
                failed = name == "judge" and now.judgement
                yield f"{name} was not measured." + (f" {now.judgement.error}" if failed and now.judgement else "")
        for name, better, limit, beyond in limits:
            if name in now.metrics and better * (now.metrics[name] - limit) < 0:
                yield f"{name} is {now.metrics[name]:.4g}, {beyond} of {limit:g}."
        for name, was in saved.items():
            value = round(now.metrics.get(name, was), _DIGITS)
            if METRICS[name].better * (was - value) > self.tolerance * was + 10**-_DIGITS:
                change = f"{name} {'fell' if value < was else 'rose'} from {was:.4g} to {value:.4g}"
                yield f"{change}, beyond the tolerance of {self.tolerance * 100:g}%.{_culprits(name, now, fates)}"

    def _saved(self, name: str) -> tuple[dict[str, float], dict[str, str]]:
        if self.baseline is None:
            return {}, {}
        try:
            results = json.loads(self.baseline)["results"]
            if name not in results:
                raise InputError(f"The baseline has nothing for {name}, only for: {', '.join(results)}. Save it again.")
            metrics = {metric_named(key): value for key, value in results[name]["metrics"].items()}
            fates = {probe["detail"]: probe["fate"] for probe in results[name]["probes"]}
        except json.JSONDecodeError as error:
            raise InputError(f"The baseline is not valid JSON (line {error.lineno}). Save it again.") from error
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError("The baseline is not one that `recapper eval` saved. Save it again.") from error
        if not metrics or not all(map(_is_number, metrics.values())):
            raise InputError(f"The baseline's metrics for {name} must be numbers. Save it again.")
        return {key: value for key, value in metrics.items() if key not in _UNCOMPARED}, fates


def baseline_of(evaluations: Iterable[Evaluation]) -> str:
    """JSON that is the same from one run to the next, so that it can be committed."""
    results = {}
    for each in evaluations:
        if each.judgement and each.judgement.error:
            raise InputError(f"No baseline was saved, since the judge failed on {each.name}: {each.judgement.error}")
        results[each.name] = {
            "metrics": {name: round(value, _DIGITS) for name, value in each.metrics.items() if name not in _UNCOMPARED},
            "probes": [{"detail": probe.detail, "fate": probe.fate} for probe in each.probes],
        }
    return json.dumps({"results": results}, ensure_ascii=False, indent=2) + "\n"


def _culprits(metric: str, now: Evaluation, before: Mapping[str, str]) -> str:
    if metric == "kept":
        label, worse = "Left the context", [p for p in now.probes if before.get(p.detail) == "context" != p.fate]
    else:
        label, worse = "Newly lost", [p for p in now.probes if p.fate == "lost" != before.get(p.detail)]
    if metric not in ("kept", "lost") or not worse:
        return ""
    more = f" and {len(worse) - _NAMED} more" if len(worse) > _NAMED else ""
    return f" {label}: {', '.join(probe.detail for probe in worse[:_NAMED])}{more}."


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
