"""What a replay would cost under each kind of prompt cache, over what sending the whole history each time would.

A prefix cache serves whatever a request shares with the one before. A whole-request cache serves only an earlier
request that this one begins with, so a change to the end of that request loses all of it.
"""

from typing import Any

from recapper.evaluation.replay import Step
from recapper.memory.totals import prompt_cost
from recapper.models import Meter
from recapper.view.counter import TokenCounter

OUTPUT_PRICE = 5  # a multiple of the input price


class Bill:
    """Adds up the steps of one replay, in tokens."""

    def __init__(self, counter: TokenCounter) -> None:
        self._counter = counter
        self._sent = self._cached_by_prefix = self._cached_whole = 0
        self._history = self._cached_history = self._last_history = 0
        self._system: Any = None
        self._stored: list[tuple[int, int]] = []  # the messages and tokens of each request that opens the latest one

    def add(self, step: Step) -> None:
        report = step.context.report
        if step.turn > 1 and step.context.system == self._system:
            fresh = sum(map(self._counter.message, step.parsed_messages[step.unchanged :]))
            self._cached_by_prefix += max(report.counted - fresh, 0)
        self._system = step.context.system

        while self._stored and self._stored[-1][0] > step.unchanged:
            self._stored.pop()
        self._cached_whole += self._stored[-1][1] if self._stored else 0
        self._stored.append((len(step.parsed_messages), report.counted))

        self._sent += report.counted
        self._history += report.history_tokens
        self._cached_history += self._last_history
        self._last_history = report.history_tokens

    def metrics(self, summariser: Meter) -> dict[str, float]:
        """The summariser is priced as the chat model itself, with no cache."""
        everything = prompt_cost(self._history, self._cached_history)
        return {
            "cached": self._cached_by_prefix / self._sent,
            "cost": prompt_cost(self._sent, self._cached_by_prefix) / everything,
            "cost_whole": prompt_cost(self._sent, self._cached_whole) / everything,
            "cost_summariser": (summariser.input_tokens + OUTPUT_PRICE * summariser.output_tokens) / everything,
        }
