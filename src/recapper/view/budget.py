"""How the room is divided between the request, the memory block, recall and the recent messages."""

from dataclasses import dataclass

from recapper.policy import Policy
from recapper.view.counter import TokenCounter
from recapper.view.cuts import expected_loop
from recapper.view.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The size of each part of one context, in tokens."""

    room: int  # for all but the system prompt and the tools
    target: int  # what shares are taken of: the room, or less where a trigger in tokens is set
    request: int
    block: int
    recall: int
    loop: int  # what the tool loop of a new turn is expected to take, where a cut within it would break its thinking
    reserve: int  # what is kept free for recall and for that loop
    recent: int  # what is left for the recent messages
    most_kept: int  # the most that they may take just after a cut


def divide_budget(
    snapshot: Snapshot, policy: Policy, counter: TokenCounter, news: int, excerpts: int | None, new_turn: bool
) -> Budget:
    """`news` and `excerpts` are attached to the newest user message. None means that excerpts are yet to be found."""
    strategy, room = snapshot.strategy, snapshot.room - news
    target = room
    if strategy.trigger.tokens is not None and not strategy.exact:
        trigger = int(strategy.trigger.tokens / snapshot.calibration.ratio) - snapshot.overhead
        target = min(room, max(trigger, policy.least_trigger_tokens))

    request = sum(counter.message(snapshot.at[position].parsed) for position in pinned_request(snapshot))
    if request > room:
        request = room // 2  # it will be previewed
    block = block_room(policy, max(min(target, room - request), 0)) if strategy.phase.has_block else 0
    recall = int(min(max(0.65 * (target - 800), 0.1 * target), 2400)) if strategy.recalls else 0
    reserve = int(policy.recall_reserve_share * recall) if excerpts is None else excerpts
    free = max(target - request - block - reserve, 0)
    loop = min(int(policy.loop_margin * expected_loop(snapshot, counter)), free // 2) if new_turn else 0
    reserve += loop
    taken = request + block + reserve
    return Budget(
        room=room,
        target=target,
        request=request,
        block=block,
        recall=recall,
        loop=loop,
        reserve=reserve,
        recent=max(target - taken, 0),
        most_kept=int(policy.most_kept_share * (room - taken)),
    )


def block_room(policy: Policy, room: int) -> int:
    """The most that the memory block takes of this room."""
    return int(min(policy.most_block_share * room, policy.block_base_tokens + policy.block_share * room))


def pinned_request(snapshot: Snapshot) -> tuple[int, ...]:
    """The messages that are sent wherever the cut falls. A context with no block has only the last."""
    return snapshot.request if snapshot.strategy.phase.has_block else snapshot.request[-1:]
