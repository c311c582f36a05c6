"""Conversations that were held elsewhere: putting them in the log, and writing their notes ahead of any turn."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from recapper.errors import InputError
from recapper.formats.identity import same
from recapper.formats.intake import Admitted, admit, is_many
from recapper.memory.jobs import Job
from recapper.memory.runtime import Runtime
from recapper.messages import is_event
from recapper.notes.episodes.spans import is_work
from recapper.notes.kinds import NoteKinds
from recapper.notes.reader.progress import SUMMARIES
from recapper.store.conversation import Transaction
from recapper.strategies import strategy_for
from recapper.view.budget import block_room


def admit_log(given: Iterable[Any]) -> list[Admitted]:
    """Messages and raw events, in any mixture."""
    if not is_many(given):
        raise InputError(f"A history is a list of messages, not {type(given).__name__}.")
    return [
        admit([item], events=isinstance(item, dict) and is_event(item), first=number)[0]
        for number, item in enumerate(given, 1)
    ]


def take_log(tx: Transaction, kinds: NoteKinds, items: Sequence[Admitted]) -> int:
    """Unlike `fit`, it never branches, and gives no message the present time. Returns how many were new."""
    system = [item.body for item in takewhile(lambda item: item.parsed.role == "system", items) if "role" in item.body]
    items, logged = items[len(system) :], tx.log.after(0)
    if all("role" in item.body for item in items):
        logged = [entry for entry in logged if entry.is_message]
    for number, (entry, item) in enumerate(zip(logged, items, strict=False), len(system) + 1):
        if not same(entry.body, item.body):
            raise InputError(
                f"The conversation {tx.header.name!r} is already stored, and differs at message {number}. "
                "Import this one under another name."
            )
    new = items[len(logged) :]
    if system and (new or not tx.header.get("system")):
        tx.header.put("system", system)
    kinds.write_notes(tx, tx.log.append(new))
    return len(new)


def job_to_the_end(tx: Transaction, runtime: Runtime) -> Job:
    """For the notes that a turn leaves until their messages are no longer sent."""
    settings, end = runtime.settings, tx.header.length
    strategy = strategy_for(settings, tx.log.turns())
    kinds = [kind.name for kind in runtime.kinds.all if kind.name != SUMMARIES and strategy.shows(kind.name)]
    worked = settings.preset == "agent" or any(map(is_work, tx.log.after(0)))
    room = block_room(settings, settings.ceiling)
    return Job(tx.header.name, dict.fromkeys(kinds, end), episodes=end if worked else 0, block_room=room)
