"""What a provider has shown of the true size of a conversation's requests."""

import math
from dataclasses import dataclass, replace
from typing import Self

_LOWEST_RATIO, _STEEPEST = 0.7, 2.0
_RETREAT, _LEAST_ROOM = 0.7, 200
_RECOVERY, _RECOVERED = 1.005, 2000  # for each message, and after how many
_NOTICEABLE = 1000  # tokens; in smaller requests, a provider's own overhead drowns any sign
_PLAUSIBLE_AT_FIRST, _PLAUSIBLE_LATER = 2.0, 1.5  # the most that a report may be, as a multiple of what was expected
_AGREEMENT = 0.1  # how closely a second report must follow an implausible one


@dataclass(frozen=True)
class UsageCalibration:
    counted: int = 0  # a request's size by our counter
    reported: int = 0  # and by the provider's
    limit: int = 0  # a count that is safely below one which the provider refused
    budget: int = 0  # under which it refused it
    length: int = 0  # of the log then
    doubted_counted: int = 0  # as `counted` and `reported`, for a last report that was too high to believe
    doubted_reported: int = 0

    def true_size(self, counted: int) -> int:
        """Text beyond what was measured may be of another kind, so it never counts for less than we make it."""
        if counted <= self.counted:
            return math.ceil(counted * self.ratio)
        return math.ceil(self.counted * self.ratio + (counted - self.counted) * self._slope)

    def measured_allowance(self, budget: int) -> int:
        """The largest count that is within the budget, by the usage alone."""
        measured = self.counted * self.ratio
        fitting = budget / self.ratio if budget <= measured else self.counted + (budget - measured) / self._slope
        most = math.floor(fitting)
        return most - (self.true_size(most) > budget)

    def allowance(self, budget: int, length: int) -> int:
        """The same, within any limit. A limit eases, since a long reply can cause an overflow too."""
        most = self.measured_allowance(budget)
        if not self.limit or self.budget != budget:
            return most
        return min(most, int(self.limit * _RECOVERY ** min(max(length - self.length, 0), _RECOVERED)))

    def was_truncated(self, counted: int, reported: int) -> bool:
        """Far less than any tokenizer would give, or no more than before although the request has grown."""
        stuck = self._lags(counted, reported) and 2 * (counted - self.counted) > _NOTICEABLE
        return counted > _NOTICEABLE and (reported < 0.5 * counted or stuck)

    def measured(self, counted: int, reported: int) -> Self:
        """Usage can add up a server's inner calls with no sign of it, so a sudden rise must be seen twice."""
        if self._lags(counted, reported):  # keep the old mark, so that small steps add up to a sign of truncation
            return replace(self, doubted_counted=0, doubted_reported=0)
        if self._is_plausible(counted, reported) or self._confirms_doubted(counted, reported):
            return replace(self, counted=counted, reported=reported, doubted_counted=0, doubted_reported=0)
        return replace(self, doubted_counted=counted, doubted_reported=reported)

    def refused(self, counted: int, fixed: int, budget: int, length: int) -> Self:
        """`fixed` cannot be made smaller. Where there was little else, the history was not the cause."""
        if counted - fixed <= _LEAST_ROOM:
            return replace(self, limit=0)
        limit = fixed + max(int((counted - fixed) * _RETREAT), _LEAST_ROOM)
        return replace(self, limit=limit, budget=budget, length=length)

    def _is_plausible(self, counted: int, reported: int) -> bool:
        multiple = _PLAUSIBLE_LATER if self.counted else _PLAUSIBLE_AT_FIRST
        return reported <= multiple * self.true_size(counted) + _NOTICEABLE

    def _confirms_doubted(self, counted: int, reported: int) -> bool:
        expected = UsageCalibration(self.doubted_counted, self.doubted_reported).true_size(counted)
        return abs(reported - expected) <= _AGREEMENT * expected

    def _lags(self, counted: int, reported: int) -> bool:
        growth = counted - self.counted
        return self.counted > 0 and growth > 0 and reported < min(counted, self.reported + 0.25 * growth)

    @property
    def ratio(self) -> float:
        return max(self.reported / self.counted, _LOWEST_RATIO) if self.counted else 1.0

    @property
    def _slope(self) -> float:
        return min(max(self.ratio, 1.0), _STEEPEST)
