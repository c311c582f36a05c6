"""Joining the pieces in which a stream brings a reply."""

from collections import defaultdict

from recapper.proxy.apis import Body
from recapper.proxy.replies import object_in


def add_delta(whole: Body, delta: Body) -> None:
    """Text and lists grow, also within an object. Any other value is replaced."""
    for name, value in delta.items():
        if isinstance(value, dict) and isinstance(whole.get(name), dict):
            add_delta(whole[name], value)
        elif value is not None:
            grows = isinstance(value, str | list) and isinstance(whole.get(name), type(value))
            whole[name] = whole[name] + value if grows else value


def index_of_call(piece: Body) -> object:
    """Gemini sends each call whole, with no index."""
    return piece.get("index", piece.get("id"))


def add_to_call(calls: dict[object, Body], piece: Body) -> None:
    """Add a piece of a call in Chat Completions. Only the arguments grow, since some servers repeat the rest."""
    if call := calls.get(index_of_call(piece)):
        add_delta(call["function"], {"arguments": (piece.get("function") or {}).get("arguments")})
    else:
        calls[index_of_call(piece)] = {name: value for name, value in piece.items() if name != "index"}


class Blocks:
    """The blocks of a reply in Anthropic's Messages API."""

    def __init__(self) -> None:
        self.by_index: dict[int, Body] = {}
        self._inputs: defaultdict[int, str] = defaultdict(str)  # of calls, as the JSON that has come so far

    def take(self, event: Body) -> None:
        match event:
            case {"type": "content_block_start"}:
                self.by_index[event["index"]] = dict(event["content_block"])
            case {"type": "content_block_delta", "delta": {"partial_json": written}}:
                self._inputs[event["index"]] += written
            case {"type": "content_block_delta", "delta": {"citation": citation}}:
                add_delta(self.by_index[event["index"]], {"citations": [citation]})
            case {"type": "content_block_delta", "delta": delta}:
                add_delta(self.by_index[event["index"]], {name: delta[name] for name in delta if name != "type"})
            case {"type": "content_block_stop"} if written := self._inputs.get(event["index"]):
                self.by_index[event["index"]]["input"] = object_in(written)
