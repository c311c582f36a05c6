"""The shares, weights and thresholds that decide what a context holds, each with its reason."""

from dataclasses import dataclass, fields

from recapper.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The numbers behind every context. Change some with `Memory(store, policy=Policy(kept_share=0.5))`.

    The room is the budget less the system prompt and the tools. A field named `*_share` is from 0 to 1.
    """

    # Compacting

    kept_share: float = 0.3
    """Of the room for recent messages, how much stays after a cut. A deep cut is a rare one, so the cache lasts."""

    most_kept_share: float = 0.75
    """The most of that room that `keep` or a prepared cut may hold. More would need another cut almost at once."""

    counted_keep_share: float = 0.4
    """Of the room, what a `keep` in messages or turns may take when size caused the cut. Steps may be long."""

    counted_keep_tokens: int = 1000
    """That share is never less than this, so that a small budget still honours `keep`."""

    blanked_share: float = 0.5
    """Old tool results are blanked only if the messages then fit this share. Otherwise a cut would follow soon."""

    least_freed_share: float = 0.2
    """A trigger in tokens waits until this share of the recent messages can leave, to be worth a cold cache."""

    least_trigger_tokens: int = 600
    """A lower trigger does not make the notes smaller still, since they would then hold nothing of use."""

    loop_margin: float = 1.5
    """How many times the largest recent tool loop is kept free for the next, where a cut would break its thinking."""

    prepare_share: float = 0.7
    """How near a compaction is when background work begins, so that the notes are ready in time."""

    # The memory block

    block_base_tokens: int = 550
    """What the block may take in any budget: enough for the rules, the identifiers and a few quotations."""

    block_share: float = 0.15
    """Of the room, what the block may take besides."""

    most_block_share: float = 0.6
    """The most of a small room that the block takes, so that the latest turns still fit."""

    # Recall

    recall_reserve_share: float = 0.45
    """Of recall's room, how much is kept free. It has the rest while the recent messages do not need it."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            is_share = field.name.endswith("_share")
            if type(value) not in (field.type, int) or not value >= 0 or (is_share and value > 1):
                allowed = "a share from 0 to 1" if is_share else "a whole number" if field.type is int else "a number"
                raise SettingsError(f"The policy's {field.name} must be {allowed}, not negative, and is {value!r}.")
