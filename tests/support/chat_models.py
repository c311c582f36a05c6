"""Stand-in LangChain chat models, and a strict provider's view of what they are sent."""

import json
from collections.abc import Callable
from functools import cache

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_messages, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from recapper.text.tokens import estimate
from support import strict
from support.histories import chatter

SUMMARY = "The user asked what people say, and opinions differ."
_estimate = cache(estimate)


class Chat(BaseChatModel):
    """`answer` takes the messages, and gives a string or an AIMessage."""

    answer: Callable = lambda messages: "Noted."
    calls: list = Field(default_factory=list)
    offered: list = Field(default_factory=list)  # the tools of each call

    @property
    def _llm_type(self):
        return "stand-in"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **kwargs):
        self.calls.append(messages)
        self.offered.append(list(tools))
        reply = self.answer(messages)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply) if isinstance(reply, str) else reply)])

    def sizes(self, count=_estimate):
        """Of each whole request."""
        return [
            strict.size(convert_to_openai_messages(messages), count) + (count(json.dumps(tools)) if tools else 0)
            for messages, tools in zip(self.calls, self.offered, strict=True)
        ]

    def faults(self):
        return [fault for messages in self.calls for fault in strict.faults(convert_to_openai_messages(messages))]


class Summariser(Chat):
    """Writes `summary` where one is asked for, and finds nothing where JSON is."""

    summary: Callable = lambda: SUMMARY

    def __init__(self, **fields):
        super().__init__(answer=lambda messages: self._write(messages[-1].text), **fields)

    @property
    def prompts(self):
        return [messages[-1].text for messages in self.calls if "JSON" not in messages[-1].text]

    def _write(self, prompt):
        return '{"claims": [], "facts": [], "signals": []}' if "JSON" in prompt else self.summary()


def calling(name, id, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": id}])


def in_turn(*replies):
    """Each reply once, and then the last for good."""
    left = list(replies)
    return lambda messages: left.pop(0) if len(left) > 1 else left[0]


def long_chat(turns, question="What do people say about chess?"):
    return convert_to_messages([*chatter(turns), ("user", question)])


def text_in(messages):
    return "\n".join(message.text for message in messages)


def thread(name="t"):
    return {"configurable": {"thread_id": name}}
