"""A model's reply in each of the three chat APIs, whole or as a stream. A reply is made of parts."""

import json
import zlib
from typing import NamedTuple


class Thought(NamedTuple):
    text: str


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict


def reply_to(path, body, parts, tokens=0):
    """The body of a reply, or a list of server-sent events. A part is text, a `Thought` or a `ToolCall`."""
    write = _anthropic if "/messages" in path else _responses if "/responses" in path else _openai
    whole, events = write(parts, tokens)
    if not body.get("stream"):
        return whole
    if write is not _openai:
        return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    events = events if body.get("stream_options") else events[:-1]
    return [*(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events), "data: [DONE]\n\n"]


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _openai(parts, tokens):
    message, calls, deltas = {"role": "assistant", "content": None}, [], []
    for part in parts:
        if isinstance(part, ToolCall):
            arguments, index = json.dumps(part.arguments), len(calls)
            call = {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": ""}}
            calls.append(call | {"function": {"name": part.name, "arguments": arguments}})
            pieces = [call, *({"function": {"arguments": half}} for half in _halves(arguments))]
            deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
        else:
            field, text = ("reasoning_content", part.text) if isinstance(part, Thought) else ("content", part)
            message[field] = text
            deltas += [{field: half} for half in _halves(text)]
    deltas[0]["role"], ending = "assistant", {"finish_reason": "tool_calls" if calls else "stop"}
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices[-1] |= ending
    common = {"id": "c", "created": 0, "model": "m", "object": "chat.completion.chunk"}
    usage = {"usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}}
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), **ending}
    whole = common | usage | {"object": "chat.completion", "choices": [choice]}
    return whole, [*(common | {"choices": [choice]} for choice in choices), common | usage | {"choices": []}]


def _anthropic(parts, tokens):
    usage = {"input_tokens": tokens // 2, "cache_read_input_tokens": tokens - tokens // 2, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    blocks, events = [], [{"type": "message_start", "message": message}]
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            start, rest = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}, {"input": part.arguments}
            deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(json.dumps(part.arguments))]
        elif isinstance(part, Thought):
            start = {"type": "thinking", "thinking": "", "signature": ""}
            rest = {"thinking": part.text, "signature": "signed"}
            deltas = [{"type": f"{name}_delta", name: value} for name, value in rest.items()]
        else:
            start, rest = {"type": "text", "text": ""}, {"text": part}
            deltas = [{"type": "text_delta", "text": half} for half in _halves(part)]
        blocks.append(start | rest)
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"stop_reason": "tool_use" if any(isinstance(part, ToolCall) for part in parts) else "end_turn"}
    events += [{"type": "message_delta", "delta": ending, "usage": {"output_tokens": 2}}, {"type": "message_stop"}]
    return message | ending | {"content": blocks}, events


def _responses(parts, tokens):
    response = {
        "id": "resp",
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "in_progress",
        "output": [],
    }
    items, events = [], [{"type": "response.created", "response": response}]
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            start = {"type": "function_call", "id": f"fc_{part.id}", "call_id": part.id, "name": part.name}
            start, rest = start | {"arguments": ""}, {"arguments": json.dumps(part.arguments)}
            steps = [{"type": "response.function_call_arguments.delta", "delta": h} for h in _halves(rest["arguments"])]
        elif isinstance(part, Thought):
            start = {"type": "reasoning", "id": f"rs_{part.text}", "summary": []}
            rest, steps = {"encrypted_content": part.text}, []
        else:
            start = {
                "type": "message",
                "id": f"msg_{zlib.crc32(part.encode())}",
                "role": "assistant",
                "status": "completed",
                "content": [],
            }
            text = {"type": "output_text", "text": "", "annotations": []}
            rest = {"content": [text | {"text": part}]}
            steps = [{"type": "response.content_part.added", "content_index": 0, "part": text}]
            steps += [
                {"type": "response.output_text.delta", "content_index": 0, "delta": h, "logprobs": []}
                for h in _halves(part)
            ]
        items.append(start | rest)
        events += [
            {"type": "response.output_item.added", "output_index": index, "item": start},
            *(step | {"output_index": index, "item_id": start["id"]} for step in steps),
            {"type": "response.output_item.done", "output_index": index, "item": items[-1]},
        ]
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    whole = response | {"status": "completed", "output": items, "usage": usage}
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]
