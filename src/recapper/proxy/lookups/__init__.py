"""Letting the model search and read originals through tools that the client never sees.

The proxy adds the two tools to a request. When a reply calls them, the proxy runs the calls and asks the upstream
again. Each such call to the upstream is a round, and the client gets the rounds as one reply.
"""

from recapper.proxy.apis import ANTHROPIC, OPENAI, RESPONSES
from recapper.proxy.chat_request import ChatRequest
from recapper.proxy.lookups.anthropic import AnthropicRounds
from recapper.proxy.lookups.openai import OpenAIRounds
from recapper.proxy.lookups.responses import ResponsesRounds
from recapper.proxy.lookups.rounds import NAMES, Rounds

_BY_API: dict[str, type[Rounds]] = {
    OPENAI.name: OpenAIRounds,
    RESPONSES.name: ResponsesRounds,
    ANTHROPIC.name: AnthropicRounds,
}


def rounds_for(request: ChatRequest) -> Rounds | None:
    """None where the tools cannot be added, or their calls could not be told from the client's or be hidden."""
    body = request.body
    if body.get("n") not in (None, 1) or body.get("functions") or body.get("background"):
        return None
    if not isinstance(body.get("tools") or [], list) or not request.tool_names.isdisjoint(NAMES):
        return None
    return _BY_API[request.api.name]()
