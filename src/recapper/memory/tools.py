"""Running the tools that the model is offered. A mistake in a call is told to the model, not raised."""

from typing import Any

from recapper.errors import InputError
from recapper.flow import Flow, wait
from recapper.memory.commands import remember_fact
from recapper.memory.masking import masked
from recapper.memory.resume import resume
from recapper.memory.runtime import Runtime
from recapper.memory.search import find
from recapper.messages import parse_or_keep
from recapper.models import Meter
from recapper.recall.excerpts import Excerpts
from recapper.recall.handles import resolve
from recapper.recall.hits import Hit
from recapper.recall.ranking import Query
from recapper.recall.search import filter_of
from recapper.recall.tools import READ, RESUME, SEARCH, TOOLS
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.index import Filter
from recapper.store.schema import LOG
from recapper.text.clip import start_of
from recapper.text.language import label, language_of
from recapper.text.markup import SOURCE, enclose

_HITS = 20


def run_tool(runtime: Runtime, store: ConversationStore, meter: Meter, name: str, arguments: Any) -> Flow[str]:
    if name not in TOOLS:
        raise InputError(f"{name!r:.60} is not one of recapper's tools: {', '.join(TOOLS)}.")
    given = parse_or_keep(arguments or "{}") if isinstance(arguments, str) else arguments
    _, required, optional = TOOLS[name]
    room = min(max(runtime.settings.ceiling // 6, 100), 4000)
    try:
        if not isinstance(given, dict) or any(not isinstance(given.get(k), str | int | float) for k in required):
            raise InputError(f"The arguments must be an object with: {', '.join(required or optional)}.")
        values = [str(given[key]) for key in required]
        if name == SEARCH:
            return (yield from _search(runtime, store, meter, values[0], room))
        if name == RESUME:
            return (yield from _resume(runtime, store, given.get("topic") or "", room))
        if name == READ:
            return (yield from _read(runtime, store, values[0], given.get("page") or 1, room))
        yield from store.transact(lambda tx: remember_fact(tx, *values))
    except InputError as error:
        return f"Error: {error}"
    return "Kept."


def original_text(tx: Transaction, runtime: Runtime, handle: str) -> str:
    """An original as a model may read it: without what was forgotten, and masked if it is another conversation's."""
    parsed = resolve(tx, handle).parsed
    return masked(tx, runtime.settings, parsed.full_text, handle) or label("en", "media" if parsed.media else "empty")


def _search(runtime: Runtime, store: ConversationStore, meter: Meter, text: str, room: int) -> Flow[str]:
    def is_wanted(hit: Hit) -> bool:
        return not hit.text.startswith(tuple(TOOLS))  # the model's own searches would match every word

    context = runtime.note_context(language_of(text), meter)
    hits = yield from find(runtime, store, meter, text, filter_of(runtime.kinds.classes), is_wanted, _HITS)
    found = yield from store.transact(
        lambda tx: Excerpts(tx, context, Query(text), Filter([LOG]), names_others=True).fitting(hits, room)
    )
    return enclose(SOURCE, found.text) or label(context.language, "nothing_found")


def _resume(runtime: Runtime, store: ConversationStore, topic: Any, room: int) -> Flow[str]:
    briefing = yield from wait(lambda: resume(runtime, store, topic))
    text = briefing.text_within(room, runtime.counter.text) if briefing else ""
    return enclose(SOURCE, text) or label(language_of(topic), "nothing_found")


def _read(runtime: Runtime, store: ConversationStore, handle: str, page: Any, room: int) -> Flow[str]:
    """Pages are of one length in characters, so that any of them can be found without counting those before."""
    text = yield from store.transact(lambda tx: original_text(tx, runtime, handle))
    language = language_of(text)
    length = max(len(start_of(text, room, runtime.counter.text)), 1)
    pages = max(-(-len(text) // length), 1)
    if not (str(page).isdecimal() and len(str(page)) < 10 and 1 <= (number := int(page)) <= pages):
        raise InputError(f"page must be from 1 to {pages}.")
    footer = f"\n{label(language, 'page', page=number, pages=pages)}" if pages > 1 else ""
    return enclose(SOURCE, text[(number - 1) * length : number * length]) + footer
