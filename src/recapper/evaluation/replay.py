"""A finished conversation lived through again, with a context built wherever the model was called."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, takewhile
from typing import Any, Self

from recapper.errors import InputError
from recapper.flow import Flow, wait
from recapper.formats import read
from recapper.formats.intake import Admitted, is_many
from recapper.formats.readers.saved import Request
from recapper.memory.conversation import Conversation
from recapper.memory.importing import admit_log
from recapper.memory.memory import Memory
from recapper.messages import Message, ParsedMessage, is_event
from recapper.view.report import Context

_OF_MODELS = ("model", "base_url", "temperature", "timeout", "summarizer", "embedder")


@dataclass(frozen=True)
class Script:
    entries: list[Admitted]  # messages and raw events; the first has position 1
    prompt: list[Message]  # the system messages that open the conversation
    system: Any = None
    tools: list[dict[str, Any]] | None = None

    @classmethod
    def of(cls, source: Iterable[Any] | Request) -> Self:
        if not (isinstance(source, Request) or is_many(source)):
            raise InputError(f"A conversation is a list of messages, not {type(source).__name__}.")
        request = source if isinstance(source, Request) else Request(list(source))
        items = admit_log(request.messages)
        prompt = [item.body for item in takewhile(_is_system, items)]
        # The log gives no position to a repeat of the system prompt.
        entries = [item for item in dropwhile(_is_system, items) if item.body not in prompt]
        return cls(entries, prompt, request.system, request.tools)

    @property
    def said(self) -> Iterator[tuple[int, ParsedMessage]]:
        """The messages, with their positions."""
        return ((n, entry.parsed) for n, entry in enumerate(self.entries, 1) if not is_event(entry.body))

    @property
    def stops(self) -> list[int]:
        """The length of the log before each reply, and at the end. In a group of users alone, anyone may reply."""
        if all(parsed.role != "assistant" for _, parsed in self.said):
            return sorted({*(position for position, _ in self.said), len(self.entries)} - {0})
        runs = groupby(self.said, key=lambda pair: pair[1].role == "assistant")
        replies = (next(run)[0] - 1 for is_reply, run in runs if is_reply)
        return [stop for stop in (*replies, len(self.entries)) if stop]


@dataclass(frozen=True)
class Step:
    turn: int  # from 1
    position: int  # of the newest entry
    context: Context
    parsed_messages: list[ParsedMessage]  # of the context's messages
    unchanged: int  # how many of them open the previous context too


def scratch_memory(**settings: Any) -> Memory:
    """A replay leaves nothing behind, hands no job to a queue, and alerts nobody."""
    settings.update(background=False, on_signal=None)
    return Memory(":memory:", **settings)


def without_models(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings under which nothing is spent."""
    return {name: value for name, value in settings.items() if name not in _OF_MODELS}


def replay(script: Script, chat: Conversation, watch: Callable[[Step], object]) -> Flow[Step]:
    """Returns the last step."""
    step: Step | None = None
    yield from _log(chat, script.prompt)
    for turn, stop in enumerate(script.stops, 1):
        yield from _log(chat, [entry.body for entry in script.entries[step.position if step else 0 : stop]])
        context = yield from wait(
            lambda: chat.context(tools=script.tools, system=script.system),
            lambda: chat.acontext(tools=script.tools, system=script.system),
        )
        chat.usage.raise_if_misconfigured()
        same = _unchanged(step.context, context) if step else 0
        parsed_messages = [*(step.parsed_messages[:same] if step else ()), *map(read, context.messages[same:])]
        watch(step := Step(turn, stop, context, parsed_messages, same))
    if step is None:
        raise InputError("The conversation has no messages to replay.")
    return step


def _log(chat: Conversation, bodies: list[Message]) -> Flow[None]:
    def write() -> None:
        for events, run in groupby(bodies, key=is_event):
            (chat.record if events else chat.add)(list(run))

    return wait(write)


def _unchanged(before: Context, now: Context) -> int:
    pairs = zip(before.messages, now.messages, strict=False) if before.system == now.system else ()
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_system(item: Admitted) -> bool:
    return item.parsed.role == "system"
