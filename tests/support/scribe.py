"""A stand-in summariser that tells recapper's prompts apart, so that a test scripts only the ones it is about."""

import json
import re
import threading

from recapper.testing import ScriptedModel

CODE = re.compile(r"\bORD-\d+")
_SOURCE = re.compile(r"<source>\n(.*?)\n</source>", re.DOTALL)
_NOTHING_NOTED = json.dumps({"summary": "Work went on.", "result": "open"})


def source_of(messages):
    return _SOURCE.search(messages[-1]["content"])[1]


def first_and_last(messages):
    """A faithful summary that stays short however many levels it goes through."""
    codes = CODE.findall(source_of(messages))
    return f"The orders from {codes[0]} to {codes[-1]} were discussed." if codes else "They talked."


def claims(**verdicts):
    return json.dumps({"claims": [{"claim": claim, "verdict": verdict} for verdict, claim in verdicts.items()]})


def order_chat(turns, start=0):
    """Every message has an identifier of its own, and they rise."""
    return [
        message
        for n in range(1000 + 2 * start, 1000 + 2 * (start + turns), 2)
        for message in (
            {
                "role": "user",
                "content": f"Where is my parcel for order ORD-{n}? It was meant to come before the weekend.",
            },
            {"role": "assistant", "content": f"It left the depot with order ORD-{n + 1}, and the driver has both."},
        )
    ]


class Scribe:
    """`replies` answer the prompts for summaries, and `verdicts` those for checks, each as a `ScriptedModel` does."""

    def __init__(self, *replies, verdicts=('{"claims": []}',)):
        self.writing = ScriptedModel(*replies or [first_and_last])
        self.checking = ScriptedModel(*verdicts)
        self.noting = ScriptedModel(_NOTHING_NOTED)

    def __call__(self, messages):
        instructions = _SOURCE.sub("", messages[-1]["content"])
        if '{"claims"' in instructions or len(messages) > 1:
            return self.checking(messages)
        if "\n## " in instructions and "\n## State" not in instructions:
            return "none"
        is_note = "Reply with JSON alone" in instructions or "只输出 JSON" in instructions
        return self.noting(messages) if is_note else self.writing(messages)

    @property
    def prompts(self):
        return [messages[-1]["content"] for messages in self.writing.prompts]

    @property
    def sources(self):
        return [source_of(messages) for messages in self.writing.prompts]

    @property
    def calls(self):
        return sum(len(model.prompts) for model in (self.writing, self.checking, self.noting))


class NoteTaker:
    """Answers each call for notes with the next reply, after a state and a log that say little."""

    def __init__(self, *replies, checks=("OK",)):
        self.writing, self.checking = ScriptedModel(*replies or [""]), ScriptedModel(*checks)

    def __call__(self, messages):
        if len(messages) > 1:
            return self.checking(messages)
        reply = self.writing(messages)
        has_own = "## State" in reply or "## Log" in reply or "\n## State" not in messages[0]["content"]
        return reply or "none" if has_own else f"## Log\nThey talked.\n{reply}"

    @property
    def prompts(self):
        return [messages[0]["content"] for messages in self.writing.prompts]


class Gate:
    """A reply that is held back until the test opens the gate."""

    def __init__(self, reply=first_and_last):
        self.reached, self.opened, self._reply = threading.Event(), threading.Event(), reply

    def __call__(self, messages):
        self.reached.set()
        assert self.opened.wait(300)
        return self._reply(messages)
