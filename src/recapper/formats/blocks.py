"""What Anthropic, Bedrock and Gemini share: calls, results and thinking are blocks in a message's list of content."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

from recapper.formats.attachments import as_media, counted_text, read_attachments, with_prose
from recapper.formats.base import Edit, Format
from recapper.formats.content import (
    SIGNATURES,
    Part,
    is_thinking,
    parts_of,
    rewrite_content,
    text_of,
    without_blank_text,
)
from recapper.formats.fields import other_text
from recapper.messages import Call, Message, ParsedMessage, Result, Role

# A server call is one that the provider runs itself. A mark is for its cache. Any other block is an attachment.
Kind: TypeAlias = Literal["text", "thinking", "call", "result", "server call", "server result", "mark", "attachment"]
ROLES = ("user", "assistant", "system")
_NOBODYS_WORDS: tuple[Kind, ...] = ("server call", "server result", "attachment")


class BlockFormat(Format):
    """A subclass says what each block is, and how to read and write its calls and results."""

    key = "content"  # of the list of blocks

    @abstractmethod
    def kind(self, block: Part, role: Role) -> Kind: ...

    @abstractmethod
    def calls(self, blocks: list[Part]) -> list[Call]: ...

    @abstractmethod
    def results(self, blocks: list[Part]) -> list[Result]: ...

    @abstractmethod
    def attached_to(self, result: Part) -> list[Part]:
        """The parts of a result that are not its text."""

    @abstractmethod
    def with_arguments(self, call: Part, arguments: str) -> Part: ...

    @abstractmethod
    def with_output(self, result: Part, text: str, media: bool) -> Part: ...

    @abstractmethod
    def id_of(self, block: Part) -> str:
        """The id of a call, or of the call that a result answers."""

    @abstractmethod
    def with_id(self, block: Part, id: str) -> Part: ...

    def role(self, message: Message) -> Role:
        role: Role = message["role"]
        return role

    def thought(self, block: Part) -> str:
        """Text that counts as many tokens as the thinking."""
        return counted_text(block)

    def is_bound(self, block: Part) -> bool:
        """Whether it is thinking that is bound to the messages before it."""
        return False

    def read(self, message: Message) -> ParsedMessage:
        answers, blocks = self.blocks(message, "result"), parts_of(message.get(self.key))
        nested = [part for answer in answers for part in self.attached_to(answer)]
        attached = read_attachments([*self.blocks(message, *_NOBODYS_WORDS), *nested])
        thoughts = [self.thought(block) for block in self.blocks(message, "thinking")]
        thoughts += [counted_text({key: block[key]}) for block in blocks for key in SIGNATURES if key in block]
        return ParsedMessage(
            "tool" if answers else self.role(message),
            text_of(blocks),
            tuple(self.calls(self.blocks(message, "call"))),
            tuple(self.results(answers)),
            reasoning="".join(thoughts) + other_text(message, [self.key]),
            media=attached.tokens,
            attached=attached.text,
            server_calls=tuple(map(self.id_of, self.blocks(message, "server call"))),
            server_results=tuple(filter(None, map(self.id_of, self.blocks(message, "server result")))),
        )

    def rewrite(self, message: Message, edit: Edit) -> Message:
        role = self.role(message)

        def keep(block: Part) -> bool:
            if edit.media or self.kind(block, role) != "attachment":
                return True
            return role != "user" and not as_media(block)  # what the provider wrote may be signed, or be needed later

        if not isinstance(blocks := rewrite_content(message.get(self.key), edit.text, keep), list):
            return {**message, self.key: blocks} if blocks else message
        calls = iter(self.calls(self.blocks(message, "call")))
        results = iter(self.results(self.blocks(message, "result")))
        last_thought = max((n for n, block in enumerate(blocks) if is_thinking(block)), default=-1)

        def rewritten(n: int, block: Part) -> Part:
            match self.kind(block, role):
                case "call" if (call := next(calls)).arguments != (arguments := edit.arguments(call)):
                    return self.with_arguments(block, arguments)
                case "result":
                    return self.with_output(block, edit.result(next(results)), edit.media)
                case "server result" if n > last_thought:  # thinking is signed together with what came before it
                    changed: Part = with_prose(block, edit.field)
                    return changed
            return block

        return {**message, self.key: [rewritten(n, block) for n, block in enumerate(blocks)]}

    def with_ids(self, message: Message, ids: Sequence[str]) -> Message:
        role, new = self.role(message), iter(ids)
        blocks = [
            self.with_id(block, next(new)) if self.kind(block, role) in ("call", "result") else block
            for block in message[self.key]
        ]
        return {**message, self.key: blocks}

    def split(self, message: Message) -> tuple[list[Part], Message | None]:
        rest = [block for block in message[self.key] if self.kind(block, "user") != "result"]
        return self.blocks(message, "result"), {**message, "role": "user", self.key: rest} if rest else None

    def carry(self, results: list[Part]) -> list[Message]:
        return [{"role": "user", self.key: results}]

    def tidy(self, message: Message) -> Message:
        if not isinstance(blocks := message.get(self.key), list):
            return message
        role = self.role(message)
        tidied = without_blank_text(blocks)
        if role == "user":  # results come first, and a cache mark stays where it is among them
            last = max((n for n, block in enumerate(tidied) if self.kind(block, role) == "result"), default=0)
            tidied[: last + 1] = sorted(tidied[: last + 1], key=lambda b: self.kind(b, role) not in ("result", "mark"))
        return message if tidied == blocks else {**message, self.key: tidied}

    def without_server_results(self, message: Message, ids: Collection[str]) -> Message | None:
        lost = [block for block in self.blocks(message, "server result") if self.id_of(block) in ids]
        return {**message, self.key: [block for block in message[self.key] if block not in lost]}

    def thinks(self, message: Message) -> bool:
        blocks = message.get(self.key)
        return isinstance(blocks, list) and any(isinstance(block, dict) and self.is_bound(block) for block in blocks)

    def without_thinking(self, message: Message) -> Message:
        if not self.thinks(message):
            return message
        return {**message, self.key: [block for block in message[self.key] if not self.is_bound(block)]}

    def blocks(self, message: Message, *kinds: Kind) -> list[Part]:
        role = self.role(message)
        return [block for block in parts_of(message.get(self.key)) if self.kind(block, role) in kinds]
