"""LangChain's callbacks as raw events in a conversation's log."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.outputs import LLMResult
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from recapper.errors import SettingsError
from recapper.formats import events
from recapper.formats.langchain.reading import jsonable
from recapper.memory.conversation import Conversation
from recapper.models.usage import read


class EventStreamRecorder(BaseCallbackHandler):
    """Records model starts and replies, and tool starts, results and errors. Pass it in a run's `callbacks`."""

    def __init__(self, conversation: Conversation) -> None:
        if not isinstance(conversation, Conversation):
            raise SettingsError('Give the conversation to record in: EventStreamRecorder(memory.conversation("name")).')
        self.conversation = conversation
        self._running: dict[UUID, str] = {}  # the call id of each tool's run

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[Any], **kwargs: Any) -> None:
        name = read(kwargs, "metadata", "ls_model_name") or kwargs.get("name") or read(serialized, "name")
        self._record(events.MODEL_START, model=name)

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], **kwargs: Any) -> None:
        self.on_chat_model_start(serialized, prompts, **kwargs)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for reply, *_ in filter(None, response.generations):
            self._record(events.MODEL_OUTPUT, text=reply.text)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._failed(events.SYSTEM_ERROR, str(run_id), error)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **kwargs: Any) -> None:
        call_id = self._running[run_id] = kwargs.get("tool_call_id") or str(run_id)
        arguments = input_str if kwargs.get("inputs") is None else kwargs["inputs"]
        self._record(events.TOOL_CALL, call_id=call_id, tool=serialized["name"], arguments=arguments)

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        call_id = self._running.pop(run_id, str(run_id))
        if isinstance(output, Command):
            written = output.update.get("messages", ()) if isinstance(output.update, Mapping) else ()
            output = next((each for each in written if read(each, "tool_call_id") == call_id), "")
        failed = isinstance(output, ToolMessage) and output.status == "error"
        shown = output.text if isinstance(output, ToolMessage) else output
        self._record(events.TOOL_ERROR if failed else events.TOOL_RESULT, call_id=call_id, output=shown)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._failed(events.TOOL_ERROR, self._running.pop(run_id, str(run_id)), error)

    def _failed(self, action: str, call_id: str, error: BaseException) -> None:
        # An interrupt, a cancellation and a closed stream are raised too, but nothing went wrong.
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            action = events.TIMEOUT if isinstance(error, TimeoutError) else action
            self._record(action, call_id=call_id, error=f"{type(error).__name__}: {error}")

    def _record(self, action: str, **payload: Any) -> None:
        now = datetime.now().astimezone().isoformat()
        self.conversation.record({"action_type": action, "timestamp": now, "payload": jsonable(payload)})
