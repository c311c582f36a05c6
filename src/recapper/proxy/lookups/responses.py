"""Rounds in OpenAI's Responses API.

A reasoning item is refused when it is sent back without the item that followed it. So each is held until that item is
known, and is hidden if only lookups follow it.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from recapper.messages import Call, Message, Result
from recapper.proxy.apis import Body
from recapper.proxy.lookups.rounds import NAMES, Rounds
from recapper.proxy.replies import RESPONSE_ENDINGS
from recapper.recall.tools import schemas

_OPENINGS = ("response.created", "response.queued", "response.in_progress")


class ResponsesRounds(Rounds):
    def __init__(self) -> None:
        self._earlier: list[Body] = []  # the items that the client got from earlier rounds
        self._sequence = count()
        super().__init__()

    def _begin_round(self) -> None:
        super()._begin_round()
        self._items: dict[int, Body] = {}  # by their index in the upstream's reply
        self._client_indexes: dict[int, int] = {}
        self._held_items: list[int] = []
        self._held_events: list[Body] = []

    @property
    def lookups(self) -> list[Call]:
        own = filter(_is_own, self._items.values())
        return [Call(item["call_id"], item["name"], item.get("arguments", "")) for item in own]

    def _take_reply(self, reply: Body) -> Body:
        for index, item in enumerate(reply["output"]):
            self._take_item(index, item)
        if not self.lookups:
            self._show_held()
        return reply | {"output": self._shown()}

    def _take_event(self, event: Body) -> Iterator[Body]:
        for shown in self._filter(event):
            place = {"output_index": self._client_indexes[shown["output_index"]]} if "output_index" in shown else {}
            yield shown | place | {"sequence_number": next(self._sequence)}

    def _filter(self, event: Body) -> Iterator[Body]:
        kind, index = event.get("type"), event.get("output_index")
        if kind in ("response.output_item.added", "response.output_item.done"):
            self._take_item(event["output_index"], event["item"])
        elif kind in RESPONSE_ENDINGS:
            event = event | {"response": self._take_reply({"output": [], **event["response"]})}
        if index in self._held_items:
            self._held_events.append(event)
        elif not self._held_items:
            yield from self._held_events
            self._held_events = []
        repeats = (kind in _OPENINGS and self.number > 1) or (kind in RESPONSE_ENDINGS and self.continues)
        if index in self._client_indexes or (index is None and not repeats):
            yield event

    def _take_item(self, index: int, item: Body) -> None:
        is_new = index not in self._items
        self._items[index] = item
        if is_new and not _is_own(item):
            self._held_items.append(index)
            self._calls_client |= _is_for_client(item)
            if item["type"] != "reasoning":
                self._show_held()

    def _show_held(self) -> None:
        for index in self._held_items:
            self._client_indexes[index] = len(self._earlier) + len(self._client_indexes)
        self._held_items = []

    def _shown(self) -> list[Body]:
        return [*self._earlier, *(self._items[index] for index in self._client_indexes)]

    def _schemas(self) -> list[Body]:
        functions = (schema["function"] for schema in schemas("openai"))
        return [
            {"type": "function", **function, "strict": False} for function in functions if function["name"] in NAMES
        ]

    def _exchange(self, results: Sequence[Result]) -> list[Message]:
        self._earlier = self._shown()
        outputs = ({"type": "function_call_output", "call_id": result.id, "output": result.text} for result in results)
        return [*self._items.values(), *outputs]


def _is_own(item: Body) -> bool:
    return item["type"] == "function_call" and item["name"] in NAMES and not item.get("namespace")


def _is_for_client(item: Body) -> bool:
    """Calls that the provider runs itself have no `call_id`."""
    return bool(item.get("call_id")) or item["type"] == "mcp_approval_request"
