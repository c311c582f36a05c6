"""The recall tools as LangChain's, and the schemas that a request is sent with."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from recapper.formats.langchain.reading import jsonable
from recapper.memory.conversation import Conversation
from recapper.models.usage import read
from recapper.recall.tools import schemas


def recall_tools(conversation_of: Callable[[Any, Any], Conversation]) -> list[BaseTool]:
    """`conversation_of` takes a runtime and a state."""

    def tool(name: str, description: str, input_schema: dict[str, Any]) -> BaseTool:
        def call(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            return conversation_of(runtime, runtime.state).run_tool(name, arguments)

        return StructuredTool(name=name, description=description, args_schema=input_schema, func=call)

    return [tool(**schema) for schema in schemas("anthropic")]


def calls_tools(model: BaseChatModel) -> bool:
    binds = getattr(type(model), "bind_tools", None) is not BaseChatModel.bind_tools
    return binds and read(model, "profile", "tool_calling") is not False


def schemas_in(request: ModelRequest[Any]) -> list[Any]:
    tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
    return [*jsonable(tools), *_output_schemas(request.response_format)]


def _output_schemas(strategy: object) -> list[dict[str, Any]]:
    match strategy:
        case None:
            return []
        case ToolStrategy():
            return [spec.json_schema for spec in strategy.schema_specs]
        case ProviderStrategy():
            return [strategy.schema_spec.json_schema]
    return _output_schemas(ToolStrategy(strategy.schema if isinstance(strategy, AutoStrategy) else strategy))  # type: ignore[arg-type]
