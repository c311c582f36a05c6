"""Fitting each request of a run into the budget."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, RunContext, Tool, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import RetryModelRequest
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_ai.toolsets import FunctionToolset

from recapper.errors import InputError, SettingsError
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.models import is_overflow
from recapper.pydantic_ai.reading import History
from recapper.pydantic_ai.restoring import request_messages
from recapper.recall.tools import schemas
from recapper.view.report import Context

_AS_IT_CAME = {"system", "tools", "kept", "repaired"}  # Pydantic AI makes its own repairs


@dataclass
class Recapper(AbstractCapability[Any]):
    """Changes what is sent, and never the run's history. The run's `conversation_id` and `user_id` name the log."""

    memory: Memory
    carry_over: bool = field(default=True, kw_only=True)
    _sent: Context | None = field(default=None, init=False, repr=False)
    _refused_step: int | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.memory, Memory):
            raise SettingsError('Give a Memory, as in Recapper(Memory("chats.db", budget=8000)).')

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent's spec cannot hold a `Memory`."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        def tool(name: str, description: str, input_schema: dict[str, Any]) -> Tool[Any]:
            def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
                return self._conversation(ctx).run_tool(name, arguments)

            return Tool.from_schema(call, name, description, input_schema, takes_ctx=True)

        return FunctionToolset([tool(**s) for s in schemas("anthropic")]) if self.memory.settings.recall else None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        history = History(request_context.messages, [part.content for part in parameters.instruction_parts or ()])
        if not history.bodies:  # instructions alone, for the model to speak first
            return request_context
        chat = await asyncio.to_thread(self._conversation, ctx)
        tools = _schemas(request_context.model.customize_request_parameters(parameters))
        self._sent = await chat.afit(history.bodies, system=history.system, tools=tools)
        if {part.kind for part in self._sent.report.parts} <= _AS_IT_CAME:
            return request_context
        return replace(request_context, messages=request_messages(history, self._sent))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        # The usage of a reply that ran the provider's own tools adds up several requests.
        if (sent := self._sent) and not response.native_tool_calls:
            await asyncio.to_thread(lambda: self._conversation(ctx).report_usage(sent, response.usage.input_tokens))
        return response

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Logs how the run ended. No later request may come to carry that, and its task would look unfinished."""
        if self._sent:
            chat = await asyncio.to_thread(self._conversation, ctx)
            await chat.aadd(History(result.all_messages(), ()).ending)
        return result

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if not ((sent := self._sent) and is_overflow(error)) or self._refused_step == ctx.run_step:
            raise error
        self._refused_step = ctx.run_step
        await asyncio.to_thread(lambda: self._conversation(ctx).report_overflow(sent))
        raise RetryModelRequest from error

    def _conversation(self, ctx: RunContext[Any]) -> Conversation:
        if ctx.conversation_id is None:
            raise InputError("This run has no conversation_id.")
        return self.memory.conversation(ctx.conversation_id, user=ctx.user_id, carry_over=self.carry_over)


def _schemas(parameters: ModelRequestParameters) -> list[dict[str, Any]]:
    """The tools in OpenAI's shape, which is the longest that a provider is sent."""
    shown = [t for t in parameters.function_tools if not t.defer_loading or t.name in parameters.revealed_tool_names]
    found = [_schema(tool) for tool in (*shown, *parameters.output_tools)]
    return found + ([parameters.output_object.json_schema] if parameters.output_object else [])


def _schema(tool: ToolDefinition) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
    return {"type": "function", "function": function | ({"strict": True} if tool.strict else {})}
