"""`recapper mcp`."""

from typing import Annotated

import typer

from recapper.cli.options import Config, Name, Store, User, open_store, settings_from
from recapper.cli.terminal import say
from recapper.errors import SettingsError

app = typer.Typer()


@app.command()
def mcp(
    store: Store,
    user: User = None,
    conversation: Name = None,
    carry_over: Annotated[bool, typer.Option(help="Whether to read the user's other conversations.")] = True,
    config: Config = None,
) -> None:
    """Offer one user's or one conversation's memory as MCP tools, over standard input and output."""
    try:
        from recapper.mcp import create_server
    except ModuleNotFoundError as error:
        raise SettingsError("The MCP server needs an extra: pip install 'recapper[mcp]'") from error

    if user is None and conversation is None:
        raise SettingsError("Say whose memory to offer: --user, --conversation or both.")
    with open_store(store, settings_from(config), create=True) as memory:
        known = memory.conversations(user=user)
        server = create_server(memory, user=user, conversation=conversation, carry_over=carry_over)
        if not (known if user else conversation in known):
            say("The store has nothing under this name yet.", err=True)
        server.run()
