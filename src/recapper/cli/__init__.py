"""The `recapper` command. Each module in `commands` adds its own, and imports its extras only when it runs."""

import sys

import typer

from recapper.cli.commands import (
    archive,
    compact,
    erase,
    evaluate,
    handover,
    inspect,
    mcp,
    search,
    serve,
    summarize,
    tasks,
    tune,
    worker,
)
from recapper.cli.terminal import say
from recapper.errors import RecapperError

app = typer.Typer(
    help="Fit long LLM conversations into a token budget, and keep every original.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print users' messages
)
for _module in (
    compact,
    summarize,
    search,
    handover,
    tasks,
    evaluate,
    tune,
    inspect,
    serve,
    mcp,
    archive,
    erase,
    worker,
):
    app.add_typer(_module.app)


def main() -> None:
    try:
        app()
    except RecapperError as error:
        say(f"recapper: {' '.join(str(error).splitlines())}", err=True)
        sys.exit(1)
