"""Whether a call failed, and the line that says why."""

import re
from functools import cache
from typing import Any

from recapper.messages import Call, Result, parse_or_keep
from recapper.notes.calls import SHELL_STRING, leaves
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import cue
from recapper.text.sentences import squeeze

_ENDS = 200  # characters at each end of a result, where its exit code may stand
_READ = 20_000  # and that are read for the cause
_TAIL = 200  # lines
_LONGEST_REASON = 160
_TAG = re.compile(r"</?\w+>")
_EXCEPTION = re.compile(r"(?:E +)?((?:\w+\.)*\w+(?:Error|Exception)\b.*)")
_RUN_FAILED = re.compile(
    r"(?:=+ )?[1-9]\d* (?:failed|errors?)\b.* in [\d.]+s|FAILED \(|Tests: +[1-9]\d* failed|FAIL\t|error: could not"
)
# After an exception, the lines that best say why: a failed assertion, a failed test, a compiler's first error.
_TELLING = [
    re.compile(pattern) for pattern in (r"E {3}\S", r"FAILED \S+ - |\s*--- FAIL", r"(?:\S+ )?(?:fatal )?error\b")
]
_PIPED = re.compile(r"(?!(?:cat|head|tail|less|[ef]?grep|rg|sed|git)\b)[^|]+\| *(?:head|tail|tee)\b")
_STATUS_KEYS = {"status", "code", "msg", "message", "reason", "detail", "data"}
_SEARCH = re.compile(r"(?:^|[|;&(]|\bxargs\b|\bgit\b)\s*(?:[ef]?grep|rg|ag|find|which|diff|cmp)\b")
_QUOTED = re.compile(SHELL_STRING)
_COMPLAINT = re.compile(r"^(?:/?[\w./-]+): .*(?:no such|not found|denied|invalid|unrecogni|unmatched|error)", re.I)


def why_failed(call: Call, result: Result) -> str | None:
    """None for a success, and for a search that found nothing."""
    data = parse_or_keep(result.text)
    fields = data if isinstance(data, dict) else {}
    code = _exit_code(result.text, fields)
    flagged = result.error or code or _says_error(fields)
    trusted = code == 0 and not any(_PIPED.match(command) for command in _last_commands(call))  # a pipe hides a code
    if not flagged and (trusted or not (isinstance(data, str) or code == 0)):
        return None
    output = "\n".join(value for _, value in leaves(fields) if isinstance(value, str)) if fields else result.text
    lines = [line for raw in _code().sub("", _ends(output)).splitlines() if (line := _TAG.sub("", raw[:1000]).rstrip())]
    if not (flagged or _ends_badly(lines)):
        return None
    if _found_nothing(call, code, lines):
        return None
    stated = fields.get("error") or fields.get("errors")
    reason = squeeze(" ".join(str(value) for _, value in leaves(stated))) if stated and stated is not True else ""
    reason = reason or _reason(lines) or (f"exit code {code}" if code else "error")
    return abridge(redact(squeeze(reason)), _LONGEST_REASON)


def _ends(output: str) -> str:
    return output if len(output) <= 2 * _READ else f"{output[:_READ]}\n{output[-_READ:]}"


def _exit_code(text: str, fields: dict[str, Any]) -> int | None:
    if fields:
        codes = (value for key, value in fields.items() if cue("work", "exit_code").fullmatch(key))
        return next((value for value in codes if type(value) is int), None)
    found = _code().search(text, 0, _ENDS) or _code().search(text, max(len(text) - _ENDS, 0))
    return int(found[1]) if found else None


@cache
def _code() -> re.Pattern[str]:
    """On a line of its own, so that source code which mentions an exit code is not taken for one."""
    name = cue("work", "exit_code").pattern
    return re.compile(
        rf"^[\[<(]?(?:[a-z]+ ){{0,4}}(?:{name})[>:：= ]{{1,3}}(-?\d{{1,4}})(?:[\])]|</\w+>)?", re.I | re.M
    )


def _says_error(fields: dict[str, Any]) -> bool:
    flagged = any(fields.get(key) for key in ("error", "errors", "errcode", "is_error", "isError"))
    denied = any(fields.get(key) is False for key in ("ok", "success"))
    status, code = str(fields.get("status")).lower(), fields.get("code")
    # With other fields beside it, a status may be that of an order which was looked up.
    bad = status in ("failed", "failure", "timeout") or (type(code) is int and code >= 400)
    return flagged or denied or status == "error" or (bad and fields.keys() <= _STATUS_KEYS)


def _ends_badly(lines: list[str]) -> bool:
    if not lines:
        return False
    traceback = any(line.startswith("Traceback (most recent") for line in lines[-_TAIL:])
    return bool(
        cue("work", "opens_with_error").match(lines[0].lstrip())
        or (traceback and any(map(_EXCEPTION.match, lines[-3:])))
        or any(map(_RUN_FAILED.match, lines[-5:]))
    )


def _found_nothing(call: Call, code: int | None, lines: list[str]) -> bool:
    if len(lines) == 1 and cue("work", "no_match").search(lines[0]):
        return True
    searched = any(_SEARCH.search(command.rpartition("|")[2]) for command in _last_commands(call))
    return code in (1, 123) and searched and not any(_COMPLAINT.match(x) or _EXCEPTION.match(x) for x in lines[-5:])


def _last_commands(call: Call) -> list[str]:
    """Of each argument that may be a shell script, the pipeline that gives it its exit code."""
    scripts = (_QUOTED.sub("", value[-2000:]).strip() for _, value in leaves(call.data) if isinstance(value, str))
    return [re.split(r"&&|;|\n", script)[-1].strip() for script in scripts]


def _reason(lines: list[str]) -> str:
    backwards = lines[: -_TAIL - 1 : -1]
    if raised := next(filter(None, map(_EXCEPTION.match, reversed(lines))), None):
        return raised[1]
    if telling := next((line for pattern in _TELLING for line in lines if pattern.match(line)), None):
        return telling.removeprefix("E   ")
    opening = [line for line in lines[:1] if cue("work", "opens_with_error").match(line.lstrip())]
    return next((line for line in opening + backwards if cue("work", "error").search(line)), "".join(lines[-1:]))
