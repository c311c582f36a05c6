"""Finding the brief that one agent gives to another, which looks like a message from the user."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config

from recapper.langchain.naming import STAMP


def brief_id(messages: Sequence[BaseMessage], conversation: str) -> str | None:
    """The id of the brief, in a sub-agent of deepagents. A fork has its parent's messages before it."""
    if ensure_config().get("configurable", {}).get("ls_agent_type") != "subagent":
        return None
    given = takewhile(lambda message: message.response_metadata.get(STAMP) != conversation, messages)
    return next((message.id for message in reversed(list(given)) if isinstance(message, HumanMessage)), None)
