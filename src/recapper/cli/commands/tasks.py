"""Long tasks: the event stream, the episodes written from it, and where work stopped."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from recapper.cli import options
from recapper.cli.chats import stored
from recapper.cli.terminal import say, say_json
from recapper.errors import InputError
from recapper.formats.files import read_records
from recapper.formats.intake import admit, dumps
from recapper.notes.episodes.episode import Episode
from recapper.text.language import hanging, language_of

app = typer.Typer()


@app.command()
def events(
    store: options.Store,
    name: Annotated[str, Option("--conversation", help="The conversation's name.", show_default=False)],
    user: options.User = None,
    file: Annotated[
        Path | None, Option("--import", help="Add the records in this file, or - for standard input.")
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Print JSON Lines in place of a list.")] = False,
) -> None:
    """Print a conversation as records of action_type, timestamp and payload, or add such records to it."""
    if file is not None:
        records = read_records(options.text_of(file))
        if not admit(records, events=True):  # before a store is made
            raise InputError("The input holds no events.")
        with options.open_store(store, {}, create=True) as memory:
            memory.conversation(name, user=user).record(records)
        say(f"Events added to {name!r}: {len(records):,}")
        return
    with stored(store, name, user) as chats:
        records = chats[-1].events()
    if lines:
        for record in records:
            say(dumps(record))
    else:
        say_json(records)


@app.command()
def episodes(
    store: options.Store,
    query: Annotated[str, Argument(help="Without one, they are listed in order.", show_default=False)] = "",
    name: options.Name = None,
    user: options.User = None,
    limit: Annotated[int | None, Option(min=1, help="The most to print: the best, or else the latest.")] = None,
    result: Annotated[Literal["success", "failure", "open"] | None, Option(help="Only those that ended so.")] = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List or search episodes, after writing any that are due. With --user, in all that user's conversations."""
    with stored(store, name, user, config, model=model, base_url=base_url) as chats:
        found: list[Episode] = []
        for chat in chats:
            found += chat.episodes(result=result)
            chat.usage.raise_if_misconfigured()
        found = chats[-1].episodes(query, limit, result=result) if query else found[-(limit or 0) :]
    if as_json:
        say_json([_record(episode) for episode in found])
        return
    for episode in found:
        line = episode.line(language_of(episode.goal or episode.summary))
        say(hanging(f"{episode.source}-{episode.position} {line}"))
    if not found:
        say("No episodes were found.", err=True)


@app.command()
def resume(
    store: options.Store,
    topic: Annotated[str, Argument(help="Without one, the latest unfinished task.", show_default=False)] = "",
    name: options.Name = None,
    user: options.User = None,
    as_json: options.Json = False,
) -> None:
    """Brief an agent on a task: the goal, where work stopped, what failed and why, and the next step."""
    with stored(store, name, user) as chats:
        briefing = chats[-1].resume(topic)
    if briefing is None:
        raise InputError(f"No task matches {topic!r}." if topic.strip() else "There is no task to resume.")
    if as_json:
        say_json(vars(briefing) | {"episodes": [_record(episode) for episode in briefing.episodes]})
    else:
        say(briefing.text)


def _record(episode: Episode) -> dict[str, Any]:
    fields = {
        field: value for field, value in asdict(episode).items() if field not in ("id", "position", "start", "time")
    }
    times = {"start_time": episode.start_time, "end_time": episode.end_time}
    return fields | {field: time and time.isoformat() for field, time in times.items()} | {"events": episode.events}
