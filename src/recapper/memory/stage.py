"""What a turn reads from the store before it decides anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from recapper.formats import read
from recapper.formats.identity import without_notes
from recapper.memory.feedback import calibration_of
from recapper.memory.logbook import Logged
from recapper.messages import Entry, Message
from recapper.notes.attempts import Attempt, by_position
from recapper.notes.commands import Command, commands_within_reach
from recapper.notes.facts.ledger import heard_elsewhere
from recapper.notes.summaries.tree import Summary
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.view.calibration import UsageCalibration
from recapper.view.state import CompactionState, Scene

_NEWEST_COMMANDS = 100


@dataclass(frozen=True)
class Attachment:
    """The notes on the newest user message, kept so that they stay the same while its tool loop runs."""

    key: str = ""  # of the message, the settings and the program's orders
    text: str = ""
    handles: Sequence[str] = ()
    bound: Sequence[int] = ()  # every user message in the window that has had some


@dataclass(frozen=True)
class Stage:
    scene: Scene
    head: Entry | None
    system: list[Message]
    calibration: UsageCalibration
    attachment: Attachment | None  # None before the first context
    commands: list[Command]  # given since the layout was made
    has_others: bool  # the user has other conversations
    heard: int  # as in `CompactionState`
    prepared: int  # how far there are summaries, in background mode
    logged: Logged

    @cached_property
    def asked(self) -> Entry | None:
        """The newest user message."""
        return next((self.scene.at[position] for position in self.scene.requests(self.scene.length)[-1:]), None)


def settings_key(settings: Settings) -> str:
    """A layout is used again only under the settings that shaped it."""
    shaping = (settings.strategy, settings.ceiling, settings.triggers.clauses, settings.kept, settings.preset)
    return repr((*shaping, settings.facts_in_system))


def load_stage(
    tx: Transaction,
    settings: Settings,
    take: Callable[[Transaction], Logged] | None,
    state: CompactionState | None = None,
) -> Stage:
    """`take` logs the history that the program handed in."""
    has_others = tx.index.size() > tx.header.length
    logged, key = take(tx) if take else Logged(), settings_key(settings)
    state = state or tx.notes.find(CompactionState, key) or CompactionState(settings_key=key)
    earlier = tx.log.at(sorted({*state.requests, *state.pinned}))
    entries = [_as_sent(entry, logged.variants) for entry in (*earlier, *tx.log.after(state.cut))]
    attachment: dict[str, Any] | None = tx.header.get("attachment")
    attempts = tx.notes.read(Attempt, after=state.cut) if any(entry.parsed.results for entry in entries) else []
    scene = Scene(
        state,
        entries,
        tx.header.length,
        repeats=by_position(attempt for attempt in attempts if attempt.streak > 1),
        attached=frozenset(attachment["bound"] if attachment else ()),
        always_warn=settings.preset == "agent",
    )
    summary = tx.notes.last(Summary) if settings.background else None
    return Stage(
        scene,
        head=tx.log.head(),
        system=tx.header.get("system") or [],
        calibration=calibration_of(tx),
        attachment=Attachment(**attachment) if attachment else None,
        commands=[
            command for command in commands_within_reach(tx.notes, _NEWEST_COMMANDS) if command.id > state.last_command
        ],
        has_others=has_others,
        heard=heard_elsewhere(tx.notes) if has_others else 0,
        prepared=summary.position if summary else 0,
        logged=logged,
    )


def _as_sent(entry: Entry, variants: dict[int, Message]) -> Entry:
    """Cache markers are where the caller has them now, not where they were when it was logged."""
    if entry.position not in variants:
        return entry
    body = without_notes(variants[entry.position])
    return replace(entry, body=body, parsed=read(body))
