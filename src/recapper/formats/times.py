"""Times as people type them and programs write them. Nothing is guessed."""

import re
import reprlib
import unicodedata
from datetime import UTC, datetime, timedelta, timezone

from recapper.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_TEXT = re.compile(r"(?:[0-9]{9,10}|[0-9]{13})(?:\.[0-9]+)?")
_FIRST_MILLISECONDS = 10**11  # the year 5138 in seconds, and 1973 in milliseconds
_LONGEST = 80

_YEAR_FIRST = re.compile(r"\W*(?:[A-Za-z]+\W+)?\d{4}")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(\d+) ?年 ?(\d+) ?月 ?(\d+) ?[日号]?": r"\1-\2-\3 ",
        r"\(?(?:星期|周)[一二三四五六日天]\)?": " ",
        r"(\d+)[点时](\d+)分(\d+)秒": r"\1:\2:\3",
        r"(\d+)[点时](\d+)分?": r"\1:\2",
        r"(\d+)[点时]": r"\1:00",
        r"(?:凌晨|早上|上午) ?([\d:]+)": r" \1 am",
        r"(?:下午|晚上(?! ?12)) ?([\d:]+)": r" \1 pm",
        r"(?i)(?:UTC|GMT) ?(?=[+-]\d)": "",  # dateutil would read UTC+8 as POSIX does, eight hours behind
    }.items()
]
# The zone names of RFC 2822, but for CST, which is also China's.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
# Whatever a text leaves out is filled from a default, so two defaults that differ expose it.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class _UnclearError(Exception):
    """The text is a time, but could be more than one."""


def parse_time(value: str | int | float | datetime) -> datetime:
    """An aware time that keeps the offset given. A time with no offset is taken as UTC."""
    try:
        time = _parse(value)
        return time.replace(tzinfo=UTC) if time.utcoffset() is None else time
    except _UnclearError as error:
        cause = str(error)
    except (ValueError, ArithmeticError):
        cause = "cannot be read"
    shown = repr(value[:_LONGEST]) if isinstance(value, str) else reprlib.repr(value)
    raise InputError(f"The time {shown} {cause}. Write it as ISO 8601, such as 2024-05-08T09:03:00+08:00.")


def _parse(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _EPOCH + (timedelta(seconds=value) if value < _FIRST_MILLISECONDS else timedelta(milliseconds=value))
    if not isinstance(value, str) or len(text := value.strip()) > _LONGEST:
        raise ValueError
    if _EPOCH_TEXT.fullmatch(text):
        return _parse(float(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelled_out(unicodedata.normalize("NFKC", text))


def _spelled_out(text: str) -> datetime:
    from dateutil.parser import parse

    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    time, other = (parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS)
    if time != other or str(time.year) not in text:
        raise _UnclearError("lacks a four-digit year, a month or a day")
    if not _YEAR_FIRST.match(text) and time != parse(text, default=_DEFAULTS[0], tzinfos=_zone, dayfirst=True):
        raise _UnclearError("could have the day or the month first")
    return time


def _zone(name: str | None, seconds: int | None) -> timezone:
    if seconds is not None or name is None:
        return timezone(timedelta(seconds=seconds or 0))
    if name not in _ZONES:
        raise _UnclearError(f"has the zone {name} in place of an offset")
    return timezone(timedelta(hours=_ZONES[name]))
