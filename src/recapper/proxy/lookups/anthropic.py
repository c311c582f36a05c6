"""Rounds in Anthropic's Messages API.

Thinking is signed together with everything before it. The client will never send the hidden messages, so it gets the
thinking of the first round alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from recapper.formats.intake import dumps
from recapper.messages import Call, Message, Result
from recapper.proxy.apis import Body
from recapper.proxy.lookups.rounds import NAMES, Rounds
from recapper.proxy.replies import object_in
from recapper.recall.tools import schemas

_THINKING = ("thinking", "redacted_thinking")


class AnthropicRounds(Rounds):
    NO_TOOL: ClassVar[Any] = {"type": "none"}

    def __init__(self) -> None:
        self._shown: list[Body] = []  # the blocks that the client gets, of all rounds
        super().__init__()

    def _begin_round(self) -> None:
        super()._begin_round()
        self._blocks: dict[int, Body] = {}  # by their index in the upstream's reply
        self._client_indexes: dict[int, int] = {}
        self._inputs: defaultdict[int, str] = defaultdict(str)  # of calls, as the JSON that has come so far

    @property
    def lookups(self) -> list[Call]:
        own = filter(_is_own, self._blocks.values())
        return [Call(block["id"], block["name"], dumps(block["input"])) for block in own]

    def _take_reply(self, reply: Body) -> Body:
        for index, block in enumerate(reply["content"]):
            self._take_block(index, block)
        return self._with_stop_reason(reply) | {"content": list(self._shown)}

    def _take_event(self, event: Body) -> Iterator[Body]:
        match event.get("type"):
            case "message_start" if self.number > 1:
                return
            case "message_delta" | "message_stop" if self.continues:
                return
            case "message_delta":
                event = event | {"delta": self._with_stop_reason(event["delta"])}
            case "content_block_start":
                self._take_block(event["index"], dict(event["content_block"]))
            case "content_block_delta":
                self._take_delta(event["index"], event["delta"])
            case "content_block_stop" if written := self._inputs.get(event["index"]):
                self._blocks[event["index"]]["input"] = object_in(written)
        if "index" not in event:
            yield event
        elif event["index"] in self._client_indexes:
            yield event | {"index": self._client_indexes[event["index"]]}

    def _take_block(self, index: int, block: Body) -> None:
        self._blocks[index] = block
        if not (_is_own(block) or (block["type"] in _THINKING and self.number > 1)):
            self._calls_client |= block["type"] == "tool_use"
            self._client_indexes[index] = len(self._shown)
            self._shown.append(block)

    def _take_delta(self, index: int, delta: Body) -> None:
        block = self._blocks[index]
        self._inputs[index] += delta.get("partial_json", "")
        for name in delta.keys() & {"text", "thinking", "signature"}:
            block[name] = block.get(name, "") + delta[name]

    def _with_stop_reason(self, ending: Body) -> Body:
        only_lookups = ending.get("stop_reason") == "tool_use" and not self._calls_client
        return ending | {"stop_reason": "end_turn"} if only_lookups else ending

    def _schemas(self) -> list[Body]:
        return [schema for schema in schemas("anthropic") if schema["name"] in NAMES]

    def _exchange(self, results: Sequence[Result]) -> list[Message]:
        blocks = [{"type": "tool_result", "tool_use_id": result.id, "content": result.text} for result in results]
        return [{"role": "assistant", "content": list(self._blocks.values())}, {"role": "user", "content": blocks}]


def _is_own(block: Body) -> bool:
    return block["type"] == "tool_use" and block["name"] in NAMES
