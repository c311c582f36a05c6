"""A strict provider's view of a message list, written without the product's readers."""

import json


def _blocks(message, *types):
    content = message.get("content")
    return [part for part in content if part.get("type") in types] if isinstance(content, list) else []


def _texts(content):
    if isinstance(content, str):
        return [content]
    texts = []
    for part in content or []:
        texts += [part["text"]] if "text" in part else _texts(part.get("content"))
        texts += [part["thinking"]] if "thinking" in part else []
        texts += [part["name"], json.dumps(part["input"], ensure_ascii=False)] if "input" in part else []
    return texts


def _calls(message):
    if message.get("type") == "function_call":
        return [message["call_id"]]
    return [call["id"] for call in message.get("tool_calls") or _blocks(message, "tool_use")]


def results(message):
    if message.get("role") == "tool":
        return [message["tool_call_id"]]
    if message.get("type") == "function_call_output":
        return [message["call_id"]]
    return [block["tool_use_id"] for block in _blocks(message, "tool_result")]


def size(messages, count):
    total = 0
    for message in messages:
        texts = [*_texts(message.get("content")), *_texts(message.get("output")), *_texts(message.get("summary"))]
        texts += [text for call in message.get("tool_calls") or [] for text in call["function"].values()]
        texts += [message.get(key) or "" for key in ("name", "arguments", "reasoning_content")]
        total += 3 + sum(map(count, texts))
    return total


def faults(messages):
    body = messages[1:] if messages and messages[0].get("role") == "system" else messages
    found = [fault for message in body for fault in _faults_within(message)]
    if body and (body[0].get("role") != "user" or results(body[0])):
        found.append("does not open with a user turn")
    waiting, previous = [], {}
    for message in body:
        if answered := results(message):
            for id in answered:
                waiting.remove(id) if id in waiting else found.append(f"result {id} has no call")
        one_reply = {message.get("type"), previous.get("type")} <= {"function_call", "reasoning"}
        if waiting and not one_reply and (not answered or message.get("role") == "user"):
            found.append(f"calls {waiting} have no result")
            waiting = []
        if previous.get("type") == "reasoning" and (answered or message.get("role") == "user"):
            found.append("reasoning without its item")
        waiting, previous = waiting + _calls(message), message
    found += [f"calls {waiting} have no result"] * bool(waiting)
    return found + ["reasoning without its item"] * (previous.get("type") == "reasoning")


def _faults_within(message):
    if message.get("role") == "system":
        yield "a system message after the first place"
    if "timestamp" in message:
        yield "a timestamp"
    if any(not block["text"].strip() for block in _blocks(message, "text")):
        yield "a blank text block"
    wordless = _calls(message) or results(message) or _blocks(message, "image", "image_url") or "role" not in message
    if not (wordless or "".join(_texts(_blocks(message, "text") or message.get("content"))).strip()):
        yield "a blank message"
    kinds = [part["type"] == "tool_result" for part in _blocks(message, "text", "tool_result")]
    if kinds != sorted(kinds, reverse=True):
        yield "text before a result"
