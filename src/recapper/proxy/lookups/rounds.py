"""What joining rounds into one reply takes in any API."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from recapper.messages import Call, Message, Result
from recapper.proxy.apis import Body
from recapper.proxy.chat_request import encoded
from recapper.proxy.replies import MALFORMED, is_failure, object_in
from recapper.recall.tools import READ, SEARCH

NAMES = (SEARCH, READ)
MOST_ROUNDS = 5  # the tools are withdrawn for the last


class Rounds(ABC):
    """The rounds of one request. Give it each round's reply, whole or as events, and pass on what it returns."""

    NO_TOOL: ClassVar[Any] = "none"  # the `tool_choice` that forbids every call

    def __init__(self) -> None:
        self.hidden: list[Message] = []  # the earlier rounds and their results, which follow the client's messages
        self.number = 1
        self._failed = False  # the upstream sent an error, or something that its API does not allow
        self._begin_round()

    @property
    def continues(self) -> bool:
        """Whether another round follows. A reply that also calls the client's tools ends, without its lookups."""
        return not (self._calls_client or self._failed) and self.number < MOST_ROUNDS and bool(self.lookups)

    def offer(self, body: Body) -> Body:
        """The request's body with the tools for this round."""
        theirs = body.get("tools") or []
        if self.number < MOST_ROUNDS:
            return body | {"tools": [*theirs, *self._schemas()]}
        return body if theirs else body | {"tools": self._schemas(), "tool_choice": self.NO_TOOL}

    def join_reply(self, content: bytes) -> bytes:
        """Read a reply that is not streamed. Returns what the client gets if this round is the last."""
        try:
            shown = self._take_reply(object_in(content))
            return encoded(shown) if self.lookups or self.hidden else content
        except MALFORMED:
            self._failed = True
            return content

    def join_event(self, name: str, data: str) -> list[tuple[str, Body | str]]:
        """Read one event of a stream. Returns the names and data of the events that the client gets now."""
        event = object_in(data)
        self._failed |= is_failure(event)
        if not event:  # such as OpenAI's [DONE]
            return [] if self.continues else [(name, data)]
        try:
            return [(name if name == "message" else shown["type"], shown) for shown in self._take_event(event)]
        except MALFORMED:
            self._failed = True
            return [(name, data)]

    def answer(self, results: Sequence[Result]) -> None:
        """End this round with the results of its lookups."""
        self.hidden += self._exchange(results)
        self.number += 1
        self._begin_round()

    def _begin_round(self) -> None:
        self._calls_client = False

    @property
    @abstractmethod
    def lookups(self) -> list[Call]:
        """This round's calls to the proxy's tools."""

    @abstractmethod
    def _take_reply(self, reply: Body) -> Body: ...

    @abstractmethod
    def _take_event(self, event: Body) -> Iterator[Body]: ...

    @abstractmethod
    def _schemas(self) -> list[Body]: ...

    @abstractmethod
    def _exchange(self, results: Sequence[Result]) -> list[Message]:
        """This round's reply and the results, as messages."""
