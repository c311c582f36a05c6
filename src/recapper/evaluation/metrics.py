"""The measures of an evaluation: which way is better, and how each is written."""

from typing import NamedTuple

from recapper.errors import SettingsError


class Metric(NamedTuple):
    better: int  # 1 where higher is better, -1 where lower is
    format: str


METRICS = {
    "rouge1": Metric(1, ".3f"),
    "rouge2": Metric(1, ".3f"),
    "rougeL": Metric(1, ".3f"),
    "kept": Metric(1, ".3f"),
    "lost": Metric(-1, ".3f"),
    "judge": Metric(1, ".2f"),
    "size": Metric(-1, ".3f"),
    "cached": Metric(1, ".3f"),
    "cost": Metric(-1, ".3f"),
    "cost_whole": Metric(-1, ".3f"),
    "cost_summariser": Metric(-1, ".3f"),
    "calls": Metric(-1, ",.0f"),
    "errors": Metric(-1, ",.0f"),
    "dollars": Metric(-1, ".4f"),
    "seconds": Metric(-1, ".1f"),
}


def metric_named(name: str) -> str:
    """`ROUGE-L` is `rougeL`, and `cost-whole` is `cost_whole`."""
    for known in METRICS:
        if _letters(known) == _letters(str(name)):
            return known
    raise SettingsError(f"There is no metric {name!r}. The metrics are: {', '.join(METRICS)}.")


def shown(metric: str, value: float | None) -> str:
    return "-" if value is None else format(value, METRICS[metric].format)


def _letters(name: str) -> str:
    return name.strip().lower().replace("-", "").replace("_", "")
