"""The arguments and options that commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from recapper.errors import SettingsError
from recapper.formats.files import read_text
from recapper.memory.memory import Memory
from recapper.settings import load_settings
from recapper.store.urls import expect_store

File = Annotated[Path, Argument(help="A file, or - for standard input.", show_default=False)]
Store = Annotated[str, Option(help="A file path or a PostgreSQL URL.", envvar="RECAPPER_STORE", show_default=False)]
Name = Annotated[str | None, Option("--conversation", help="The conversation's name.")]
User = Annotated[str | None, Option(help="The user that it belongs to.")]
Config = Annotated[Path | None, Option(help="A TOML file of settings. Options take precedence over it.")]
Budget = Annotated[int | None, Option(help="The most tokens that a request may have.")]
Strategy = Annotated[str | None, Option(help="tiered, window, summary or by-length.")]
Preset = Annotated[str | None, Option(help="general, chat, support or agent.")]
ModelName = Annotated[str | None, Option(help="The summariser, as provider:name. Without one, notes are quoted.")]
BaseUrl = Annotated[str | None, Option(help="The summariser's address, for an OpenAI-compatible server.")]
Json = Annotated[bool, Option("--json", help="Print JSON alone.")]

_SIZES = {"budget", "window"}
_UNUSED_BUDGET = 8000


def settings_from(config: Path | None, **options: Any) -> dict[str, Any]:
    """The file's settings, under the options that were given."""
    return (load_settings(config) if config else {}) | {k: v for k, v in options.items() if v is not None}


def need_budget(settings: dict[str, Any], otherwise: str = "") -> None:
    if not settings.keys() & _SIZES:
        raise SettingsError(f"Give --budget, in tokens, or a --config that has one{otherwise}.")


def text_of(file: Path) -> str:
    return read_text(sys.stdin.buffer if str(file) == "-" else file)


def open_store(store: str, settings: dict[str, Any], *, create: bool = False) -> Memory:
    """For a command that builds no context, and so needs no budget."""
    if not create:
        expect_store(store)
    return Memory(store, **(settings if settings.keys() & _SIZES else settings | {"budget": _UNUSED_BUDGET}))
