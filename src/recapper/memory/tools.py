"""Running the tools that the model is offered. A mistake in a call is told to the model, not raised."""

from typing import Any

from recapper.errors import InputError
from recapper.flow import Flow
from recapper.memory.commands import remember_fact
from recapper.memory.runtime import Runtime
from recapper.memory.search import find
from recapper.messages import parse_or_keep
from recapper.models import Meter
from recapper.recall.excerpts import Excerpts
from recapper.recall.handles import resolve
from recapper.recall.ranking import Query
from recapper.recall.search import filter_of
from recapper.recall.tools import READ, SEARCH, TOOLS
from recapper.store.conversation import ConversationStore
from recapper.text.clip import start_of
from recapper.text.language import label, language_of
from recapper.text.markup import SOURCE, enclose

_HITS = 10


def run_tool(runtime: Runtime, store: ConversationStore, meter: Meter, name: str, arguments: Any) -> Flow[str]:
    if name not in TOOLS:
        raise InputError(f"{name!r:.60} is not one of recapper's tools: {', '.join(TOOLS)}.")
    given = parse_or_keep(arguments) if isinstance(arguments, str) else arguments
    room = min(max(runtime.settings.ceiling // 6, 100), 4000)
    try:
        if not isinstance(given, dict) or any(
            not isinstance(given.get(k), str | int | float) for k in TOOLS[name].required
        ):
            raise InputError(f"The arguments must be an object with: {', '.join(TOOLS[name].required)}.")
        values = [str(given[key]) for key in TOOLS[name].required]
        if name == SEARCH:
            return (yield from _search(runtime, store, meter, values[0], room))
        if name == READ:
            return (yield from _read(runtime, store, values[0], given.get("page") or 1, room))
        yield from store.transact(lambda tx: remember_fact(tx, *values))
    except InputError as error:
        return f"Error: {error}"
    return "Kept."


def _search(runtime: Runtime, store: ConversationStore, meter: Meter, text: str, room: int) -> Flow[str]:
    language = language_of(text)
    excerpts = Excerpts(store.name, Query(text), language, runtime.counter.text, handles_elsewhere=True)
    hits = yield from find(
        runtime,
        store,
        meter,
        text,
        filter_of(runtime.kinds.classes),
        lambda hit: not hit.text.startswith(tuple(TOOLS)),
        3 * _HITS,
    )
    return enclose(SOURCE, excerpts.written(excerpts.fitting(hits, room)[:_HITS])) or label(language, "nothing_found")


def _read(runtime: Runtime, store: ConversationStore, handle: str, page: Any, room: int) -> Flow[str]:
    """Pages are of one length in characters, so that any of them can be found without counting those before."""
    parsed = (yield from store.transact(lambda tx: resolve(tx, handle))).parsed
    language = language_of(parsed.full_text)
    text = parsed.full_text or label(language, "media" if parsed.media else "empty")
    length = max(len(start_of(text, room, runtime.counter.text)), 1)
    pages = max(-(-len(text) // length), 1)
    if not (str(page).isdecimal() and len(str(page)) < 10 and 1 <= (number := int(page)) <= pages):
        raise InputError(f"page must be from 1 to {pages}.")
    footer = f"\n{label(language, 'page', page=number, pages=pages)}" if pages > 1 else ""
    return enclose(SOURCE, text[(number - 1) * length : number * length]) + footer
