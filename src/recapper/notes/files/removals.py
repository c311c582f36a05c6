"""The files and folders that one call deleted or moved, as far as its result shows."""

import re
import shlex
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from posixpath import basename, join, normpath, splitext
from typing import NamedTuple

from recapper.messages import Call, Result
from recapper.notes.attempts import reports
from recapper.notes.attempts.outcomes import Failure, failure_of, is_refusal
from recapper.notes.calls import leaves, words_of
from recapper.notes.shell import Command, Script
from recapper.text.language import cue

_REMOVES = re.compile(r"(?:\S*/)?(?P<program>rm|unlink|mv|git rm|git mv) (?P<rest>.*)", re.DOTALL)
_REDIRECTION = re.compile(r"\s[\d&]?>>?\s*\S+")
# With these, a file may stay where it is, or the operands are not in their usual order.
_DOUBTFUL_OPTION = re.compile(r"-[a-zA-Z]*[iIknut].*|--(?:cached|dry-run|interactive|no-clobber|update|target|help).*")
_APPLIES_PATCH = re.compile(r"(?:apply_patch|patch|git apply)\b(?![^\n]* (?:-R|--(?:reverse|check|stat|dry-run))\b)")
_IN_PATCH = re.compile(
    r"""^\*\*\*\ Delete\ File:\ (.+)()
      | ^\*\*\*\ Update\ File:\ (.+)\n\*\*\*\ Move\ to:\ (.+)
      | ^---\ (?:a/)?([^\t\n]+).*\n\+\+\+\ /dev/null()
      | ^rename\ from\ (.+)\nrename\ to\ (.+)""",
    re.VERBOSE | re.MULTILINE,
)
_PATCH_KEY = re.compile(r"patch|diff|input|command|^$")
_VERB_KEYS = ("command", "action", "operation", "type")
_VERB = r"delete|remove|rm|unlink|删除|move|rename|mv|移动|重命名"
_NOUN = r"files?|fs|filesystem|dir|directory|folder|path|文件夹?|目录"
# The whole file is the verb's object, as it is not in `delete_lines` and `ticket_move`.
_TOOL = re.compile(rf"^(?P<alone>{_VERB})$|\b(?:(?:{_NOUN}) ?(?:{_VERB})|(?:{_VERB}) ?(?:{_NOUN}))$")
_MOVES = re.compile(r"\b(?:move|rename|mv)|移动|重命名")
_PATH_KEY = re.compile(r"path|^file|路径|文件", re.IGNORECASE)
_PART_KEY = re.compile(r"line|range|text|str(?:ing)?$|symbol|pattern|dry", re.IGNORECASE)
_TARGET_KEY = re.compile(r"de?st|to(?![a-z])|new|target|目标|新", re.IGNORECASE)
_SOURCE_KEY = re.compile(r"path|file|dir|folder|source|src|from|old|路径|文件|目录|源|^$", re.IGNORECASE)
_COMPLAINT = re.compile(r"^(?:\S*sh: (?:line )?(?:\d+: )?)?(?:\S*/)?(\w+): (.*)", re.MULTILINE)
_NOT_LITERAL = re.compile(r"[$`{]|^-$")
_READ = 20_000  # characters at the end of a result


class Removal(NamedTuple):
    path: str  # of a file or a folder, perhaps with wildcards
    target: str = ""  # where it was moved. With a slash at its end, it is the folder that it was moved into


class Removals(NamedTuple):
    done: list[Removal]  # in order
    failed: list[str]  # what was to go, and is not known to have gone
    remade: list[str]  # the files that a later command of the same script wrote again


def part_covered(pattern: str, path: str) -> str:
    """The path itself or the folder of it that a removal names, or nothing."""
    if "*" not in pattern and "?" not in pattern:
        return pattern if path == pattern or path.startswith(f"{pattern}/") else ""
    wanted, parts = pattern.split("/"), path.split("/")
    pairs = zip(parts, wanted, strict=False)
    is_covered = len(parts) >= len(wanted) and all(part == name or _is_globbed(part, name) for part, name in pairs)
    return "/".join(parts[: len(wanted)]) if is_covered else ""


def _is_globbed(name: str, pattern: str) -> bool:
    """As in a shell, a wildcard leaves hidden files alone."""
    is_hidden = name[:1] in ("", ".", "~") and not pattern.startswith(".")
    return not is_hidden and fnmatchcase(name, pattern)


def is_removal(command: Command) -> bool:
    return bool(_REMOVES.match(command.text))


def asked_of_tool(call: Call) -> list[Removal]:
    """What a tool for files or for patches sets out to remove."""
    arguments = list(leaves(call.data))
    texts = [(key, value) for key, value in arguments if isinstance(value, str) and value]
    if patched := [each for key, text in texts if _PATCH_KEY.search(key) for each in _in_patch(text)]:
        return patched
    verbs = [call.name, *(text for key, text in texts if key in _VERB_KEYS and text.isidentifier())]
    verb = next(filter(None, (_TOOL.search(" ".join(words_of(each)) or each) for each in verbs)), None)
    if not verb or any(value and _PART_KEY.search(key) for key, value in arguments):
        return []
    moves, source_key = _MOVES.search(verb[0]), _PATH_KEY if verb["alone"] else _SOURCE_KEY
    targets = [text for key, text in texts if moves and _TARGET_KEY.match(key)]
    sources = [text for key, text in texts if source_key.search(key) and text not in targets]
    if moves and len(targets) != 1:
        return []
    return _removals([each for each in sources if "\n" not in each], "".join(targets), "")


def by_script(call: Call, script: Script, result: Result, written_by: Callable[[str], list[str]]) -> Removals:
    found = Removals([], [], [])
    if not any(is_removal(each) or _APPLIES_PATCH.match(each.text) for each in script.commands):
        return found
    ending = _Ending(call, script, result)
    for number, (command, folder) in enumerate(_with_folders(script)):
        if _APPLIES_PATCH.match(command.text):
            asked = [] if folder is None else _in_patch(script.text, folder)
            done = [] if ending.failure or not ending.has_run(number) else asked
        else:
            asked = _asked_of_shell(command, folder)
            done = [each for each in asked if ending.has_run(number) and not ending.objects_to(command, each)]
        found.done.extend(done)
        found.failed.extend(each.path for each in asked if each not in done)
        found.remade[:] = [path for path in found.remade if not any(part_covered(each.path, path) for each in done)]
        if not asked and found.done:
            written = (normpath(join(folder or "", path)) for path in written_by(command.text))
            found.remade.extend(path for path in written if any(part_covered(each.path, path) for each in found.done))
    return found


class _Ending:
    """What a script's result shows of each of its commands."""

    def __init__(self, call: Call, script: Script, result: Result) -> None:
        self._script = script
        self.failure: Failure | None = failure_of(call, result)
        output = self.failure.output if self.failure else result.text[-_READ:]
        self._complaints: list[tuple[str, str]] = _COMPLAINT.findall(output)
        self._is_unfinished = result.partial or bool(cue("work", "running").search(result.text[:200]))
        self._has_started = not is_refusal(result) and (
            not self.failure
            or bool(self._complaints and not self.failure.error.lower().startswith("error"))
            or bool(cue("work", "exit_code").search(result.text) or reports.shows_failure(output))
        )

    def has_run(self, number: int) -> bool:
        commands = self._script.commands
        if not self._has_started or commands[number].after in ("||", "|") or self._said_by("cd"):
            return False
        if not (self.failure or self._is_unfinished):
            return True
        if len(self._script.work) == 1 and not self._said_by(commands[number].program):
            return False  # There is nothing else to blame.
        stops_early = self._is_unfinished or (self.failure and self.failure.stopped) or "set -e" in self._script.text
        first = 0 if stops_early else max(n for n in range(number + 1) if commands[n].after == ";")
        return all(self._cannot_have_failed(command) for command in commands[first:number])

    def objects_to(self, command: Command, removal: Removal) -> bool:
        """`rm` goes on after a file that it cannot remove. Git and `mv` are taken to have done all or nothing."""
        if command.program == "git":
            return bool(self._said_by("fatal", "error"))
        said = self._said_by(command.program, "sudo")
        names = [basename(each.path) for each in _asked_of_shell(command, "")]
        if command.program == "rm" and all(any(name in line for name in names) for line in said):
            return any(basename(removal.path) in line for line in said)
        return bool(said)

    def _cannot_have_failed(self, command: Command) -> bool:
        complains = self._said_by(*(("fatal", "error") if command.program == "git" else (command.program,)))
        return (command.program in ("cd", "set", "mkdir") or is_removal(command)) and not complains

    def _said_by(self, *programs: str) -> list[str]:
        return [words for program, words in self._complaints if program in programs]


def _with_folders(script: Script) -> Iterator[tuple[Command, str | None]]:
    """Each command with the folder that it runs in, if that is known. A `cd` from the root is to the project's own."""
    folder: str | None = ""
    for command in script.commands:
        if command.program == "cd":
            entered = "".join(_words(command.text)[1:2])
            if entered.startswith(("/", "~")):
                folder = ""
            else:
                folder = (
                    None if folder is None or not entered or _NOT_LITERAL.search(entered) else join(folder, entered)
                )
        yield command, folder
        if command.text.count(")") > command.text.count("("):  # the end of a subshell
            folder = ""


def _asked_of_shell(command: Command, folder: str | None) -> list[Removal]:
    if folder is None or not (match := _REMOVES.match(command.text)):
        return []
    words = _words(_REDIRECTION.sub("", match["rest"]).rstrip(") "))
    if any(map(_DOUBTFUL_OPTION.fullmatch, words)):
        return []
    operands = [word for word in words if word and not word.startswith("-")]
    if not match["program"].endswith("mv"):
        return _removals(operands, "", folder)
    return _removals(operands[:-1], operands[-1], folder) if operands else []


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text, comments=True)
    except ValueError:  # A quotation mark is not closed.
        return []


def _in_patch(text: str, folder: str = "") -> list[Removal]:
    pairs = (match.groups()[(match.lastindex or 0) - 2 :][:2] for match in _IN_PATCH.finditer(text))
    return [
        Removal(normpath(join(folder, path.strip())), target and normpath(join(folder, target.strip())))
        for path, target in pairs
    ]


def _removals(sources: list[str], target: str, folder: str) -> list[Removal]:
    def target_of(source: str) -> str:
        is_file_to_folder = bool(splitext(source)[1]) and "." not in basename(target)
        is_into = len(sources) > 1 or "*" in source or basename(target) in ("", ".", "..") or is_file_to_folder
        return target and normpath(join(folder, target)) + "/" * is_into

    literal = (source for source in sources if not _NOT_LITERAL.search(source))
    return [Removal(normpath(join(folder, source)), target_of(source)) for source in literal]
