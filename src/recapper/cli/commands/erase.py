"""recapper erase, and recapper expire."""

from datetime import timedelta
from typing import Annotated

import typer

from recapper.cli.options import Name, Store, User, open_store
from recapper.cli.terminal import say
from recapper.errors import InputError

app = typer.Typer()
_CENTURY = 36_500


@app.command()
def erase(store: Store, conversation: Name = None, user: User = None) -> None:
    """Remove everything of a user's, or of a conversation, for good. It fails if the store has neither."""
    if conversation is None and user is None:
        raise InputError("Say what to erase, with --user or --conversation.")
    with open_store(store, {}) as memory:
        if not (count := memory.erase(conversation=conversation, user=user)):
            raise InputError("Nothing was erased: the store has no such conversation or user.")
    _tell(count)


@app.command()
def expire(
    store: Store, days: Annotated[int, typer.Option(min=1, max=_CENTURY, help="How long an idle one is kept.")]
) -> None:
    """Erase the conversations that nothing has been added to for some days."""
    with open_store(store, {}) as memory:
        _tell(memory.expire(timedelta(days=days)))


def _tell(count: int) -> None:
    say(f"Erased {count} {'conversation' if count == 1 else 'conversations'}.")
