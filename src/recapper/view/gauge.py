"""What a provider has shown of the true size of a conversation's requests."""

import math
from dataclasses import dataclass, replace
from typing import Self

_LOWEST_RATIO, _STEEPEST = 0.7, 2.0
_RETREAT, _LEAST_ROOM = 0.7, 200
_RECOVERY = 1.01
_NOTICEABLE = 1000  # tokens; in smaller requests, a provider's own overhead drowns any sign


@dataclass(frozen=True)
class Gauge:
    counted: int = 0  # a request's size by our counter
    reported: int = 0  # and by the provider's
    limit: int = 0  # a count that is safely below one which the provider refused
    budget: int = 0  # under which it refused it

    def true_size(self, counted: int) -> int:
        """Text beyond what was measured may be of another kind, so it never counts for less than we make it."""
        if counted <= self.counted:
            return math.ceil(counted * self.ratio)
        return math.ceil(self.counted * self.ratio + (counted - self.counted) * self._slope)

    def allowance(self, budget: int) -> int:
        """The largest count whose true size is within the budget."""
        measured = self.counted * self.ratio
        fitting = budget / self.ratio if budget <= measured else self.counted + (budget - measured) / self._slope
        most = math.floor(fitting)
        most -= self.true_size(most) > budget
        return min(most, self.limit) if self.limit and self.budget == budget else most

    def was_truncated(self, counted: int, reported: int) -> bool:
        """Far less than any tokenizer would give, or no more than before although the request has grown."""
        stuck = self._lags(counted, reported) and 2 * (counted - self.counted) > _NOTICEABLE
        return counted > _NOTICEABLE and (reported < 0.5 * counted or stuck)

    def measured(self, counted: int, reported: int) -> Self:
        """A limit eases with each success, since some servers call a long reply an overflow too."""
        if self._lags(counted, reported):  # keep the old mark, so that small steps add up to a sign of truncation
            return self
        limit = min(math.ceil(self.limit * _RECOVERY), 2 * self.budget)
        return replace(self, counted=counted, reported=reported, limit=limit)

    def refused(self, counted: int, fixed: int, budget: int) -> Self:
        """`fixed` is the part that cannot be made smaller. A little room beyond it is always left."""
        return replace(self, limit=fixed + max(int((counted - fixed) * _RETREAT), _LEAST_ROOM), budget=budget)

    def _lags(self, counted: int, reported: int) -> bool:
        growth = counted - self.counted
        return self.counted > 0 and growth > 0 and reported < min(counted, self.reported + 0.25 * growth)

    @property
    def ratio(self) -> float:
        return max(self.reported / self.counted, _LOWEST_RATIO) if self.counted else 1.0

    @property
    def _slope(self) -> float:
        return min(max(self.ratio, 1.0), _STEEPEST)
