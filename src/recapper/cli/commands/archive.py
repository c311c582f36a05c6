"""recapper import, and recapper export."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from recapper.cli.options import Config, Name, Store, User, open_store, settings_from, text_of
from recapper.cli.output import check_output, write_output
from recapper.cli.terminal import say
from recapper.errors import AccessError, InputError
from recapper.formats.files import read_request
from recapper.memory.memory import Memory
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
    config: Config = None,
) -> None:
    """Store conversations, each under its file's name, or what `recapper export` wrote.

    Importing a conversation again adds its new messages. An archive adds only the conversations that are missing.
    """
    if conversation is not None and len(files) > 1:
        raise InputError("--conversation names one file. Leave it out, and each is named after its file.")
    failed = 0
    with ExitStack() as stack:
        workers = stack.enter_context(Queue(store)) if queue else None
        memory = stack.enter_context(open_store(store, settings_from(config), create=True))
        for file in files:
            try:
                names = _import(memory, file, conversation, user)
            except (InputError, AccessError) as error:
                say(f"recapper: {file}: {error}", err=True)
                failed += 1
                continue
            if workers:
                for name in names:
                    workers.prepare(name)
    if failed:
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


def _import(memory: Memory, file: Path, name: str | None, user: str | None) -> list[str]:
    if OPENING.match(text := text_of(file)):
        if (name, user) != (None, None):
            raise InputError("An archive names its own conversations and users. Leave out --conversation and --user.")
        names = memory.restore(text.split("\n"))
        say(f"{file}: {len(names)} new {'conversation' if len(names) == 1 else 'conversations'}")
        return names
    if name is None and str(file) == "-":
        raise InputError("Name the conversation with --conversation.")
    request, name = read_request(text), file.stem if name is None else name
    if not request.messages:
        raise InputError("It holds no messages.")
    system = [{"role": "system", "content": request.system}] if request.system else []
    added = memory.load(name, [*system, *request.messages], user=user)
    say(f"{name}: {added} new {'message' if added == 1 else 'messages'}")
    return [name]
