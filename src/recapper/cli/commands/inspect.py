"""`recapper inspect`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from recapper.cli import inputs, options
from recapper.cli.output import check_output, write_output
from recapper.cli.progress import progress_bar
from recapper.cli.terminal import say
from recapper.errors import InputError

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
    pick: inputs.Pick = None,
    date_order: inputs.Dates = None,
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
        request = inputs.request_in(options.text_of(file), pick, date_order)
        write_page = partial(page_for, request, title=file.name if pick is None else f"{file.name} ({pick})")
    elif store and conversation and not (file or model or pick):
        write_page = partial(page_for_stored, store, conversation, user=user)
    else:
        raise InputError("Give either a file, or --store and --conversation. A stored one is read with no --model.")
    with progress_bar("Replaying") as advance:
        page = write_page(on_progress=advance, **settings)
    write_output(output, [page])
    say(f"Wrote {output}.", err=True)
