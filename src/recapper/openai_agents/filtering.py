"""A `call_model_input_filter` that holds the budget."""

import asyncio
from functools import partial
from typing import Any

from agents import (
    Agent,
    AgentOutputSchema,
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    ModelSettings,
    RunConfig,
    RunContextWrapper,
    handoff,
)
from agents.memory.session import await_session_mutation
from agents.run import CallModelData, ModelInputData
from agents.tool import Tool, get_function_tool_origin
from agents.tool_context import ToolContext

from recapper.errors import SettingsError
from recapper.formats.identity import same
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.messages import Message
from recapper.openai_agents.retrying import ModelCall, current_call, with_overflow_retry
from recapper.recall.tools import schemas
from recapper.store.erasure import SUB_AGENT
from recapper.view.report import Context


class InputFilter:
    """Fits every call of a run, be the history in recapper's `Session`, in another, or in the program's hands.

    Each agent's input is logged apart, since a handoff's filter or an agent used as a tool gives it another history.
    The first agent has the conversation itself or, with `session`, any whose input goes on from the session's history.
    """

    def __init__(
        self, memory: Memory, name: str, *, user: str | None = None, carry_over: bool = True, session: bool = False
    ) -> None:
        if not isinstance(memory, Memory):
            raise SettingsError('Give a Memory first, as in InputFilter(Memory("chats.db", budget=8000), "ticket-42").')
        self._open = partial(memory.conversation, user=user, carry_over=carry_over)
        self._main, self._session = self._open(name), session
        self._last: dict[str, Conversation] = {}  # by the agent's name
        self._used_as_tools: set[str] = set()  # the names of such agents

    def run_config(self, **options: Any) -> RunConfig:
        """A `RunConfig` with these options, this filter, and one tighter retry of a request that is too long."""
        config = RunConfig(call_model_input_filter=self, **options)
        config.model_settings = with_overflow_retry(config.model_settings or ModelSettings())
        return config

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        if all(str(item.get("type")).endswith("_output") for item in data.model_data.input):
            sent, refit = data.model_data, None  # results alone: the server holds their calls, and all the rest
        else:
            chat, context = await self._fit(data)
            sent, refit = _input_of(context), partial(self._refit, data, chat, context)
        current_call.set(ModelCall(sent, data.agent.model_settings, refit))
        return sent

    def conversation(self, agent: Agent[Any]) -> Conversation:
        """Where the agent's last call was fitted, with its summary, facts and signals."""
        return self._last.get(agent.name, self._main)

    def tools(self) -> list[FunctionTool]:
        """For the agent's `tools`: they let the model search, read an original, and remember a fact."""

        def tool(name: str, description: str, input_schema: dict[str, Any]) -> FunctionTool:
            async def call(context: ToolContext[Any], arguments: str) -> str:
                chat = self._last.get(context.agent.name, self._main) if context.agent else self._main
                return await chat.arun_tool(name, arguments)

            return FunctionTool(name, description, input_schema, call, strict_json_schema=False)

        return [tool(**schema) for schema in schemas("anthropic")]

    async def _fit(self, data: CallModelData[Any]) -> tuple[Conversation, Context]:
        items: list[Any] = data.model_data.input
        offered = await data.agent.get_all_tools(RunContextWrapper(data.context))
        self._used_as_tools.update(_agents_among(offered))
        system, tools = data.model_data.instructions, _schemas(data.agent, offered)
        chat, unsaved = self._main, await asyncio.to_thread(self._unsaved, items) if self._session else None
        leads = not self._session and (not self._last or self._last.get(data.agent.name) is self._main)
        if unsaved is None and not leads:
            name = self._main.name + SUB_AGENT + data.agent.name
            chat = await asyncio.to_thread(self._open, name)
            items = list(map(_as_brief, items)) if data.agent.name in self._used_as_tools else items
        try:
            fitting = chat.acontext if unsaved == 0 else partial(chat.afit, items)
            context = await fitting(system=system, tools=tools)
        finally:
            if unsaved:
                await await_session_mutation(asyncio.to_thread(self._take_back, items, unsaved))
        self._last[data.agent.name] = chat
        return chat, context

    async def _refit(self, data: CallModelData[Any], chat: Conversation, refused: Context) -> ModelInputData:
        await asyncio.to_thread(chat.report_overflow, refused)
        _, context = await self._fit(data)
        return _input_of(context)

    def _unsaved(self, items: list[Message]) -> int | None:
        """How many items come after the session's history, or None if they do not begin with it."""
        history = self._main.history()
        return len(items) - len(history) if len(history) <= len(items) and all(map(same, history, items)) else None

    def _take_back(self, items: list[Message], count: int) -> None:
        """A streamed run saves its input only after the filter. When it does, the notes on those items return too."""
        if self._unsaved(items) == 0:  # or else somebody has added to the session meanwhile
            for _ in range(count):
                self._main.pop()


def _input_of(context: Context) -> ModelInputData:
    items: list[Any] = context.messages
    return ModelInputData(items, context.system)


def _agents_among(tools: list[Tool]) -> list[str]:
    origins = (get_function_tool_origin(tool) for tool in tools if isinstance(tool, FunctionTool))
    return [origin.agent_name for origin in origins if origin and origin.agent_name]


def _as_brief(item: Message) -> Message:
    """An agent that is used as a tool gets its task from another agent, in what looks like the user's words."""
    return item | {"author": "agent"} if item.get("role") == "user" else item


def _schemas(agent: Agent[Any], tools: list[Tool]) -> list[Any]:
    """The filter is not told what else the request holds, so it asks the agent."""
    found: list[Any] = [
        _function(tool.name, tool.description, tool.params_json_schema) if isinstance(tool, FunctionTool) else tool.name
        for tool in tools
    ]
    for target in agent.handoffs:
        offer = target if isinstance(target, Handoff) else handoff(target)
        found.append(_function(offer.tool_name, offer.tool_description, offer.input_json_schema))
    output = agent.output_type
    if output is not None:
        schema = output if isinstance(output, AgentOutputSchemaBase) else AgentOutputSchema(output)
        found += [] if schema.is_plain_text() else [schema.json_schema()]
    return found


def _function(name: str, description: str, parameters: object) -> dict[str, Any]:
    return {"type": "function", "name": name, "description": description, "parameters": parameters}
