"""What a turn reads from the store before it decides anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from recapper.formats import read
from recapper.formats.identity import without_notes
from recapper.memory.calibration import gauge_of
from recapper.memory.logbook import Logged
from recapper.messages import Entry, Message
from recapper.notes.attempts import Attempt, by_position
from recapper.notes.facts.ledger import heard_elsewhere
from recapper.notes.orders import Order, orders_within_reach
from recapper.notes.summaries.tree import Summary
from recapper.settings import Settings
from recapper.store.desk import Transaction
from recapper.view.gauge import Gauge
from recapper.view.layout import Layout, Scene

_NEWEST_ORDERS = 100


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
    gauge: Gauge
    attachment: Attachment | None  # None before the first context
    orders: list[Order]  # given since the layout was made
    has_others: bool  # the user has other conversations
    heard: int  # as in `Layout`
    prepared: int  # how far there are summaries, in background mode
    logged: Logged

    @cached_property
    def asked(self) -> Entry | None:
        """The newest user message."""
        return next((self.scene.at[position] for position in self.scene.requests(self.scene.length)[-1:]), None)


def policy_of(settings: Settings) -> str:
    """A layout is used again only under the settings that shaped it."""
    shaping = (settings.strategy, settings.ceiling, settings.triggers.clauses, settings.kept, settings.preset)
    return repr((*shaping, settings.facts_in_system))


def load_stage(
    tx: Transaction, settings: Settings, take: Callable[[Transaction], Logged] | None, layout: Layout | None = None
) -> Stage:
    """`take` logs the history that the program handed in."""
    has_others = tx.index.size() > tx.header.length
    logged, policy = take(tx) if take else Logged(), policy_of(settings)
    layout = layout or tx.notes.find(Layout, policy) or Layout(policy=policy)
    earlier = tx.log.at(sorted({*layout.requests, *layout.pinned}))
    entries = [_as_sent(entry, logged.variants) for entry in (*earlier, *tx.log.after(layout.cut))]
    attachment: dict[str, Any] | None = tx.header.get("attachment")
    attempts = tx.notes.read(Attempt, after=layout.cut) if any(entry.reading.results for entry in entries) else []
    scene = Scene(
        layout,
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
        gauge=gauge_of(tx),
        attachment=Attachment(**attachment) if attachment else None,
        orders=[order for order in orders_within_reach(tx.notes, _NEWEST_ORDERS) if order.id > layout.ordered],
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
    return replace(entry, body=body, reading=read(body))
