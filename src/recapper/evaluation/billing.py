"""What a replay's prompts would cost with prompt caching, in units of one uncached input token."""

from dataclasses import dataclass

from recapper.evaluation.replay import Step
from recapper.view.counter import TokenCounter

CACHE_READ, CACHE_WRITE = 0.1, 1.25  # multiples of the input price


@dataclass
class Bill:
    counter: TokenCounter
    sent: int = 0
    cached: int = 0
    uncompacted: float = 0.0  # the cost of sending the whole history each time, with caching too
    _history: int = 0

    def add(self, step: Step) -> None:
        report = step.context.report
        fresh = (
            sum(map(self.counter.message, step.parsed_messages[step.unchanged :])) if step.turn > 1 else report.counted
        )
        self.sent += report.counted
        self.cached += max(report.counted - fresh, 0)
        self.uncompacted += _cost(report.history_tokens, self._history)
        self._history = report.history_tokens

    @property
    def metrics(self) -> dict[str, float]:
        return {"cached": self.cached / self.sent, "cost": _cost(self.sent, self.cached) / self.uncompacted}


def _cost(sent: int, cached: int) -> float:
    return CACHE_READ * cached + CACHE_WRITE * (sent - cached)
