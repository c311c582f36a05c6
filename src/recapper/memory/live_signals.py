"""Having the model read a customer's new message for signals, while the turn goes on."""

from recapper.flow import Flow
from recapper.memory.jobs import Job
from recapper.memory.runtime import Runtime
from recapper.memory.search import at_head
from recapper.memory.update_notes import update_notes
from recapper.models import Meter
from recapper.notes.signals.kind import Signals
from recapper.store.conversation import ConversationStore, Transaction
from recapper.view.budget import block_room

_LOOK_BACK = 50  # entries


def reads_live(runtime: Runtime) -> bool:
    return runtime.model is not None and runtime.settings.preset == "support"


def read_signals(runtime: Runtime, store: ConversationStore, meter: Meter) -> Flow[None]:
    """Read as far as the customer's latest message. The reply to it is read with their next, which it explains."""

    def latest(tx: Transaction) -> int:
        return max((entry.position for entry in tx.log.last(_LOOK_BACK) if entry.persons_text), default=0)

    store = store.for_task()
    if position := (yield from store.transact(latest)):
        context, anchored, end = yield from at_head(runtime, store, meter, position)
        job = Job(store.name, {Signals.name: end}, block_room=block_room(runtime.settings, runtime.settings.ceiling))
        yield from update_notes(runtime, anchored, context, job)
