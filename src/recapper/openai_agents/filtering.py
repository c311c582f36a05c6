"""A `call_model_input_filter` that holds the budget."""

import asyncio
from functools import partial
from typing import Any

from agents import Agent, AgentOutputSchema, AgentOutputSchemaBase, FunctionTool, Handoff, RunContextWrapper, handoff
from agents.memory.session import await_session_mutation
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from recapper.errors import SettingsError
from recapper.formats.identity import same
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.messages import Message
from recapper.recall.tools import schemas

ASIDE = "/agent:"  # joins a conversation's name and an agent's


class InputFilter:
    """Fits every call of a run, be the history in recapper's `Session`, in another, or in the program's hands.

    Each agent's input is logged apart, since a handoff's filter or an agent used as a tool gives it another history.
    The first agent has the conversation itself or, with `session`, any whose input goes on from the session's history.
    """

    def __init__(self, memory: Memory, name: str, *, user: str | None = None, session: bool = False) -> None:
        if not isinstance(memory, Memory):
            raise SettingsError('Give a Memory first, as in InputFilter(Memory("chats.db", budget=8000), "ticket-42").')
        self._memory, self._session = memory, session
        self._main = memory.conversation(name, user=user)
        self._last: dict[str, Conversation] = {}  # by the agent's name

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = data.model_data.input
        if all(str(item.get("type")).endswith("_output") for item in items):
            return data.model_data  # results alone: the server holds their calls, and the rest of the history
        system, tools = data.model_data.instructions, await _schemas(data.agent, RunContextWrapper(data.context))
        chat, unsaved = self._main, await asyncio.to_thread(self._unsaved, items) if self._session else None
        leads = not self._session and (not self._last or self._last.get(data.agent.name) is self._main)
        if unsaved is None and not leads:
            name = self._main.name + ASIDE + data.agent.name
            chat = await asyncio.to_thread(self._memory.conversation, name, user=self._main.user)
        try:
            fitting = chat.acontext if unsaved == 0 else partial(chat.afit, items)
            context = await fitting(system=system, tools=tools)
        finally:
            if unsaved:
                await await_session_mutation(asyncio.to_thread(self._take_back, items, unsaved))
        self._last[data.agent.name] = chat
        fitted: list[Any] = context.messages
        return ModelInputData(fitted, context.system)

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

    def _unsaved(self, items: list[Message]) -> int | None:
        """How many items come after the session's history, or None if they do not begin with it."""
        history = self._main.history()
        return len(items) - len(history) if len(history) <= len(items) and all(map(same, history, items)) else None

    def _take_back(self, items: list[Message], count: int) -> None:
        """A streamed run saves its input only after the filter. When it does, the notes on those items return too."""
        if self._unsaved(items) == 0:  # or else somebody has added to the session meanwhile
            for _ in range(count):
                self._main.pop()


async def _schemas(agent: Agent[Any], context: RunContextWrapper[Any]) -> list[Any]:
    """The filter is not told what else the request holds, so it asks the agent."""
    found: list[Any] = [
        _function(tool.name, tool.description, tool.params_json_schema) if isinstance(tool, FunctionTool) else tool.name
        for tool in await agent.get_all_tools(context)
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
