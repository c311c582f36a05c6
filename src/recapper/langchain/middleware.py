"""LangChain's summarisation middleware, on recapper."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias, cast
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from recapper.errors import InputError, SettingsError
from recapper.flow import Flow, arun, run, wait
from recapper.formats import binding
from recapper.formats.langchain.reading import is_ours, to_core
from recapper.formats.langchain.restoring import from_core
from recapper.langchain.arguments import agents_budget, settings_from
from recapper.langchain.briefs import brief_id
from recapper.langchain.endings import Endings
from recapper.langchain.naming import Place, Sweeper, stamped, stamps
from recapper.langchain.tools import calls_tools, recall_tools, schemas_in
from recapper.langchain.trimming import Trimmer
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.models import is_overflow
from recapper.view.report import Context

Request: TypeAlias = ModelRequest[Any]
Response: TypeAlias = ModelResponse[Any]


class SummarizationMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Fits each model call into a budget. docs/frameworks.md lists the arguments.

    It takes LangChain's arguments and any setting of `Memory`. `user` is a name, or a function of the run's context.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        trigger: Any = None,
        keep: Any = None,
        token_counter: Any = None,
        summary_prompt: str | None = None,
        trim_tokens_to_summarize: int | None = None,
        summarizer: Any = None,
        store: str | PathLike[str] | None = None,
        memory: Memory | None = None,
        user: str | Callable[[Any], object] | None = None,
        carry_over: bool = True,
        trim_state: bool = False,
        **settings: Any,
    ) -> None:
        if memory is not None and (store is not None or not isinstance(memory, Memory)):
            raise SettingsError("Give either memory=Memory(...), or store= a file path or a PostgreSQL URL.")
        if not isinstance(store, str | PathLike | None):
            raise SettingsError(f"store must be a file path or a PostgreSQL URL, not a {type(store).__name__}.")
        if not (isinstance(user, str | None) or callable(user)):
            raise SettingsError("user must be a name, or a function of the run's context.")
        if not isinstance(trim_state, bool):
            raise SettingsError(f"trim_state must be True or False, not {trim_state!r}.")
        named = {
            "model": model,
            "trigger": trigger,
            "keep": keep,
            "token_counter": token_counter,
            "summary_prompt": summary_prompt,
            "trim_tokens_to_summarize": trim_tokens_to_summarize,
            "summarizer": summarizer,
        }
        given = {name: value for name, value in named.items() if value is not None} | settings
        chosen = settings_from(given, memory.settings if memory else None)
        self.memory = memory.using(**chosen) if memory else Memory(":memory:" if store is None else store, **chosen)
        if trim_state and not self.memory.durable:
            raise SettingsError('trim_state=True needs a store that keeps the originals, as in store="chats.db".')
        self.tools = recall_tools(self._conversation) if self.memory.settings.recall else []
        self._user, self._carry_over = user, carry_over
        self._is_sized = memory is not None or any(given.get(name) is not None for name in ("budget", "window"))
        self._narrower: dict[int, Memory] = {}  # by budget
        self._endings = Endings()
        self._trimmer = Trimmer() if trim_state else None
        self._sweeper = Sweeper(self.memory) if store is None and memory is None else None

    @property
    def name(self) -> str:
        """deepagents replaces its own summariser with the middleware of this name, be it a subclass or not."""
        return "SummarizationMiddleware"

    def conversation(self, run: str | UUID | Mapping[str, Any], *, user: str | None = None) -> Conversation:
        """The summary, facts, signals and originals of a thread id, a run's config, or a run's result."""
        user = self._user if user is None and isinstance(self._user, str) else user
        match run:
            case {"messages": messages} if name := next(stamps(messages), None):
                return self.memory.conversation(name, user=user, carry_over=self._carry_over)
            case {"configurable": {"thread_id": thread}} | ((str() | UUID()) as thread):
                return self.memory.conversation(str(thread), user=user, carry_over=self._carry_over)
        raise InputError("conversation takes a thread id, a config that has one, or the result of a run.")

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return run(self._call(request, lambda fitted: wait(lambda: handler(fitted))))

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Response:
        return await arun(self._call(request, lambda fitted: wait(_never, lambda: handler(fitted))))

    def after_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> Any:
        return run(self._after_model(state))

    async def aafter_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> Any:
        return await arun(self._after_model(state))

    def _after_model(self, state: AgentState[Any]) -> Flow[Any]:
        yield from self._endings.log(state["messages"])
        messages = self._trimmer.update(state["messages"]) if self._trimmer else None
        # The "messages" stream reports each new message in a dict of updates, the summary too, but none in pairs.
        return Command(update=[("messages", messages)]) if messages else None

    def _call(self, request: Request, send: Callable[[Request], Flow[Response]]) -> Flow[Response]:
        if not calls_tools(request.model):
            request = request.override(tools=[t for t in request.tools if not any(t is ours for ours in self.tools)])
        chat = yield from wait(lambda: self._conversation(request.runtime, request.state, request.model))
        # The graph around a subgraph would merge a trimmed state into its own, and so gain the summary at its end.
        trimmer = None if Place.of(_execution(request.runtime)).path else self._trimmer

        context = yield from _fit(chat, request)
        try:
            response = yield from send(_with_context(request, context))
        except Exception as error:
            if not is_overflow(error):
                raise
            yield from wait(lambda: chat.report_overflow(context))
            context = yield from _fit(chat, request)
            response = yield from send(_with_context(request, context))

        if reply := next((message for message in response.result if isinstance(message, AIMessage)), None):
            # The usage of a reply that ran the provider's own tools adds up several requests.
            if reply.usage_metadata and all(block["type"] != "server_tool_call" for block in reply.content_blocks):
                yield from wait(lambda: chat.report_usage(context, reply.usage_metadata))
            self._endings.expect(reply, chat)
            if trimmer:
                trimmer.plan(reply, request.messages, request.state["messages"], context)
        return replace(response, result=[stamped(message, chat.name) for message in response.result])

    def _conversation(self, runtime: Any, state: Any, model: object = None) -> Conversation:
        memory = self._memory_for(model)
        name = Place.of(_execution(runtime)).name(state["messages"])
        if self._sweeper:
            self._sweeper.used(name)
        if not callable(self._user):
            return memory.conversation(name, user=self._user, carry_over=self._carry_over)
        if (user := self._user(runtime.context)) is None:  # no user at all could open anybody's thread
            raise InputError("The user function found no user in this run's context.")
        return memory.conversation(name, user=str(user), carry_over=self._carry_over)

    def _memory_for(self, model: object) -> Memory:
        """The default budget is chosen before the agent's own model is seen, whose window may be smaller."""
        if self._is_sized or not (budget := agents_budget(model, self.memory.settings)):
            return self.memory
        if budget not in self._narrower:
            self._narrower[budget] = self.memory.using(budget=budget)
        return self._narrower[budget]


def _fit(chat: Conversation, request: Request) -> Flow[Context]:
    messages = to_core([request.system_message, *request.messages] if request.system_message else request.messages)
    if brief := brief_id(request.state["messages"], chat.name):
        messages = [body | {"author": "agent"} if body.get("id") == brief else body for body in messages]
    tools = schemas_in(request)
    return wait(lambda: chat.fit(messages, tools=tools), lambda: chat.afit(messages, tools=tools))


def _with_context(request: Request, context: Context) -> Request:
    messages = from_core(context.messages, request.messages)
    system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
    fitted = request.override(system_message=cast("SystemMessage", system), messages=cast("list[AnyMessage]", messages))
    is_whole = messages == request.messages and not any(map(is_ours, messages))
    return fitted if is_whole else _dropping_stale_thinking(fitted, context)


def _dropping_stale_thinking(request: Request, context: Context) -> Request:
    """`ChatAnthropic`'s own `thinking` wins over that of a call, so the request gets a copy of the model."""
    model: Any = request.model
    if getattr(model, "_llm_type", None) != "anthropic-chat":
        return request
    given = {"betas": model.betas, **model.model_kwargs, **request.model_settings}
    thinking = binding.dropping_stale_thinking(model.model, model.thinking or given.get("thinking"), context.messages)
    if not thinking:
        return request
    settings = request.model_settings | {"betas": [*(given["betas"] or []), binding.BETA]}
    return request.override(model=model.model_copy(update={"thinking": thinking}), model_settings=settings)


def _execution(runtime: object) -> Any:
    """A request that is made by hand, as in a test, has no runtime."""
    return getattr(runtime, "execution_info", None)


def _never() -> Response:
    raise NotImplementedError("An async handler is only awaited.")
