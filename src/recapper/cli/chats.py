"""Finding the conversations that a command is about, and answering for the model calls made on them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recapper.cli.options import open_store, settings_from
from recapper.cli.terminal import say
from recapper.errors import InputError
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.models import Meter

_SUGGESTED = 5


@contextmanager
def stored(
    store: str, name: str | None, user: str | None, config: Path | None = None, **options: object
) -> Iterator[list[Conversation]]:
    """The named conversation or else all the user's, the most recently used last. Nothing is created."""
    with open_store(store, settings_from(config, **options)) as memory, answering() as usage:
        chats = [memory.conversation(each, user=user) for each in _names(memory, name, user)]
        yield chats
        for chat in chats:
            usage.absorb(chat.usage)


@contextmanager
def answering() -> Iterator[Meter]:
    """A wrong key or model name on this meter fails the command. Other errors are said once, in place of the log."""
    logger, silence, usage = logging.getLogger("recapper"), logging.NullHandler(), Meter()
    logger.addHandler(silence)
    try:
        yield usage
    finally:
        logger.removeHandler(silence)
    usage.raise_if_misconfigured()
    for error in usage.errors:
        say(f"recapper: warning: {error}", err=True)


def _names(memory: Memory, name: str | None, user: str | None) -> list[str]:
    known = memory.conversations(user=user)
    if not known:
        raise InputError(
            "The store has no conversations." if user is None else f"The user {user!r} has no conversations."
        )
    if name in known:
        return [name]
    if name is None and user is not None:
        return known
    latest = f"The latest are {', '.join(map(repr, known[: -_SUGGESTED - 1 : -1]))}."
    if name is None:
        raise InputError(f"Name a conversation with --conversation, or a user with --user. {latest}")
    raise InputError(f"{'The store' if user is None else f'The user {user!r}'} has no conversation {name!r}. {latest}")
