"""A stand-in model for your tests."""

import threading
from collections.abc import Callable
from typing import TypeAlias

from recapper.errors import SettingsError
from recapper.messages import Message

Step: TypeAlias = str | BaseException | Callable[[list[Message]], str]


class ScriptedModel:
    """Gives its replies in turn, and then repeats the last. Pass it wherever a model is wanted.

    A reply is a string, an exception to raise, or a function of the prompt's messages.
    """

    def __init__(self, *replies: Step) -> None:
        if not replies or not all(isinstance(reply, str | BaseException) or callable(reply) for reply in replies):
            raise SettingsError('Give each reply as an argument: ScriptedModel("first", TimeoutError(), "third").')
        self.prompts: list[list[Message]] = []
        self._replies = replies
        self._lock = threading.Lock()

    def __call__(self, messages: list[Message]) -> str:
        with self._lock:
            reply = self._replies[min(len(self.prompts), len(self._replies) - 1)]
            self.prompts.append(messages)
        if isinstance(reply, BaseException):
            raise reply
        return reply if isinstance(reply, str) else reply(messages)
