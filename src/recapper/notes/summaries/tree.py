"""The summary tree. Each leaf covers the messages of one compaction, and a parent condenses the oldest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from recapper.policy import Policy
from recapper.store.notes import Note, Notes
from recapper.strategies import Strategy
from recapper.text.tokens import CountTokens

# "quoted" where no model was asked. The others, from best to worst, say how the model fared.
Outcome: TypeAlias = Literal["quoted", "accepted", "repaired", "replaced"]
MOST_ROOTS = 16
_SHORTEST = 60  # tokens. Nothing useful can be asked for in less


@dataclass(frozen=True, kw_only=True)
class Summary(Note):
    """What stands for the entries from `start` to `position`."""

    RECORD_TYPE: ClassVar[str] = "summary"
    SEARCH_KIND: ClassVar[str] = "summary"

    text: str  # lines of the log, each with its handles and its date; or a plain summary; or quotations
    state: str = ""  # how things stood at its end. The next leaf's takes its place
    level: int = 0  # 0 for a leaf
    writer: Literal["model", "quoting"] = "quoting"
    has_sections: bool = False  # a model wrote all the notes of these entries, so they need no quotations
    outcome: Outcome = "quoted"
    problems: tuple[str, ...] = ()  # what the checks found in the lines that were mended or dropped

    @property
    def searchable(self) -> str:
        return self.text if self.writer == "model" else ""  # quotations are found as their originals


class Sizes(NamedTuple):
    """The tokens that one compaction may write."""

    state: int
    log: int
    condensed: int
    whole_log: int  # the room of all the roots together


def roots(notes: Notes, through: int, most: int = MOST_ROOTS) -> list[Summary]:
    """The newest summaries that cover the log up to a position without overlapping, in order."""
    found: list[Summary] = []
    while len(found) < most and through > 0 and (newest := notes.read(Summary, through=through, newest=1)):
        found += newest
        through = newest[0].start - 1
    return found[::-1]


def shown_roots(notes: Notes, through: int, strategy: Strategy) -> list[Summary]:
    """Those of them that a context of this strategy shows."""
    tree = strategy.phase.tree
    return roots(notes, through, tree if isinstance(tree, int) else MOST_ROOTS)


def last_state(standing: Sequence[Summary]) -> Summary | None:
    return next((summary for summary in reversed(standing) if summary.state), None)


def sizes_for(policy: Policy, strategy: Strategy, block_room: int, read: int, *, is_work: bool) -> Sizes:
    """For a block of this room, and new messages of `read` tokens."""
    state = (policy.work_state_share if is_work else policy.talk_state_share) * block_room
    whole_log = (policy.work_log_share if is_work else policy.talk_log_share) * block_room
    log = min((policy.work_log_rate_share if is_work else policy.talk_log_rate_share) * read, whole_log)
    if strategy.phase.tree == "running":
        state += whole_log
    elif isinstance(strategy.phase.tree, int):
        log = min(log, whole_log / strategy.phase.tree)
    condensed = policy.condensed_share * whole_log
    return Sizes(*(max(int(tokens), _SHORTEST) for tokens in (state, log, condensed, whole_log)))


def due_to_condense(standing: Sequence[Summary], sizes: Sizes, count: CountTokens) -> list[Summary]:
    """The oldest roots, once the log would outgrow its room. The newest stay while they take little of it."""
    tokens = [count(summary.text) for summary in standing]
    if sum(tokens) + sizes.log <= sizes.whole_log and len(standing) < MOST_ROOTS - 1:
        return []
    kept, room = 0, (sizes.whole_log - sizes.condensed - sizes.log) // 2
    while kept < min(len(standing) - 2, MOST_ROOTS // 2) and (room := room - tokens[-1 - kept]) >= 0:
        kept += 1
    due = list(standing[: len(standing) - kept])
    return due if len(due) > 1 or sum(tokens[: len(due)]) > sizes.condensed else []
