"""Summarising a saved conversation or a document."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

from recapper.cli import options
from recapper.cli.chats import answering
from recapper.cli.terminal import say, say_json
from recapper.errors import InputError
from recapper.formats.files import NotAConversationError, read_request
from recapper.formats.intake import admit
from recapper.memory import standalone

app = typer.Typer()


@app.command()
def summarize(
    file: options.File,
    max_tokens: Annotated[int, Option(min=1, help="The most tokens in the summary.")] = standalone.DEFAULT_TOKENS,
    preset: options.Preset = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    chunk_size: Annotated[int | None, Option(help="In characters. By default, what the model's window holds.")] = None,
    chunk_overlap: Annotated[int | None, Option(help="How much of each chunk the next one repeats.")] = None,
    one_pass: Annotated[bool, Option("--one-pass", help="For support: facts and mood in one call.")] = False,
    as_text: Annotated[bool, Option("--text", help="Read it as a document, whatever it looks like.")] = False,
    store: Annotated[
        str | None, Option(help="Keep finished chunks here, so that a rerun need not pay for them.")
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Summarise a conversation or a document of any length."""
    chunking = {"chunk_size": chunk_size, "chunk_overlap": chunk_overlap, "one_pass": one_pass or None}
    given = options.settings_from(config, preset=preset, model=model, base_url=base_url, store=store, **chunking)
    source = _source(options.text_of(file), as_text)
    with answering() as usage, _progress_bar() as advance:
        given |= {"max_tokens": max_tokens, "on_progress": advance}
        summary = standalone.summarize(source, **given)
        usage.absorb(summary.usage)
    if as_json:
        say_json(asdict(summary))
        return
    say(summary.text)
    if usage.calls or usage.errors:
        say(f"Outcome: {summary.outcome}. {usage}", err=True)


def _source(text: str, as_text: bool) -> standalone.Source:
    if not text.strip():
        raise InputError("The input is empty.")
    if as_text:
        return text
    try:
        admitted = admit(read_request(text).messages)
    except NotAConversationError:
        return text
    except InputError as error:
        raise InputError(f"{error} If it is a document, add --text.") from error
    if not admitted:
        raise InputError("The list of messages is empty.")
    return [item.body for item in admitted]


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Summarising", total=None)
        yield lambda done, planned: bar.update(task, completed=done, total=planned, refresh=True)
