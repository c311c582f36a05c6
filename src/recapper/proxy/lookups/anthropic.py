"""Rounds in Anthropic's Messages API.

Thinking is signed together with everything before it. The client will never send the hidden messages, so it gets the
thinking of the first round alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from recapper.formats.intake import dumps
from recapper.messages import Call, Message, Result
from recapper.proxy.apis import Body
from recapper.proxy.deltas import Blocks
from recapper.proxy.lookups.rounds import NAMES, Rounds
from recapper.recall.tools import schemas

_THINKING = ("thinking", "redacted_thinking")


class AnthropicRounds(Rounds):
    NO_TOOL: ClassVar[Any] = {"type": "none"}

    def __init__(self) -> None:
        self._shown: list[Body] = []  # the blocks that the client gets, of all rounds
        super().__init__()

    def _begin_round(self) -> None:
        super()._begin_round()
        self._blocks = Blocks()  # by their index in the upstream's reply
        self._client_indexes: dict[int, int] = {}

    @property
    def lookups(self) -> list[Call]:
        own = filter(_is_own, self._blocks.by_index.values())
        return [Call(block["id"], block["name"], dumps(block["input"])) for block in own]

    def _take_reply(self, reply: Body) -> Body:
        for index, block in enumerate(reply["content"]):
            self._take_block(index, block)
        return self._with_stop_reason(reply) | {"content": list(self._shown)}

    def _take_event(self, event: Body) -> Iterator[Body]:
        self._blocks.take(event)
        match event.get("type"):
            case "message_start" if self.number > 1:
                return
            case "message_delta" | "message_stop" if self.continues:
                return
            case "message_delta":
                event = event | {"delta": self._with_stop_reason(event["delta"])}
            case "content_block_start":
                self._take_block(event["index"], self._blocks.by_index[event["index"]])
        if "index" not in event:
            yield event
        elif event["index"] in self._client_indexes:
            yield event | {"index": self._client_indexes[event["index"]]}

    def _take_block(self, index: int, block: Body) -> None:
        self._blocks.by_index[index] = block
        if not (_is_own(block) or (block["type"] in _THINKING and self.number > 1)):
            self._calls_client |= block["type"] == "tool_use"
            self._client_indexes[index] = len(self._shown)
            self._shown.append(block)

    def _with_stop_reason(self, ending: Body) -> Body:
        only_lookups = ending.get("stop_reason") == "tool_use" and not self._calls_client
        return ending | {"stop_reason": "end_turn"} if only_lookups else ending

    def _schemas(self) -> list[Body]:
        return [schema for schema in schemas("anthropic") if schema["name"] in NAMES]

    def _exchange(self, results: Sequence[Result]) -> list[Message]:
        blocks = [{"type": "tool_result", "tool_use_id": result.id, "content": result.text} for result in results]
        return [
            {"role": "assistant", "content": list(self._blocks.by_index.values())},
            {"role": "user", "content": blocks},
        ]


def _is_own(block: Body) -> bool:
    return block["type"] == "tool_use" and block["name"] in NAMES
