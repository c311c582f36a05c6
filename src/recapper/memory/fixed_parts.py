"""What is sent whatever happens: the system prompt and the tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from recapper.errors import InputError
from recapper.formats import read
from recapper.formats.content import join
from recapper.formats.identity import without_notes
from recapper.formats.intake import dumps, plain
from recapper.formats.system import system_messages
from recapper.formats.tools import in_prompt
from recapper.formats.values import copied
from recapper.messages import Entry, Message
from recapper.view.counter import TokenCounter
from recapper.view.report import Part

_TOOL = 8  # tokens that a provider wraps around each schema


@dataclass(frozen=True)
class FixedParts:
    """The system prompt and the tool schemas that a program gave with one call."""

    system: Any  # a prompt that goes beside the messages, as Anthropic takes it
    tools: list[Any]

    @classmethod
    def of(cls, system: Any, tools: Any) -> Self:
        if not isinstance(tools, list | tuple | None):
            raise InputError(f"tools must be a list of schemas, not {type(tools).__name__}.")
        if system is None:
            return cls(None, plain(tools or []))
        try:
            read({"role": "system", "content": (system := plain(system))})
        except TypeError as error:
            raise InputError(f"system: {error}.") from error
        return cls(without_notes({"content": system})["content"], plain(tools or []))

    def parts(self, leading: list[Message], entries: Sequence[Entry], counter: TokenCounter) -> list[Part]:
        """Their sizes. The recent `entries` tell which deferred tools have been loaded."""
        beside = [{"role": "system", "content": self.system}] if self.system else []
        prompt = sum(counter.message(read(message)) for message in (*system_messages(leading, ""), *beside))
        tools = sum(counter.text(dumps(tool)) + _TOOL for tool in in_prompt(self.tools, entries))
        return [part for part in (Part("system", prompt), Part("tools", tools)) if part.tokens]

    def prompts(self, leading: list[Message], notes: str) -> tuple[list[Message], Any]:
        """The system messages and the prompt beside it. Notes go to the second, where the program uses it."""
        if self.system is None or not notes:
            return copied(system_messages(leading, notes)), copied(self.system)
        noted = join({"content": self.system}, {"content": notes})["content"] if self.system else notes
        return copied(system_messages(leading, "")), copied(noted)
