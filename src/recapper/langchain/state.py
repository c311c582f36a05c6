"""An agent's state whose checkpoints stay small in a long thread.

The program has to pass it to `create_agent` itself, because the agent's schema overrides that of any middleware.
The package does not import this module, so a change to LangGraph's experimental reducer can break nothing else.
"""

from typing import Annotated, Any, Required

from langchain.agents import AgentState
from langchain_core.messages import AnyMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

_WRITES_BETWEEN_SNAPSHOTS = 100


class DeltaState(AgentState[Any]):
    """Each checkpoint holds only the messages that its step wrote. Only a few hold the whole list."""

    messages: Required[
        Annotated[list[AnyMessage], DeltaChannel(_messages_delta_reducer, snapshot_frequency=_WRITES_BETWEEN_SNAPSHOTS)]
    ]
