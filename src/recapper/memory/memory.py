"""A store, and the settings that its contexts are built under."""

import copy
import time
from datetime import timedelta
from os import PathLike
from typing import Any, Self

from recapper.errors import InputError
from recapper.flow import run
from recapper.memory.background import Background
from recapper.memory.conversation import Conversation
from recapper.memory.jobs import Job
from recapper.memory.kit import Kit
from recapper.memory.upkeep import do_job
from recapper.models import Meter
from recapper.settings import Settings
from recapper.store.database import Database
from recapper.store.desk import Desk
from recapper.store.erasure import erase, expire
from recapper.store.header import check_name, names


class Memory:
    """`store` is a file path, ":memory:" or a PostgreSQL URL. docs/reference.md lists the settings."""

    def __init__(self, store: str | PathLike[str], **settings: Any) -> None:
        self._kit = Kit.of(Settings.of(**settings))
        self._database = Database(store)
        self._background = Background()
        self._expect_vectors()

    @property
    def settings(self) -> Settings:
        return self._kit.settings

    def conversation(self, name: str, *, user: str | None = None) -> Conversation:
        """With `user`, facts and search reach across that user's conversations, and no other user can open it."""
        check_name("conversation", name)
        desk = Desk(self._database, name, user)
        if user is not None:
            check_name("user", user)
            desk.now(lambda tx: None, create=True)
        return Conversation(self._kit, desk, self._background)

    def conversations(self, *, user: str | None = None) -> list[str]:
        """The names of all, or of one user's, the most recently used last."""
        with self._database.transaction() as connection:
            return names(connection, user)

    def using(self, **settings: Any) -> Self:
        """The same store under some other settings."""
        other = copy.copy(self)
        other._kit = Kit.of(Settings.of(**{**self.settings.given(), **settings}), self._kit)
        if not self._kit.embedder:
            other._expect_vectors()
        return other

    def erase(self, *, user: str | None = None, conversation: str | None = None) -> int:
        """Remove everything of a user's or of a conversation. Returns how many conversations that was."""
        if user is None and conversation is None:
            raise InputError("Say what to erase: erase(user=...) or erase(conversation=...).")
        for what, name in (("user", user), ("conversation", conversation)):
            if name is not None:
                check_name(what, name)
        return erase(self._database, conversation=conversation, user=user)

    def expire(self, older_than: timedelta) -> int:
        """Erase the conversations that nothing has been added to for this long."""
        if not isinstance(older_than, timedelta) or older_than < timedelta(0):
            raise InputError(f"older_than must be a timedelta, such as timedelta(days=90), not {older_than!r}.")
        return expire(self._database, time.time() - older_than.total_seconds())

    def work(self, job: Job) -> Meter:
        """Do a job that `background=` handed to a queue."""
        run(do_job(self._kit, Desk(self._database, job.conversation, None), job, meter := Meter()))
        return meter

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

    def _expect_vectors(self) -> None:
        if self._kit.embedder:
            with self._database.transaction() as connection:
                self._database.backend.expect_vectors(connection)
