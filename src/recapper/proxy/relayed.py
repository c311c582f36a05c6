"""Reading the bytes that a client got, as the messages that it would send back."""

from collections.abc import Sequence

import httpx2

from recapper.messages import Message
from recapper.proxy.apis import ANTHROPIC, OPENAI, RESPONSES, Api, Body
from recapper.proxy.deltas import Blocks, add_delta, add_to_call
from recapper.proxy.replies import MALFORMED, RESPONSE_ENDINGS, is_failure, object_in

_DONE = "[DONE]"


def reply_in(api: Api, content: bytes) -> list[Message]:
    """Empty, unless the content is one whole reply, plain or streamed."""
    read_plain, read_stream = _READERS[api.name]
    try:
        if body := object_in(content):
            return [] if is_failure(body) else read_plain(body)
        events = _events_in(content)
        return [] if any(map(is_failure, events)) else read_stream(events)
    except MALFORMED:
        return []


def _events_in(content: bytes) -> list[Body]:
    headers, request = {"content-type": "text/event-stream"}, httpx2.Request("POST", "/")
    stream = httpx2.Response(200, headers=headers, content=content, request=request)
    texts = (event.data for event in httpx2.EventSource(stream, max_event_size=None))
    return [{"type": _DONE} if text == _DONE else object_in(text) for text in texts]


def _chat_plain(body: Body) -> list[Message]:
    return _chat_reply(body["choices"], body["choices"][0]["message"])


def _chat_stream(events: Sequence[Body]) -> list[Message]:
    choices = [choice for event in events for choice in event.get("choices") or []]
    if not (any(choice.get("finish_reason") for choice in choices) or {"type": _DONE} in events):
        return []
    message: Message = {}
    calls: dict[object, Body] = {}
    for choice in choices:
        delta = dict(choice.get("delta") or {})
        for piece in delta.pop("tool_calls", None) or []:
            add_to_call(calls, piece)
        add_delta(message, delta)
    return _chat_reply(choices, message | {"tool_calls": list(calls.values())})


def _chat_reply(choices: Sequence[Body], message: Message) -> list[Message]:
    """Of several choices, only the client knows which one was used. Empty fields go, as most clients drop them."""
    if any(choice.get("index") or choice.get("finish_reason") == "error" for choice in choices):
        return []
    said = {name: value for name, value in message.items() if value and name != "role"}
    return [{"role": "assistant", "content": None} | said]


def _anthropic_plain(body: Body) -> list[Message]:
    return [{"role": "assistant", "content": body["content"]}]


def _anthropic_stream(events: Sequence[Body]) -> list[Message]:
    if not any(event.get("type") == "message_stop" for event in events):
        return []
    blocks = Blocks()
    for event in events:
        blocks.take(event)
    return _anthropic_plain({"content": list(blocks.by_index.values())})


def _responses_plain(body: Body) -> list[Message]:
    """A reply that is written in the background may be only queued."""
    return list(body["output"]) if body.get("status", "completed") in ("completed", "incomplete") else []


def _responses_stream(events: Sequence[Body]) -> list[Message]:
    """Some servers leave the items out of the last event."""
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    ending = next((event for event in events if event.get("type") in RESPONSE_ENDINGS), None)
    return (done or list(ending["response"]["output"])) if ending else []


_READERS = {
    OPENAI.name: (_chat_plain, _chat_stream),
    ANTHROPIC.name: (_anthropic_plain, _anthropic_stream),
    RESPONSES.name: (_responses_plain, _responses_stream),
}
