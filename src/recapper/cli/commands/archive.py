"""recapper import, and recapper export."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from recapper.cli.importer import Importer
from recapper.cli.inputs import Dates
from recapper.cli.options import Config, Name, Store, User, open_store, settings_from
from recapper.cli.output import check_output, write_output
from recapper.cli.terminal import say
from recapper.errors import InputError
from recapper.store.restore import OPENING
from recapper.worker import Queue

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Conversations or archives, or - for standard input.")],
    store: Store,
    conversation: Name = None,
    user: User = None,
    queue: Annotated[bool, typer.Option("--queue", help="Have workers write the notes that need a model.")] = False,
    date_order: Dates = None,
    config: Config = None,
) -> None:
    """Store conversations, each under its file's name, or what `recapper export` wrote.

    Those in a file of many are named FILE/ID.
    Importing a conversation again adds its new messages. An archive adds only the conversations that are missing.
    """
    if conversation is not None and len(files) > 1:
        raise InputError("--conversation names one file. Leave it out, and each is named after its file.")
    with ExitStack() as stack:
        workers = stack.enter_context(Queue(store)) if queue else None
        memory = stack.enter_context(open_store(store, settings_from(config), create=True))
        importer = Importer(memory, user, date_order)
        for file in files:
            names = importer.import_file(file, conversation)
            if workers:
                for name in names:
                    workers.prepare(name)
    if importer.failed:
        raise typer.Exit(1)


@app.command()
def export(
    store: Store,
    conversation: Name = None,
    user: User = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")] = None,
) -> None:
    """Write the history and notes of one conversation, one user or the whole store, for `recapper import`."""
    with open_store(store, {}) as memory:
        lines = memory.export(conversation=conversation, user=user)
        if output is None:
            for line in lines:
                say(line.removesuffix("\n"))
        else:
            check_output(output, "an archive", OPENING)
            write_output(output, lines)
