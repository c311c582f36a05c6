"""Plain transcripts, in which a speaker's label opens each message."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from recapper.errors import InputError
from recapper.formats.times import parse_time
from recapper.messages import Message

_LABELS = {
    "user": "user customer client human caller guest visitor buyer me you "
    "用户 用戶 客户 客戶 顾客 顧客 买家 買家 访客 訪客 使用者 我",
    "assistant": "assistant agent ai bot chatbot support operator representative advisor seller chatgpt claude "
    "客服 人工客服 智能客服 在线客服 助手 ai助手 助理 坐席 座席 机器人 機器人 卖家 賣家 商家",
    "system": "system 系统 系統",
}
_ROLES = {label: role for role, labels in _LABELS.items() for label in labels.split()}
_FIELDS = ("role", "content")  # these alternate in YAML as two speakers would

_LABELLED = re.compile(
    r"""
    (?P<indent>\s*+) (?:\#{1,6}\ |[-*]\ )?
    (?: \*{0,2} [\[【(（] (?P<time>(?=[^\]】)）]{0,60}\d)[^\]】)）]{4,60}) [\]】)）] \*{0,2} \s*+
      | (?P<bare_time>\d{4}[-/]\d\d?[-/]\d\d?[ T]\d\d?:\d\d(?::\d\d)?) \s++ )?
    (?P<bold>\*\*|__)? [\[【]? (?P<name>[^\W\d_][\w .'-]{0,23}?) [\]】]?
    (?: \ ?[(（\[] (?P<aside>[^)）\]]{1,40}) [)）\]] )?
    (?(bold) (?: (?P=bold)\ ?[:：] | \ ?[:：](?P=bold) ) | \s?[:：](?!//) )
    """,
    re.VERBOSE,
)
_LINE_END = re.compile(r"\r\n?|\n")
_FENCE = re.compile(r"```[\w+-]*$")
_YEAR = re.compile(r"\d{4}")
_TITLE = re.compile(r"#.{0,120}|.{0,100}[^.?!。？！]")
_MOST_TITLES = 2


class NotAConversationError(InputError):
    """The text is not laid out as a transcript. It may well be a plain document."""


@dataclass(frozen=True, slots=True)
class _Label:
    line: int  # from 0
    indent: int
    name: str
    time: str | None
    aside: str | None
    rest: str

    @property
    def speaker(self) -> str:
        return self.name.casefold()


def read_transcript(text: str) -> list[Message]:
    lines = [line.rstrip() for line in _LINE_END.split(text)]
    labels = list(_labels(lines))
    roles = _cast(labels)
    openers = _openers(labels, roles)
    if not openers:
        raise NotAConversationError(
            "No speaker labels found. Start each message with one: 'User:', 'Assistant:', '用户：' or '客服：'."
        )
    _check_titles(lines[: openers[0].line], alone=len({label.speaker for label in openers}) == 1)
    ends = [*(label.line for label in openers[1:]), len(lines)]
    return [
        _message(label, roles[label.speaker], lines[label.line + 1 : end])
        for label, end in zip(openers, ends, strict=True)
    ]


def _labels(lines: list[str]) -> Iterator[_Label]:
    """Every line outside fenced code that is shaped like the start of a message."""
    code = _fenced(lines)
    for number, line in enumerate(lines):
        if number not in code and (match := _LABELLED.match(line)):
            indent, time = len(match["indent"].expandtabs()), match["time"] or match["bare_time"]
            yield _Label(number, indent, match["name"].strip(), time, match["aside"], line[match.end() :])


def _fenced(lines: list[str]) -> set[int]:
    """Only a bare fence closes a block, so one that is left open does not swallow the messages after it."""
    inside: set[int] = set()
    start = None
    for number, line in enumerate(lines):
        if start is not None and line.strip() == "```":
            inside.update(range(start + 1, number))
            start = None
        elif line.count("```") == 1 and _FENCE.search(line):
            start = number
    return inside


def _cast(labels: list[_Label]) -> dict[str, str]:
    """Each speaker's role. Unknown names fill the sides that no known label takes, if just two speakers take turns."""
    speakers = [label.speaker for label in labels if _ROLES.get(label.speaker) != "system"]
    if {_ROLES.get(speaker) for speaker in speakers} >= {"user", "assistant"}:
        return _ROLES
    counts = Counter(speaker for speaker in speakers if speaker not in _FIELDS).most_common(3)
    (one, _), (other, turns), (_, stray_turns) = [*counts, ("", 0), ("", 0), ("", 0)][:3]
    talk = [speaker for speaker in speakers if speaker in (one, other)]
    if turns < 2 or 2 * stray_turns > turns or 2 * sum(a != b for a, b in pairwise(talk)) < len(talk):
        return _ROLES
    first, second = dict.fromkeys(talk)
    if _hinted_role(first) == "assistant" or _hinted_role(second) == "user":
        first, second = second, first
    return {first: "user", second: "assistant"} | _ROLES


def _hinted_role(speaker: str) -> str | None:
    """The role in a label such as 'Support agent' or '客服小王'."""
    return next((_ROLES[word] for word in (*reversed(speaker.split()), speaker[:2]) if word in _ROLES), None)


def _openers(labels: list[_Label], roles: dict[str, str]) -> list[_Label]:
    openers: list[_Label] = []
    for label in labels:
        role = roles.get(label.speaker)
        if openers and label.indent > openers[0].indent + 1:
            continue
        if role is None and label.time and openers and openers[0].time:
            raise InputError(
                f"Line {label.line + 1}: the speaker {label.name!r} is unknown. "
                "Label the line 'User:' or 'Assistant:', or indent it if it belongs to the message above."
            )
        # Within a chat, "System: Android 14" is a customer's text, and must not become the system prompt.
        quoted = role == "system" and not label.time and openers and roles[openers[-1].speaker] != "system"
        if role and not quoted:
            openers.append(label)
    return openers


def _check_titles(lines: list[str], *, alone: bool) -> None:
    """Titles are dropped, so anything more is refused. Above a lone speaker, a labelled line may be the other one."""
    worded = [(number, line.strip()) for number, line in enumerate(lines, 1) if any(map(str.isalnum, line))]
    if len(worded) > _MOST_TITLES or any(
        not _TITLE.fullmatch(line) or (alone and _LABELLED.match(line)) for _, line in worded
    ):
        raise NotAConversationError(
            f"Line {worded[0][0]}: the text before the first speaker's label (line {len(lines) + 1}) is more than a "
            "title. Give it a label such as 'User:' or 'System:', or remove it."
        )


def _message(label: _Label, role: str, more: list[str]) -> Message:
    message: Message = {"role": role, "content": "\n".join([label.rest, *more]).strip()}
    if label.speaker not in _ROLES:
        message["name"] = label.name.replace(" ", "_")
    if label.aside:
        message["content"] = f"({label.aside}) {message['content']}"
    if label.time and not _YEAR.search(label.time):  # a time of day is no timestamp, so it stays in the text
        message["content"] = f"[{label.time}] {message['content']}"
    elif label.time:
        try:
            message["timestamp"] = parse_time(label.time).isoformat()
        except InputError as error:
            raise InputError(f"Line {label.line + 1}: {error}") from error
    return message
