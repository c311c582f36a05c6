"""Running the tools that the model is offered. A mistake in a call is told to the model, not raised."""

from typing import Any

from recapper.errors import InputError
from recapper.flow import Flow
from recapper.memory.finding import find
from recapper.memory.kit import Kit
from recapper.memory.ordering import remember_fact
from recapper.messages import parse_or_keep
from recapper.models import Meter
from recapper.recall.excerpts import Excerpts
from recapper.recall.handles import resolve
from recapper.recall.ranking import Query
from recapper.recall.tools import READ, SEARCH, TOOLS
from recapper.store.desk import Desk
from recapper.store.index import Filter
from recapper.text.clip import start_of
from recapper.text.language import label, language_of
from recapper.text.markup import SOURCE, enclose

_HITS = 10


def run_tool(kit: Kit, desk: Desk, meter: Meter, name: str, arguments: Any) -> Flow[str]:
    if name not in TOOLS:
        raise InputError(f"{name!r:.60} is not one of recapper's tools: {', '.join(TOOLS)}.")
    given = parse_or_keep(arguments) if isinstance(arguments, str) else arguments
    room = min(max(kit.settings.ceiling // 6, 100), 4000)
    try:
        if not isinstance(given, dict) or any(
            not isinstance(given.get(k), str | int | float) for k in TOOLS[name].required
        ):
            raise InputError(f"The arguments must be an object with: {', '.join(TOOLS[name].required)}.")
        values = [str(given[key]) for key in TOOLS[name].required]
        if name == SEARCH:
            return (yield from _search(kit, desk, meter, values[0], room))
        if name == READ:
            return (yield from _read(kit, desk, values[0], given.get("page") or 1, room))
        yield from desk.transact(lambda tx: remember_fact(tx, *values))
    except InputError as error:
        return f"Error: {error}"
    return "Kept."


def _search(kit: Kit, desk: Desk, meter: Meter, text: str, room: int) -> Flow[str]:
    language = language_of(text)
    excerpts = Excerpts(desk.name, Query(text), language, kit.ruler.text, handles_elsewhere=True)
    hits = yield from find(
        kit, desk, meter, text, Filter(), lambda hit: not hit.text.startswith(tuple(TOOLS)), 3 * _HITS
    )
    return enclose(SOURCE, excerpts.written(excerpts.fitting(hits, room)[:_HITS])) or label(language, "nothing_found")


def _read(kit: Kit, desk: Desk, handle: str, page: Any, room: int) -> Flow[str]:
    """Pages are of one length in characters, so that any of them can be found without counting those before."""
    reading = (yield from desk.transact(lambda tx: resolve(tx, handle))).reading
    language = language_of(reading.full_text)
    text = reading.full_text
    length = max(len(start_of(text, room, kit.ruler.text)), 1)
    pages = max(-(-len(text) // length), 1)
    if not (str(page).isdecimal() and len(str(page)) < 10 and 1 <= (number := int(page)) <= pages):
        raise InputError(f"page must be from 1 to {pages}.")
    footer = f"\n{label(language, 'page', page=number, pages=pages)}" if pages > 1 else ""
    return enclose(SOURCE, text[(number - 1) * length : number * length] or label(language, "empty")) + footer
