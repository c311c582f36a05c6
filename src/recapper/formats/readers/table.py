"""A helpdesk's CSV, with a row for each message. Its columns are known by their headings, in English or Chinese."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from recapper.errors import InputError
from recapper.formats.intake import MAX_CHARACTERS
from recapper.formats.readers import transcript
from recapper.formats.readers.saved import NotAConversationError, Request, SavedConversation, left_out
from recapper.formats.readers.speakers import role_of
from recapper.formats.readers.utterances import Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

# Each column's usual headings, the likeliest first, in lower case and without spaces or punctuation.
_HEADINGS = {
    "text": "text message content body messagetext messagecontent messagebody utterance comment commentbody "
    "内容 消息内容 聊天内容 对话内容 会话内容 消息 文本 正文 內容 訊息 訊息內容",
    "speaker": "speaker sender author from sendername authorname speakername username name user "
    "发言人 发送者 发送人 发送方 说话人 发言者 昵称 姓名 用户 發言人 發送者",
    "role": "role authortype sendertype speakertype authorrole senderrole usertype direction 角色 身份 发送方类型",
    "time": "timestamp time datetime createdat sentat created sent 时间 发送时间 消息时间 创建时间 時間",
    "date": "date 日期",
    "conversation": "conversationid ticketid sessionid chatid threadid dialogueid caseid conversation ticket "
    "ticketnumber session 会话id 会话编号 对话id 对话编号 工单号 工单id 工单编号 会话 工单",
}
_NO_ROLES = (
    "The table does not tell the customer from the staff, so the roles are guessed. "
    "To set them, give a 'role' column with 'customer' or 'agent'."
)
_DELIMITERS = ",;\t"
_OPENING = 10_000  # characters
_MOST_TITLES = 10  # rows above the headings


@dataclass(frozen=True)
class _Header:
    line: int  # from 1
    titles: int  # how many lines with words are above it
    delimiter: str
    headings: list[str]
    columns: dict[str, int]


def claims(text: str) -> bool:
    return _header(text) is not None


def read(text: str, order: DateOrder | None) -> list[SavedConversation]:
    if not (header := _header(text)):
        raise InputError("The table needs a column for the speaker and one for the text.")
    conversations: dict[str, list[Utterance]] = {}
    name, unread, textless = "", set[int](), 0
    for line, row in _rows(text, header):
        cells = {column: row[index] for column, index in header.columns.items() if index < len(row)}
        name = cells.get("conversation") or name  # a spreadsheet's merged cell is saved in its first row alone
        if cells.get("text"):
            conversations.setdefault(name, []).append(_utterance(line, cells))
            unread.update(index for index, cell in enumerate(row) if cell)
        elif any(row):
            textless += 1
    if not conversations:
        raise InputError(f"The table has headings on line {header.line}, and no messages below them.")
    others = [repr(header.headings[index]) for index in sorted(unread - set(header.columns.values()))]
    warnings = [f"Left out these columns: {', '.join(others)}."] if others else []
    warnings += left_out(header.titles, "lines above the headings")
    warnings += left_out(textless, "rows with no text")
    times = TimeReader([each.time for utterances in conversations.values() for each in utterances], order)
    return [SavedConversation(partial(_request, rows, times, warnings), name) for name, rows in conversations.items()]


def refusal(text: str) -> NotAConversationError | None:
    """For a table in which only some of the headings are known."""
    if not (header := next((row for row in _top_rows(text) if row.columns and len(row.headings) > 1), None)):
        return None
    lacking = " or ".join(map(repr, _lacking(header)))
    headings = ", ".join(map(repr, header.headings))
    return NotAConversationError(
        f"The table has no {lacking} column. Its headings, on line {header.line}, are {headings:.300}. "
        "Rename or add columns, so that it has 'speaker' and 'text'. "
        "It may also have 'time', 'role' (customer or agent) and 'conversation', without which all rows are one chat."
    )


def _header(text: str) -> _Header | None:
    return next((row for row in _top_rows(text) if not _lacking(row)), None)


def _lacking(header: _Header) -> list[str]:
    has = {"speaker": bool(header.columns.keys() & {"speaker", "role"}), "text": "text" in header.columns}
    return [column for column, found in has.items() if not found]


def _top_rows(text: str) -> Iterator[_Header]:
    """Each line that may hold the headings, as each delimiter divides it."""
    numbered = enumerate(lines_of(text[:_OPENING]), 1)
    worded = ((number, line) for number, line in numbered if any(map(str.isalnum, line)))
    for titles, (number, line) in enumerate(islice(worded, _MOST_TITLES + 1)):
        if transcript.opens_message(line):  # any table below is one that was pasted into a chat
            return
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                headings = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
                yield _Header(number, titles, delimiter, headings, _columns(headings))


def _columns(headings: list[str]) -> dict[str, int]:
    """A remark in brackets, as in "Time (UTC)", is no part of a heading."""
    plain = [re.sub(r"\(.*\)|[\W_]", "", unicodedata.normalize("NFKC", heading)).casefold() for heading in headings]
    found = {column: [plain.index(n) for n in names.split() if n in plain] for column, names in _HEADINGS.items()}
    return {column: indexes[0] for column, indexes in found.items() if indexes}


def _rows(text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """The rows below the headings, each with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    lines = islice(io.StringIO(text, newline=None), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    start = header.line + 1
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row[len(header.headings) :]):
                raise InputError(
                    f"Line {start} has more cells than there are headings. "
                    f"Put quotes around text that holds {header.delimiter!r}."
                )
            if any(row) and len(row) <= header.columns["text"]:
                raise InputError(f"Line {start} ends before its text. Put quotes around text of many lines.")
            if row != header.headings:
                yield start, row
            start = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'Line {start} is not valid CSV: {error}. Write a quote inside quotes as "".') from error


def _utterance(line: int, cells: dict[str, str]) -> Utterance:
    speaker, side = cells.get("speaker", ""), cells.get("role", "")
    if not (speaker or side):
        raise InputError(f"Line {line} has a text and no speaker. Fill the speaker in, or remove the row.")
    time = " ".join(filter(None, [cells.get("date"), cells.get("time")]))
    return Utterance(line, speaker or side, cells["text"], time, side if speaker or role_of(side) else "")


def _request(rows: list[Utterance], times: TimeReader, warnings: list[str]) -> Request:
    """Rows are put in order of time where they all have one, since many helpdesks list the newest first."""
    with suppress(InputError):
        moments = {row.line: times.read(row.time) for row in rows}
        newest_first = moments[rows[0].line] > moments[rows[-1].line]
        rows = sorted(rows[::-1] if newest_first else rows, key=lambda row: moments[row.line])
    rows = _with_roles_filled(rows)
    return request_of(rows, times, [*warnings, _NO_ROLES] if _lacks_roles(rows) else warnings)


def _lacks_roles(rows: list[Utterance]) -> bool:
    """Several people speak, and neither an agent nor a single customer is named. Some helpdesks call staff 'user'."""
    sides = [role_of(role) or role_of(speaker) for speaker, role in {(row.speaker, row.role) for row in rows}]
    return len(sides) - sides.count("system") > 1 and "assistant" not in sides and sides.count("user") != 1


def _with_roles_filled(rows: list[Utterance]) -> list[Utterance]:
    """A blank cell takes the role from the speaker's other rows, where those agree."""
    given: dict[str, dict[str | None, str]] = {}
    for row in rows:
        if row.role and (side := role_of(row.role)) != "system":
            given.setdefault(row.speaker.casefold(), {})[side] = row.role
    agreed = {speaker: role for speaker, sides in given.items() if len(sides) == 1 for role in sides.values()}
    return [replace(row, role=row.role or agreed.get(row.speaker.casefold(), "")) for row in rows]
