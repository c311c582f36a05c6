"""The files that calls read and changed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from posixpath import join, normpath
from typing import ClassVar, NamedTuple

from recapper.messages import Call, Result
from recapper.notes.attempts.outcomes import is_refusal, why_failed
from recapper.notes.calls import is_named, leaves
from recapper.notes.files.edits import edit_in, tree_revert_in
from recapper.notes.files.removals import Removal, Removals, asked_of_tool, by_script, is_removal
from recapper.notes.shell import script_of
from recapper.notes.stream import Step
from recapper.store.notes import Note
from recapper.text.language import cue
from recapper.text.sentences import sentences

_EXTENSIONS = (
    "py|pyi|pyx|ipynb|js|jsx|mjs|ts|tsx|vue|go|rs|java|kt|swift|c|h|cc|cpp|hpp|cs|rb|php|sh|sql|html|css|xml|json|jsonl"
    "|yaml|yml|toml|ini|cfg|conf|lock|md|mdc|rst|txt|csv|log|pdf|docx|xlsx"
)
_NAME = rf"[\w.-]*\w\.(?:{_EXTENSIONS})|(?:Docker|Make|Gem|Jenkins|Proc)file|\.[a-z]+rules"
_FOLDER = r"(?<![\w./:@*-])(?<!from )(?<!import )(?:~|\.{0,2})/?(?:[\w.-]++/)*+"
_MENTIONED = re.compile(rf"{_FOLDER}(?:{_NAME})(?![\w(/]|\.\w)")
# With any extension it may as well be `self.limit`, so it is a path only where nothing else can stand.
_PATH = rf"{_FOLDER}(?:{_NAME}|[\w.-]*\w\.[a-z]\w*)(?![\w(/]|\.\w)"
_MAYBE_PATH = re.compile(_PATH)
_STRING = r"'[^']*'|" + r'"(?:[^"\\]|\\.)*"'  # as a shell quotes it
_OPERANDS = re.compile(
    rf"""(?:^|[;&|]\ *)(?:cat|nl|head|tail|sed|rm|touch|tee|mv|cp)\ (?!=)((?:{_STRING}|[^'"\n;&|])*+)
      | ^(?:\*\*\*\ \w+\ File:|\+\+\+)\ (.*)""",
    re.VERBOSE | re.MULTILINE,
)
# Each alternative captures text in which every path is written to.
_WRITTEN = re.compile(
    rf"""(?:(?<![-=>a-z])>>?|^\+\+\+|File:)\s*["']?({_PATH})
      | (?:^|[;&|]|\bgit|\bsudo)\ *(?:checkout|restore|rm|touch|tee|mv|cp(?:\ -\w+)*\ \S+)\ ([^\n;&|<]*)
      | \bsed\ -\w*i(?:[^'"\n;&|]{{0,20}}+(?:{_STRING}))*+([^\n;&|]*)
      | \bopen\(["']({_PATH})["'],\s*["'][wa]""",
    re.VERBOSE | re.MULTILINE,
)
_WRITE_MODE = r"""\s*(?:mode=)?["'](?:[wa]|r\+)"""
_WRITES_TO_VARIABLE = re.compile(rf"""\bopen\([\w.]+,{_WRITE_MODE}|\.write_text\(|\bwriteFile(?:Sync)?\(\w""")
_WRITTEN_BY_NAME = re.compile(
    rf"""\b(?:open(?=\([^,\n]{{1,300}},{_WRITE_MODE})|writeFile(?:Sync)?)\(["']({_PATH})["']"""
)
_QUOTED_PATH = re.compile(rf"""["']({_FOLDER}(?:{_NAME}))["']""")
_CHANGE_OF_FOLDER = re.compile(r"(?:^|[;&(] *)cd +([^\s;&]+)", re.MULTILINE)
_FILTER = re.compile(r"\| *e?grep [^|;&>\n]*")  # its pattern is no file
# These name a branch, or change only git's index.
_GIT_ALONE = re.compile(
    r"\bgit (?:checkout (?:-[bB]|--orphan)|switch|branch|restore --staged(?! --worktree)) [^|;&\n]*"
)
_DIFF_SIDE = re.compile(r"^diff --git .*|(?<=^--- )a/|(?<=^\+\+\+ )b/", re.MULTILINE)  # a/ and b/ are no folders
_READS = re.compile(r"(?:^|[;&] *)(?:cat|nl|head|tail|less|sed -n|view|open|read|type|Get-Content)(?: |$)")
_FILE_CONTENT = re.compile(
    r"^(?=(?>.*?\bcat\b).*>|.*\btee\b)(.*<<-? ?['\"]?(\w+).*)\n(?s:.*?)(?:^\2$|\Z)", re.MULTILINE
)
_PATH_KEY = re.compile(r"(?:^|_|(?-i:(?=[A-Z][a-z])))(?:file(?:_?name|_?path)?|path)s?$|路径|文件名?$", re.IGNORECASE)
_COMMAND_KEY = re.compile(r"command|cmd|script|code|patch|input|命令|^$")
_TEXT_KEY = re.compile(r"contents?|(?:file_?)?text|内容", re.IGNORECASE)
_NOT_SOURCE = re.compile(r"\.(?:mdc?|rst|txt|log|out|csv|jsonl?|xml|html|pdf|docx|xlsx)$")
_ADDS = re.compile(r"append|insert|追加|插入", re.IGNORECASE)
_SCANNED = 20_000
_MOST, _MOST_REMOVED = 20, 100  # of one call


@dataclass(frozen=True, kw_only=True)
class FileAccess(Note):
    RECORD_TYPE: ClassVar[str] = "file"

    read: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    scripted: tuple[str, ...] = ()  # that a script may write to, if it is run
    edit: str = ""  # what was changed, where the call shows it
    shown: bool = False  # the call showed the text of the files that it read, so they were there
    removed: tuple[str, ...] = ()  # the files, folders and patterns that it deleted or moved, in order
    targets: tuple[str, ...] = ()  # for each of those, where it went. Empty for one that was deleted
    remade: tuple[str, ...] = ()  # written again by the same script, after they were removed
    reverts_tree: bool = False  # `edit` may have undone any earlier change

    @property
    def removals(self) -> list[Removal]:
        return list(map(Removal, self.removed, self.targets))

    @property
    def rank(self) -> int | None:
        return self.position if self.changed or self.removed or self.reverts_tree else None


class Files(NamedTuple):
    """Each list ends with the file that was touched last."""

    read: list[str]
    changed: list[str]


def quote_files(steps: Iterable[Step]) -> Iterator[FileAccess]:
    for entry, call, result, _ in steps:
        if (revert := tree_revert_in(call)) and _may_have_written(call, result, why_failed(call, result)):
            yield FileAccess(position=entry.position, edit=revert, reverts_tree=True)
        mentioned, written = _paths(call)
        why = why_failed(call, result) if mentioned else None
        done, failed, remade = _removals(call, result)
        if done or (mentioned and (written or not (why and cue("work", "missing").search(why)))):
            changed = written if _may_have_written(call, result, why) else []
            beside = _written_beside(call) if failed else []
            changed = [path for path in changed if normpath(path) not in failed or path in beside]
            read = [path for path in mentioned if path not in written]
            yield FileAccess(
                position=entry.position,
                read=tuple(read[:_MOST]),
                changed=tuple(changed[:_MOST]),
                scripted=tuple(path for path in _paths_scripted(call) if path not in written)[:_MOST],
                edit=edit_in(call) if changed else "",
                shown=not (why or written) and _shows_files(call),
                removed=tuple(each.path for each in done[:_MOST_REMOVED]),
                targets=tuple(each.target for each in done[:_MOST_REMOVED]),
                remade=tuple(remade[:_MOST]),
            )


def _removals(call: Call, result: Result) -> Removals:
    if (script := script_of(call)) and not is_named(call, "writes"):
        return by_script(call, script, result, _written_by)
    asked = asked_of_tool(call)
    return Removals(asked if asked and _may_have_written(call, result, why_failed(call, result)) else [], [], [])


def _written_by(command: str) -> list[str]:
    return paths_written(Call("", "shell", command))


def _written_beside(call: Call) -> list[str]:
    """The files that a script writes by other commands than those that remove."""
    commands = script.commands if (script := script_of(call)) else ()
    return [path for each in commands if not is_removal(each) for path in _written_by(each.text)]


def _may_have_written(call: Call, result: Result, why: str | None) -> bool:
    """A script may write a file and then fail in running it. One command or edit that fails changes nothing."""
    script = script_of(call)
    if is_refusal(result):
        return False
    if script and not is_named(call, "writes"):
        return not (why and len(script.commands) == 1)
    opening = _MAYBE_PATH.sub("", "".join(sentences(result.text.lstrip()[:200])[:1]))
    doubts = (cue("work", "error"), cue("work", "stopped"), cue("facts", "denial"))
    return not (why or any(doubt.search(opening) for doubt in doubts))


def files_in(touches: Iterable[FileAccess]) -> Files:
    order: dict[str, bool] = {}
    for touch in sorted(touches, key=lambda touch: touch.position):
        for path in (*touch.read, *touch.changed):
            order[path] = order.pop(path, False) or path in touch.changed
    return Files(
        [path for path, changed in order.items() if not changed], [p for p, changed in order.items() if changed]
    )


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(_MENTIONED.findall(text[:_SCANNED])))


def paths_read(call: Call) -> list[str]:
    """The files whose text a call shows, as a tool for reading does, or `cat` in a shell."""
    mentioned, written = _paths(call)
    return mentioned if _shows_files(call) and not written else []


def _shows_files(call: Call) -> bool:
    commands = [value for key, value in leaves(call.data) if _COMMAND_KEY.search(key) and isinstance(value, str)]
    return is_named(call, "reads") or any(_READS.search(command[:_SCANNED]) for command in commands)


def reads_source(call: Call) -> bool:
    """Whether it shows a file that is, by its name, neither prose, a log nor data."""
    return any(not _NOT_SOURCE.search(path) for path in paths_read(call))


def paths_written(call: Call) -> list[str]:
    """The files that a call sets out to change."""
    return _paths(call)[1]


def paths_changed(step: Step) -> list[str]:
    """The files that a call did change, as far as its result shows."""
    return [path for access in quote_files([step]) for path in access.changed] if paths_written(step.call) else []


def writes_whole_file(call: Call) -> bool:
    """Whether its arguments hold all the new text of a file, and not a line or two."""
    texts = (value for key, value in leaves(call.data) if _TEXT_KEY.fullmatch(key) and isinstance(value, str))
    return any(text.count("\n") > 2 for text in texts) and not _ADDS.search(call.name) and bool(paths_written(call))


def is_same_file(one: str, other: str) -> bool:
    """A file may be named from the root in one call, and from the working directory in the next."""
    shorter, longer = sorted((normpath(one), normpath(other)), key=len)
    return shorter == longer or (longer.startswith(("/", "~")) and longer.endswith(f"/{shorter}"))


def _paths(call: Call) -> tuple[list[str], list[str]]:
    """Those that it mentions, and those of them that it writes."""
    arguments = [(key, value) for key, value in leaves(call.data) if isinstance(value, str)]
    named = [value for key, value in arguments if _PATH_KEY.search(key) and re.fullmatch(r"[^\n]{0,300}\w", value)]
    commands = [value[:_SCANNED] for key, value in arguments if _COMMAND_KEY.search(key)]
    verb = next((command for command in commands if command.isidentifier()), call.name)  # an editor's "view"
    run = [_FILE_CONTENT.sub(r"\1", command) for command in commands]  # what is only written into a file is not run
    run = [_DIFF_SIDE.sub("", _GIT_ALONE.sub("", _FILTER.sub("", command))) for command in run]
    in_commands = dict.fromkeys(path for command in run for path in (*paths_in(command), *_operands(command)))
    targets = ("".join(found) for command in run for found in _WRITTEN.findall(command))
    written = [path for target in targets for path in _MAYBE_PATH.findall(target) if path in in_commands]
    edited = named if cue("work", "writes").search(verb) else []
    if folder := _subfolder(run):
        in_commands = dict.fromkeys(normpath(join(folder, path)) for path in in_commands)
        written = [normpath(join(folder, path)) for path in written]
    return list(dict.fromkeys([*named, *written, *in_commands])), list(dict.fromkeys([*edited, *written]))


def _subfolder(commands: list[str]) -> str:
    """The folder that a script enters before it names any file. `cd demo; touch setup.py` is not the project's own."""
    script = "\n".join(commands)
    changes = list(_CHANGE_OF_FOLDER.finditer(script))
    if len(changes) != 1 or paths_in(script[: changes[0].start()]):
        return ""
    return changes[0][1] if re.fullmatch(r"\w[\w./-]*", changes[0][1]) else ""


def _paths_scripted(call: Call) -> list[str]:
    """The paths that a script may write to. Only running it can show which of them it changes."""
    found: list[str] = []
    for text in (value[:_SCANNED] for _, value in leaves(call.data) if isinstance(value, str)):
        found += (_QUOTED_PATH if _WRITES_TO_VARIABLE.search(text) else _WRITTEN_BY_NAME).findall(text)
    return list(dict.fromkeys(found))


def _operands(command: str) -> list[str]:
    """The paths that are given to a program for files, or that a patch names."""
    given = " ".join(map("".join, _OPERANDS.findall(command)))
    return _MAYBE_PATH.findall(re.sub(_STRING, " ", given))
