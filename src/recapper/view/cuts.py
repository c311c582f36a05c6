"""Choosing the cut: the position after which messages are still sent word for word."""

from collections.abc import Collection, Iterable
from itertools import accumulate

from recapper.formats import thinks
from recapper.measures import Measure
from recapper.messages import Entry
from recapper.view.arrangement import Arrangement, opens_turn
from recapper.view.counter import TokenCounter
from recapper.view.snapshot import Snapshot


def expected_loop(snapshot: Snapshot, counter: TokenCounter) -> int:
    """The tokens that the turn which is beginning may add in a loop with bound thinking, going by recent turns."""
    said = (entry for entry in reversed(snapshot.entries) if entry.is_message and entry.parsed.role != "system")
    if not ((last := next(said, None)) and last.parsed.opens_turn):
        return 0
    return max(snapshot.state.loop_tokens, largest_loop(snapshot.entries, counter))


def largest_loop(entries: Iterable[Entry], counter: TokenCounter) -> int:
    """The tokens of the largest tool loop whose thinking was bound to what came before it."""
    largest, tokens, bound = 0, 0, False
    for entry in (entry for entry in entries if entry.is_message):
        if entry.parsed.opens_turn:
            tokens, bound = 0, False
        elif entry.parsed.calls or entry.parsed.results:
            tokens += counter.message(entry.parsed)
            bound = bound or (bool(entry.parsed.reasoning) and thinks(entry.body))
            largest = max(largest, tokens) if bound else largest
    return largest


def choose_cut(
    arranged: Arrangement,
    request: Collection[int],
    keep: Measure | None,
    tokens: int,
    most: int,
    prepared: int,
    cut: int,
) -> int:
    """The last position to leave. It keeps what `keep` asks for within `tokens`, and the last unit in any case.

    It stretches as far as `most` tokens to use a prepared cut, or to keep a tool loop with its opening thought.
    The request costs nothing here, since it is sent wherever the cut falls.
    """
    recent = arranged.recent[::-1]
    if not recent:
        return cut
    sizes = arranged.sizes[::-1]
    costs = list(accumulate(0 if unit[0].position in request else s for unit, s in zip(recent, sizes, strict=True)))
    kept = sum(cost <= tokens for cost in costs)
    if keep and keep.unit == "tokens":
        kept = min(kept, sum(total <= keep.amount for total in accumulate(sizes)))
    elif keep:
        counts = accumulate(map(len if keep.unit == "messages" else opens_turn, recent))
        kept = min(kept, 1 + sum(count < keep.amount for count in counts))

    ready = sum(unit[0].position > prepared for unit in recent)
    if prepared > cut and ready and recent[ready - 1][0].position == prepared + 1 and costs[ready - 1] <= most:
        return prepared
    loop = next((i for i, unit in enumerate(recent) if opens_turn(unit)), 0)
    if kept <= loop and loop and thinks(recent[loop - 1][0].message) and costs[loop] <= most:
        kept = loop + 1
    kept = min(max(kept, 1), len(recent))
    return cut if kept == len(recent) else recent[kept - 1][0].position - 1
