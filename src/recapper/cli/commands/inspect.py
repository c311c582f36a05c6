"""`recapper inspect`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from recapper.cli import options
from recapper.cli.output import check_output, write_output
from recapper.cli.terminal import say
from recapper.errors import InputError
from recapper.formats.files import read_request

app = typer.Typer()
_PAGE = re.compile(r"<!doctype html>.*<title>recapper</title>", re.DOTALL)


@app.command()
def inspect(
    file: Annotated[Path | None, Argument(help="A conversation, or - for standard input.", show_default=False)] = None,
    store: Annotated[str | None, Option(help="A file path or a PostgreSQL URL.", envvar="RECAPPER_STORE")] = None,
    conversation: options.Name = None,
    user: options.User = None,
    output: Annotated[Path, Option("--output", "-o", help="Where the page goes.")] = Path("recapper.html"),
    budget: options.Budget = None,
    strategy: options.Strategy = None,
    preset: options.Preset = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    config: options.Config = None,
) -> None:
    """Write one HTML page that shows what the model saw at each turn, for a file or a stored conversation."""
    from recapper.inspector import page_for, page_for_stored

    settings = options.settings_from(
        config, budget=budget, strategy=strategy, preset=preset, model=model, base_url=base_url
    )
    options.need_budget(settings)
    check_output(output, "an inspector's page", _PAGE)
    if file and not (conversation or user):
        page = page_for(read_request(options.text_of(file)), title=file.name, on_progress=_progress, **settings)
    elif store and conversation and not (file or model):
        page = page_for_stored(store, conversation, user=user, on_progress=_progress, **settings)
    else:
        raise InputError("Give either a file, or --store and --conversation. A stored one is read with no --model.")
    write_output(output, [page])
    say(f"Wrote {output}.", err=True)


def _progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        typer.echo(f"\rReplayed turn {done:,} of {total:,}.", nl=done == total, err=True)
