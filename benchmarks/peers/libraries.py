"""The other libraries, as installed. Each is given the count that it is judged by."""

import json
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

from deepagents.backends import FilesystemBackend
from deepagents.middleware.summarization import create_summarization_middleware
from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse, SummarizationMiddleware
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage, convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.prompts import ChatPromptTemplate
from langgraph.graph.message import add_messages
from langmem.short_term import RunningSummary, summarize_messages

from peers.contenders import Contender
from peers.wire import FRAMING, Message, o200k, written

TRIGGER, KEEP = 0.85, 0.25  # of the room that the system prompt leaves


class _ChatModel(SimpleChatModel):
    answer: Any

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def _call(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> str:
        return self.answer(convert_to_openai_messages(messages))


class _Library(Contender):
    """Holds LangChain messages, as a program that used it would. It is only given histories that grow."""

    def __init__(self, budget: int, folder: Path) -> None:
        super().__init__(budget, folder)
        self.model = _ChatModel(answer=self.summariser, profile={"max_input_tokens": budget})
        self.system: list[Any] = []
        self.messages: list[Any] = []
        self._taken = 0
        self._known: dict[int, tuple[Any, Message, int]] = {}  # holds the message, so that its id is not reused

    def build(self) -> list[Any]:
        raise NotImplementedError

    def fit(self, history: list[Message]) -> list[Message] | None:
        for given in history[self._taken :]:
            [message] = convert_to_messages([{**given, "id": uuid4().hex}])
            (self.system if message.type == "system" else self.messages).append(message)
        self._taken = len(history)
        try:
            with self.clock():
                request = self.build()
        except ContextOverflowError:
            return None
        return self._sent(request)

    def count(self, messages: Iterable[Any]) -> int:
        return sum(self._seen(message)[2] for message in messages)

    @property
    def room(self) -> int:
        return self.budget - self.count(self.system)

    def close(self) -> None:
        state = json.dumps(self._sent(self.system + self.messages), ensure_ascii=False)
        (self.folder / uuid4().hex).write_text(state, encoding="utf-8")

    def _sent(self, messages: list[Any]) -> list[Message]:
        return [self._seen(message)[1] for message in messages]

    def _seen(self, message: Any) -> tuple[Any, Message, int]:
        if id(message) not in self._known:
            sent = convert_to_openai_messages(message)
            self._known[id(message)] = message, sent, o200k(written(sent)) + FRAMING
        return self._known[id(message)]


class Trim(_Library):
    """As LangChain's documentation has it for chat models."""

    def fit(self, history: list[Message]) -> list[Message] | None:
        # The recall task asks each question in place of the last.
        if len(history) == self._taken:
            self.messages.pop()
            self._taken -= 1
        return super().fit(history)

    def build(self) -> list[Any]:
        return self.system + self._newest(self.messages, self.room, "human")

    def _newest(self, messages: list[Any], room: int, start_on: Any) -> list[Any]:
        return trim_messages(messages, max_tokens=max(room, 0), token_counter=self.count, start_on=start_on)


class TrimAfterFirst(Trim):
    """Keeps the first user message too, so that the window may open inside a tool loop."""

    def build(self) -> list[Any]:
        first, rest = self.messages[:1], self.messages[1:]
        return self.system + first + self._newest(rest, self.room - self.count(first), ("human", "ai"))


class LangChain(_Library):
    def __init__(self, budget: int, folder: Path, **options: Any) -> None:
        super().__init__(budget, folder)
        self._options = options
        self._middleware: Any = None

    def build(self) -> list[Any]:
        # The middleware never sees the system prompt, so its limits must allow for it.
        self._middleware = self._middleware or SummarizationMiddleware(
            self.model,
            trigger=("tokens", int(TRIGGER * self.room)),
            keep=("tokens", int(KEEP * self.room)),
            token_counter=self.count,
            **self._options,
        )
        if update := self._middleware.before_model({"messages": self.messages}, None):
            self.messages = add_messages(self.messages, update["messages"])
        return self.system + self.messages


class DeepAgents(_Library):
    """With the limits that it chooses for a model whose window is the budget."""

    def __init__(self, budget: int, folder: Path) -> None:
        super().__init__(budget, folder)
        backend = FilesystemBackend(folder / uuid4().hex, virtual_mode=True)
        self._middleware = create_summarization_middleware(self.model, backend, token_counter=self.count)
        self._state: dict[str, Any] = {}

    def build(self) -> list[Any]:
        sent: list[Any] = []

        def provider(request: Any) -> Any:
            sent[:] = request.messages
            return ModelResponse(result=[])

        system, state = next(iter(self.system), None), {"messages": self.messages, **self._state}
        request = ModelRequest(model=self.model, messages=self.messages, system_message=system, state=state)
        response = self._middleware.wrap_model_call(request, provider)
        if isinstance(response, ExtendedModelResponse):
            self._state |= response.command.update
            self.messages = add_messages(self.messages, self._state.pop("messages", []))
        return self.system + sent


class LangMem(_Library):
    # By default the summary is a second system message, which strict providers refuse.
    _LAYOUT = ChatPromptTemplate(
        [
            ("placeholder", "{system_message}"),
            ("user", "Summary of the conversation so far: {summary}"),
            ("placeholder", "{messages}"),
        ]
    )
    _summary: RunningSummary | None = None

    def build(self) -> list[Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to trim messages")  # it then hands the summariser all of them
            result = summarize_messages(
                self.system + self.messages,
                running_summary=self._summary,
                model=self.model,
                max_tokens=self.budget,
                max_tokens_before_summary=int(TRIGGER * self.room) - self.summariser.length,
                max_summary_tokens=self.summariser.length + 20,  # with the words around it
                token_counter=self.count,
                final_prompt=self._LAYOUT,
            )
        self._summary = result.running_summary
        return result.messages
