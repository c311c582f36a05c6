"""Summarising a saved conversation or a document."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

from recapper.cli import inputs, options
from recapper.cli.chats import answering
from recapper.cli.progress import progress_bar
from recapper.cli.terminal import say, say_json
from recapper.errors import InputError
from recapper.formats.files import NotAConversationError
from recapper.formats.intake import admit
from recapper.formats.times import DateOrder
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
    pick: inputs.Pick = None,
    date_order: inputs.Dates = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Summarise a conversation or a document of any length."""
    chunking = {"chunk_size": chunk_size, "chunk_overlap": chunk_overlap, "one_pass": one_pass or None}
    given = options.settings_from(config, preset=preset, model=model, base_url=base_url, store=store, **chunking)
    source = _source(options.text_of(file), as_text, pick, date_order)
    with answering() as usage, progress_bar("Summarising") as advance:
        given |= {"max_tokens": max_tokens, "on_progress": advance}
        summary = standalone.summarize(source, **given)
        usage.absorb(summary.usage)
    if as_json:
        say_json(asdict(summary))
        return
    say(summary.text)
    if usage.calls or usage.errors:
        say(f"Outcome: {summary.outcome}. {usage}", err=True)


def _source(text: str, as_text: bool, pick: str | None, date_order: DateOrder | None) -> standalone.Source:
    if not text.strip():
        raise InputError("The input is empty.")
    if as_text:
        return text
    try:
        admitted = admit(inputs.request_in(text, pick, date_order).messages)
    except NotAConversationError:
        return text
    except InputError as error:
        raise InputError(f"{error} If it is a document, add --text.") from error
    if not admitted:
        raise InputError("The list of messages is empty.")
    return [item.body for item in admitted]
