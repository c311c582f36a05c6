"""CPU time of a whole turn in a long thread, and storage after many turns, beside deepagents' and LangChain's own.

Every agent has the same stand-in model, trigger and keep, and LangGraph's SQLite checkpointer.
"""

import argparse
import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware as LangChainMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver

from recapper.langchain import SummarizationMiddleware
from recapper.langchain.state import DeltaState

AGENTS = {
    "deepagents": (create_deep_agent, None),
    "LangChain + recapper, DeltaState": (partial(create_agent, state_schema=DeltaState), {}),
    "LangChain + recapper, DeltaState, trim_state": (
        partial(create_agent, state_schema=DeltaState),
        {"trim_state": True},
    ),
    "LangChain + recapper, trim_state": (create_agent, {"trim_state": True}),
    "deepagents + recapper, trim_state": (create_deep_agent, {"trim_state": True}),
    "LangChain": (create_agent, None),
    "LangChain + recapper": (create_agent, {}),
}
SNAPSHOT_TURNS = 50  # a delta channel replays its writes since the last snapshot, the whole import among them
LIMITS = {"trigger": ("fraction", 0.85), "keep": ("fraction", 0.1)}  # deepagents' defaults
THREAD = {"configurable": {"thread_id": "benchmark"}}
PLACES = ["Bergen", "Porto", "Lyon", "Graz", "Turku", "Ghent", "Split"]
REPLY = "The parcel left the depot this morning, and the carrier expects to deliver it within two working days. " * 5
EPISODE = '{"result": "success", "summary": "The user asked about parcels.", "claims": [], "facts": []}'


class StandIn(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        return self

    def _generate(self, messages: list[Any], *args: Any, **kwargs: Any) -> ChatResult:
        prompt = messages[-1].text
        is_turn = prompt.startswith("Where is parcel")
        text = REPLY if is_turn else EPISODE if "JSON" in prompt else "The user asked where each parcel is."
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


def question(n: int) -> str:
    asked = f"Where is parcel {n} just now? It was sent to {PLACES[n % len(PLACES)]} last week. "
    return asked + "The tracking page has shown nothing new since then, and the neighbours have not seen it either."


@contextmanager
def agent_in(folder: Path, name: str, window: int) -> Iterator[Any]:
    create, options = AGENTS[name]
    model = StandIn(profile={"max_input_tokens": window})
    with ExitStack() as stack:
        connection = stack.enter_context(closing(sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)))
        middleware = [] if create is create_deep_agent else [LangChainMiddleware(model, **LIMITS)]
        if options is not None:
            middleware = [SummarizationMiddleware(model, store=folder / "recapper.db", **LIMITS, **options)]
            stack.enter_context(middleware[0].memory)
        yield create(model, middleware=middleware, checkpointer=SqliteSaver(connection))


def timed_turns(name: str, messages: int, turns: int, window: int) -> list[float]:
    history = [message for n in range(messages // 2) for message in (("user", question(n)), ("assistant", REPLY))]
    times = []
    with tempfile.TemporaryDirectory() as folder, agent_in(Path(folder), name, window) as agent:
        agent.invoke({"messages": [*history, ("user", question(0))]}, THREAD)
        for n in range(turns + SNAPSHOT_TURNS * ("deepagents" in name or "DeltaState" in name)):
            start = time.process_time()
            agent.invoke({"messages": [("user", question(messages + n))]}, THREAD)
            times.append(1000 * (time.process_time() - start))
    return times[-turns:]


def megabytes(name: str, turns: int, window: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with agent_in(Path(folder), name, window) as agent:
            for n in range(turns):
                agent.invoke({"messages": [("user", question(n))]}, THREAD)
        return sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000, help="in the thread before the timed turns")
    parser.add_argument("--timed", type=int, default=25, help="turns to time")
    parser.add_argument("--turns", type=int, default=500, help="turns before storage is measured")
    parser.add_argument("--window", type=int, default=8000, help="the model's, in tokens")
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    options = parser.parse_args()
    os.environ["LANGSMITH_TRACING"] = "false"

    text = sum(len(question(n)) + len(REPLY) for n in range(options.turns)) / 1e6
    print(f"A window of {options.window:,} tokens. {options.turns} turns are {text:.2f} MB of text.\n")
    cpu = f"CPU ms a turn at {options.messages:,} messages"
    print(f"| Agent | {cpu}, median | mean | MB after {options.turns} turns |\n|---|--:|--:|--:|")
    for name in options.agents:
        times = timed_turns(name, options.messages, options.timed, options.window)
        size = megabytes(name, options.turns, options.window)
        print(f"| {name} | {statistics.median(times):.0f} | {statistics.mean(times):.0f} | {size:.1f} |", flush=True)


if __name__ == "__main__":
    main()
