"""How the room is divided between the request, the memory block, recall and the recent messages."""

from dataclasses import dataclass

from recapper.settings import Settings
from recapper.view.attachments import sent_with
from recapper.view.counter import TokenCounter
from recapper.view.cuts import expected_loop
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The size of each part of one context, in tokens."""

    room: int  # for all but the system prompt and the tools
    target: int  # what shares are taken of: the room, or less where a trigger in tokens is set
    request: int
    block: int
    recall: int  # what must be free for the excerpts
    loop: int  # and for the tool loop of a new turn, where a cut within it would break its thinking
    recent: int  # what is left for the recent messages
    most_kept: int  # the most that they may take just after a cut
    files: int  # the most that the files in hand may take


def divide_budget(snapshot: Snapshot, settings: Settings, counter: TokenCounter, recall: int) -> Budget:
    """`recall` is what the excerpts of the newest user message need."""
    policy, strategy, room = settings.policy, snapshot.strategy, snapshot.room
    target = room
    if strategy.trigger.tokens is not None and not strategy.exact:
        trigger = int(strategy.trigger.tokens / snapshot.calibration.ratio) - snapshot.overhead
        target = min(room, max(trigger, policy.least_trigger_tokens))

    request = sum(counter.message(snapshot.at[position].parsed) for position in retained_request(snapshot))
    if request > room:
        request = int(policy.preview_share * room)  # it will be previewed
    block = block_room(settings, max(min(target, room - request), 0)) if strategy.phase.has_block else 0
    block = max(block, snapshot.pin_tokens)
    recall = min(recall, max(room - request - block, 0) * 2 // 3)
    free = max(target - request - block - recall, 0)
    loop = min(int(policy.loop_margin * expected_loop(snapshot, counter)), free // 2) if snapshot.is_new_turn else 0
    taken = request + block + recall + loop
    return Budget(
        room=room,
        target=target,
        request=request,
        block=block,
        recall=recall,
        loop=loop,
        recent=max(target - taken, 0),
        most_kept=int(policy.most_kept_share * (room - taken)),
        files=int(policy.file_in_hand_share * target),
    )


def notes_size(snapshot: Snapshot, counter: TokenCounter, state: CompactionState | None = None) -> int:
    """The tokens of the block and of the attachments, under the snapshot's own state or another."""
    state = state or snapshot.state
    attached = (each.text for each in sent_with(state, snapshot.attachments).values())
    return sum(map(counter.note, (state.block, state.system_notes, *attached)))


def block_room(settings: Settings, room: int) -> int:
    """The most that the memory block takes of this room."""
    policy = settings.policy
    if settings.has_summariser:
        wanted = max(policy.block_base_tokens, policy.written_block_share * room)
    else:
        wanted = policy.block_base_tokens + policy.quoted_block_share * room
    return int(min(wanted, policy.most_block_share * room))


def retained_request(snapshot: Snapshot) -> tuple[int, ...]:
    """The messages that are sent wherever the cut falls. A context with no block has only the last."""
    return snapshot.request if snapshot.strategy.phase.has_block else snapshot.request[-1:]
