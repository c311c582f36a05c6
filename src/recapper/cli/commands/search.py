"""What a store remembers: originals and notes by search, and the facts that hold now."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from recapper.cli import options
from recapper.cli.chats import stored
from recapper.cli.terminal import say, say_json
from recapper.notes.facts.fact import Fact
from recapper.recall.hits import Hit
from recapper.text.clip import abridge
from recapper.text.language import hanging

app = typer.Typer()
_SHOWN = 500  # characters of a hit, unless it is printed as JSON


@app.command()
def search(
    query: Annotated[str, Argument(help="Any words, in Chinese or English.", show_default=False)],
    store: options.Store,
    name: options.Name = None,
    user: options.User = None,
    limit: Annotated[int, Option(min=1, help="The most hits to print.")] = 10,
    kind: Annotated[str | None, Option(help="One of message, event, summary, fact, episode.")] = None,
    since: Annotated[str | None, Option(help="The earliest time, in ISO 8601.")] = None,
    until: Annotated[str | None, Option(help="The latest time, in ISO 8601.")] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Search originals and notes, best first. With --user, in all that user's conversations."""
    with stored(store, name, user, config) as chats:
        hits = chats[-1].search(query, limit, kind=kind, since=since, until=until)
    if as_json:
        say_json([_hit_record(hit) for hit in hits])
        return
    for hit in hits:
        when = f" [{hit.time:%Y-%m-%d %H:%M}]" if hit.time else ""
        say(hanging(f"{hit.source}{when} {hit.speaker or hit.kind}: {abridge(hit.text, _SHOWN)}"))
    if not hits:
        say("Nothing was found.", err=True)


@app.command()
def facts(
    store: options.Store,
    name: options.Name = None,
    user: options.User = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON records, with sources and history.")] = False,
    nested: Annotated[bool, Option("--nested", help="Print one JSON object, with a level for each dot.")] = False,
) -> None:
    """The facts and standing instructions that hold now. With --user, from all that user's conversations."""
    with stored(store, name, user) as chats:
        found = chats[-1].facts()
    if nested or as_json:
        say_json(found.nested() if nested else [_fact_record(fact) for fact in found])
        return
    for fact in found:
        said = f"{fact.key}: {fact.value}" if fact.kind == "fact" else f"{fact.kind}: {fact.quote}"
        earlier = f" (was: {', '.join(old.value for old in fact.history)})" if fact.history else ""
        say(hanging(f"{fact.source} {said}{earlier}"))
    if not found:
        say("No facts have been noted.", err=True)


def _hit_record(hit: Hit) -> dict[str, Any]:
    return {field: getattr(hit, field) for field in ("source", "kind", "speaker", "text", "score", "metadata")} | {
        "time": hit.time and hit.time.isoformat()
    }


def _fact_record(fact: Fact) -> dict[str, Any]:
    fields = ("source", "kind", "key", "value", "quote", "writer", "pinned")
    return {field: getattr(fact, field) for field in fields} | {
        "time": fact.time and fact.time.isoformat(),
        "history": [old.value for old in fact.history],
    }
