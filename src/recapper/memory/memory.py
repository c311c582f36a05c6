"""A store, and the settings that its contexts are built under."""

import copy
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from typing import Any, Self, Unpack

from recapper.errors import AccessError, InputError
from recapper.flow import run
from recapper.memory.background import Background
from recapper.memory.conversation import Conversation
from recapper.memory.importing import admit_log, job_to_the_end, take_log
from recapper.memory.jobs import Job
from recapper.memory.rewriting import do_job
from recapper.memory.runtime import Runtime
from recapper.models import Meter
from recapper.settings import Settings, SettingsDict
from recapper.store.conversation import ConversationStore
from recapper.store.database import Database
from recapper.store.erasure import erase, expire
from recapper.store.export import export
from recapper.store.header import check_name, names, owner_of, rename
from recapper.store.restore import restore
from recapper.view.counter import TokenCounter


class Memory:
    """A store of conversations, and the settings that their contexts are built under.

    `store` is a file path, ":memory:" or a PostgreSQL URL. docs/reference.md explains the settings.
    """

    def __init__(self, store: str | PathLike[str], **settings: Unpack[SettingsDict]) -> None:
        self._runtime = Runtime.of(Settings.of(**settings))
        self._database = Database(store)
        self._background = Background()
        self._expect_vectors()

    @property
    def settings(self) -> Settings:
        return self._runtime.settings

    @property
    def counter(self) -> TokenCounter:
        """Counts tokens as `fit` does. It remembers its counts, so `fit` does not count the same text again."""
        return self._runtime.counter

    @property
    def durable(self) -> bool:
        """Whether the store outlasts this process."""
        return self._database.durable

    def conversation(self, name: str, *, user: str | None = None, carry_over: bool = True) -> Conversation:
        """Open a conversation. With `user`, no other user can open it, and erasing that user removes it.

        Its notes and search then reach into the user's other conversations, unless `carry_over` is False.
        """
        check_name("conversation", name)
        if not isinstance(carry_over, bool):  # "false", or a function, would count as True
            raise InputError(f"carry_over must be True or False, not {carry_over!r:.60}.")
        conversation_store = ConversationStore(self._database, name, user, carry_over)
        if user is not None:
            check_name("user", user)
            conversation_store.now(lambda tx: None, create=True)
        return Conversation(self._runtime, conversation_store, self._background)

    def conversations(self, *, user: str | None = None) -> list[str]:
        """The names of all, or of one user's, the most recently used last."""
        _check_names(None, user)
        with self._database.transaction() as connection:
            return names(connection, user)

    def rename(self, old: str, new: str) -> bool:
        """Returns False, and changes nothing, if there is no such conversation or the new name is taken."""
        check_name("conversation", old)
        check_name("conversation", new)
        with self._database.transaction() as connection:
            return rename(connection, old, new)

    def using(self, **settings: Unpack[SettingsDict]) -> Self:
        """The same store under some other settings."""
        other = copy.copy(self)
        other._runtime = Runtime.of(Settings.of(**{**self.settings.given(), **settings}), self._runtime)
        if not self._runtime.embedder:
            other._expect_vectors()
        return other

    def erase(self, *, user: str | None = None, conversation: str | None = None) -> int:
        """Remove everything of a user's or of a conversation. Returns how many conversations that was."""
        if user is None and conversation is None:
            raise InputError("Say what to erase: erase(user=...) or erase(conversation=...).")
        _check_names(conversation, user)
        return erase(self._database, conversation=conversation, user=user)

    def expire(self, older_than: timedelta) -> int:
        """Erase the conversations that nothing has been added to for this long."""
        if not isinstance(older_than, timedelta) or older_than < timedelta(0):
            raise InputError(f"older_than must be a timedelta, such as timedelta(days=90), not {older_than!r}.")
        return expire(self._database, time.time() - older_than.total_seconds())

    def work(self, job: Job) -> Meter:
        """Do a job that `background=` handed to a queue."""
        meter = Meter()
        with suppress(AccessError):  # it was erased meanwhile, and the name is now another user's
            run(do_job(self._runtime, self._owners_store(job.conversation, job.carry_over), job, meter))
        return meter

    def prepare(self, name: str, *, carry_over: bool = True) -> Meter:
        """Write the notes of an imported conversation now, so that no turn has to wait for them."""
        check_name("conversation", name)
        conversation_store = self._owners_store(name, carry_over)
        chat = Conversation(self.using(background=False)._runtime, conversation_store, self._background)
        chat.redo()  # what an earlier run had to quote
        chat.context()
        job = conversation_store.now(lambda tx: job_to_the_end(tx, self._runtime))
        chat.usage.absorb(self.work(replace(job, carry_over=carry_over)))
        return chat.usage

    def load(self, name: str, history: Iterable[Any], *, user: str | None = None) -> int:
        """Store a past conversation, or the part of it that is not stored yet. Returns how many messages that was."""
        check_name("conversation", name)
        _check_names(None, user)
        items = admit_log(history)
        return ConversationStore(self._database, name, user).now(
            lambda tx: take_log(tx, self._runtime.kinds, items), create=True
        )

    def export(self, *, user: str | None = None, conversation: str | None = None) -> Iterator[str]:
        """The lines of an archive of a conversation, of a user's, or of all."""
        _check_names(conversation, user)
        return export(self._database, conversation, user)

    def restore(self, lines: Iterable[str]) -> list[str]:
        """Store an archive, whole or not at all. Returns the conversations that were not there yet."""
        return restore(
            self._database, lines.split("\n") if isinstance(lines, str) else lines, self._runtime.kinds.classes
        )

    def wait(self) -> None:
        """Until this process has no background job left."""
        self._background.wait()

    def close(self) -> None:
        self._background.close()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _owners_store(self, name: str, carry_over: bool = True) -> ConversationStore:
        with self._database.transaction() as connection:
            return ConversationStore(self._database, name, owner_of(connection, name), carry_over).for_task()

    def _expect_vectors(self) -> None:
        if self._runtime.embedder:
            with self._database.transaction() as connection:
                self._database.backend.expect_vectors(connection)


def _check_names(conversation: str | None, user: str | None) -> None:
    for what, name in (("conversation", conversation), ("user", user)):
        if name is not None:
            check_name(what, name)
