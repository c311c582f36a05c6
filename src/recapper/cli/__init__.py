"""The `recapper` command. Each module in `commands` adds its own, and imports its extras only when it runs."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from recapper.cli import commands
from recapper.cli.terminal import say
from recapper.errors import RecapperError

app = typer.Typer(
    help="Fit long LLM conversations into a token budget, and keep every original.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print users' messages
)
for _module in iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{_module.name}").app)


def main() -> None:
    try:
        app()
    except RecapperError as error:
        say(f"recapper: {' '.join(str(error).splitlines())}", err=True)
        sys.exit(1)
