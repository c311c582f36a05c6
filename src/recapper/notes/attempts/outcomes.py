"""How a call ended: it failed, it passed, or its result does not show which."""

import re
from functools import cache
from typing import Any, NamedTuple

from recapper.messages import Call, Result, parse_or_keep
from recapper.notes.attempts import reports
from recapper.notes.calls import is_named, leaves
from recapper.notes.shell import Script, script_of
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import cue
from recapper.text.prose import is_prose
from recapper.text.sentences import squeeze

_ENDS = 200  # characters at each end of a result, where its exit code may stand
_READ = 20_000  # and that are read for the cause
_OPENING = 60  # characters
_LAST_LINES = 5  # in which a program's own complaint is looked for
_LONGEST_REASON = 160
_EXIT_CODE = "exit code"
_MARKUP = re.compile(r"\x1b\[[\d;]*[A-Za-z]|^(?:</?\w+>)+|(?:</\w+>)+$")
_ERROR_TAG = re.compile(r"<(?:\w+_)?error>")
_STATUS_KEYS = {"status", "status_code", "code", "msg", "message", "reason", "detail", "data", "body", "headers"}
_STREAMS = {"output", "stdout", "stderr"}
_NESTS = ("metadata", "outcome", "result")  # fields that may hold the exit code
_SEARCHES = re.compile(r"(?:(?:xargs|git)(?: -\S+)* )?(?:[ef]?grep|rg|ag|find|which|diff|cmp)\b")
_STOPPED = (124, 126, 127, 130, 137, 143)  # exit codes after a timeout or a signal, or where nothing could be run


class Failure(NamedTuple):
    error: str
    stopped: bool  # by a timeout or a person, which says nothing of the code that ran
    output: str

    @property
    def has_cause(self) -> bool:
        """An exit code alone does not show that an edit is to blame, or that it has failed in the same way again."""
        return not self.error.startswith(_EXIT_CODE)

    @property
    def faults(self) -> int:
        """Its failed tests or compiler errors, where the output tells. `error` is only one of them."""
        return reports.failed_tests(self.output) or reports.compiler_errors(self.output)


def why_failed(call: Call, result: Result) -> str | None:
    return failure.error if (failure := failure_of(call, result)) else None


def failure_of(call: Call, result: Result) -> Failure | None:
    """None unless the result shows a failure. A search that found nothing has not failed."""
    script, fields, code, flagged = _signs(call, result)
    if not flagged:
        is_data = not isinstance(parse_or_keep(result.text), str) and not (script and fields.keys() & _STREAMS)
        says_otherwise = "HTTP/" in result.text or cue("work", "verdict_failed").search(result.text[-_ENDS:])
        may_hide = script and (script.hides_exit_code or says_otherwise)
        if (is_data and code is None) or (code == 0 and not may_hide):
            return None

    output = _plain(result.text, fields)
    ran = _ran(call) and bool(script or not is_prose(output))  # a report may tell of another's failure
    if not (flagged or _shows_failure(output, script, code, ran)) or _found_nothing(output, script, code):
        return None
    reason = _stated_error(fields) or _cause(output, script) or _plain_words(output, fields, code)
    stopped = code in _STOPPED or (code or 0) < 0 or bool(cue("work", "stopped").search(reason))
    return Failure(abridge(redact(squeeze(reason)), _LONGEST_REASON), stopped, output)


def has_passed(call: Call, result: Result) -> bool:
    """Whether a result that shows no failure is evidence of success. An exit code of 0 is none if the words deny it."""
    script, fields, code, flagged = _signs(call, result)
    output = _plain(result.text, fields)
    if flagged or is_refusal(result):
        return False
    if not _ran(call):
        return True
    stated = "\n".join(f"{key}={value}" for key, value in leaves(fields) if key not in _STREAMS and value != "")
    if reports.casts_doubt(f"{output}\n{stated[:_READ]}" if fields else output):
        return False
    if reports.shows_success(output):
        return True
    if script and script.hides_exit_code:
        # Compilers say nothing when all is well, but a filter may hide what they say.
        shown_whole = all(each.program in ("head", "tail", "tee") for each in script.commands if each.after == "|")
        return not output and shown_whole and "2>&1" in script.text
    is_data = bool(fields) and fields.keys().isdisjoint(_STREAMS)
    return code == 0 or is_data or not any(cue("work", name).search(output) for name in ("error", "stopped"))


def is_refusal(result: Result) -> bool:
    """Whether it opens by saying that the user did not allow the call."""
    return bool(cue("work", "refused").search(result.text.lstrip().partition("\n")[0][:_OPENING]))


def _signs(call: Call, result: Result) -> tuple[Script | None, dict[str, Any], int | None, bool]:
    """The call's script, the fields of a JSON result, its exit code, and whether any of it flags an error."""
    data, script = parse_or_keep(result.text), script_of(call)
    fields = data if isinstance(data, dict) else {}
    code = _exit_code(result.text, fields, script)
    says_error = _says_error(fields) and not (".json" in call.arguments and not _ran(call))  # it may be the file's text
    return script, fields, code, bool(result.error or code or says_error or _ERROR_TAG.match(result.text))


def _ran(call: Call) -> bool:
    """Whether it did work of its own. Text that a call only shows may hold any errors."""
    script = script_of(call)
    return bool(script.work) if script else not (is_named(call, "reads") or is_named(call, "looks_up"))


def _plain(text: str, fields: dict[str, Any]) -> str:
    """The two ends of the output, without blank lines, colours, tags or the exit code."""
    text = "\n".join(value for _, value in leaves(fields) if isinstance(value, str)) if fields else text
    ends = text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}"
    lines = (_MARKUP.sub("", line[:1000]).rstrip() for line in _code().sub("", ends).splitlines())
    return "\n".join(filter(None, lines))


def _exit_code(text: str, fields: dict[str, Any], script: Script | None) -> int | None:
    if fields:
        nested = (nest for name in _NESTS if isinstance(nest := fields.get(name), dict))
        codes = (v for each in (fields, *nested) for k, v in each.items() if cue("work", "exit_code").fullmatch(k))
        return next((value for value in codes if type(value) is int), None)
    found = [
        int(code) for start in (0, max(len(text) - _ENDS, 0)) for code in _code().findall(text, start, start + _ENDS)
    ]
    if script and "$?" in script.text:  # The script prints a code of its own, and then exits with 0.
        found.sort(key=bool, reverse=True)
    return next(iter(found), None)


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
    status, codes = str(fields.get("status")).lower(), map(fields.get, ("code", "status", "status_code"))
    # With other fields beside it, a status may be that of an order which was looked up.
    bad = status in ("failed", "failure", "timeout") or any(type(code) is int and code >= 400 for code in codes)
    return flagged or denied or status == "error" or (bad and fields.keys() <= _STATUS_KEYS)


def _shows_failure(output: str, script: Script | None, code: int | None, ran: bool) -> bool:
    """By the words of a result that has no flag and no failing exit code."""
    if script and code == 0 and not script.hides_exit_code:
        is_refused = any(command.program == "curl" for command in script.work) and reports.http_error(output)
        return bool(is_refused or (ran and reports.ends_in_failure(output)))
    if ran and reports.shows_failure(output):
        return True
    if reports.shows_success(output):
        return False
    last = output.rpartition("\n")[2]
    complains = _is_complaint(last, script) and cue("work", "error").search(last)
    opens = cue("work", "opens_with_error").match
    return bool(complains or opens(output.lstrip()) or (ran and script and opens(last)))


def _is_complaint(line: str, script: Script | None) -> bool:
    """Whether the shell or a program of the script speaks in its own name, as in `grep: bad pattern`."""
    speaker, _, words = line.partition(": ")
    programs = {"bash", "sh", "zsh", *(command.program for command in script.commands)} if script else ()
    return bool(words) and speaker.rpartition("/")[2] in programs


def _found_nothing(output: str, script: Script | None, code: int | None) -> bool:
    lines = output.splitlines()
    if len(lines) == 1 and cue("work", "no_match").search(output):
        return True
    if not (script and script.commands and code in (1, 123) and _SEARCHES.match(script.commands[-1].text)):
        return False
    complained = any(_is_complaint(line, script) for line in lines[-_LAST_LINES:])
    return not (complained or (script.work and reports.shows_failure(output)))


def _stated_error(fields: dict[str, Any]) -> str:
    stated = fields.get("error") or fields.get("errors")
    return squeeze(" ".join(str(value) for _, value in leaves(stated))) if stated and stated is not True else ""


def _cause(output: str, script: Script | None) -> str:
    """The line that says why it failed, if one clearly does."""
    if stated := reports.stated_cause(output):
        return stated
    raised = reports.last_exception(output)
    last = reports.after_exceptions(output).splitlines()[: -_LAST_LINES - 1 : -1]
    opens = cue("work", "opens_with_error").match
    complaint = next((line for line in last if _is_complaint(line, script) or opens(line)), "")
    if raised and (reports.failed_tests(output) or not opens(complaint)):
        return raised[1]
    if not complaint and opens(output.lstrip()):
        return output.lstrip().partition("\n")[0]
    worded = (line for line in last[:2] if line[:1].isalnum() and cue("work", "error").search(line))
    return complaint or reports.failing_tally(output)[0] or next(worded, "")


def _plain_words(output: str, fields: dict[str, Any], code: int | None) -> str:
    """A short result that is marked as an error says why. What a program happened to print last does not."""
    said = str(fields.get("stderr") or "").strip() if code else output
    if said and (not code or "\n" not in said):
        return said.rpartition("\n")[2] if fields else said
    return f"{_EXIT_CODE} {code}" if code else "error"
