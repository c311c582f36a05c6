"""Writing to a terminal or a pipe. Users' text stays text: it cannot move the cursor or set a colour."""

import json
import re
from typing import Any

import typer

_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid and loses nothing."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def say(text: str, *, err: bool = False) -> None:
    typer.echo(printable(text).encode(), err=err)


def say_json(value: Any) -> None:
    say(json.dumps(value, ensure_ascii=False, indent=2, default=str))
