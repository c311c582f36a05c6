from datetime import UTC, datetime

import pytest

from recapper.errors import InputError
from recapper.formats.times import parse_time

SPELLINGS = {
    "2024-05-08T09:03:00+00:00": [
        "2024-05-08T09:03:00Z",
        " 2024-05-08 09:03 ",
        "2024-05-08t09:03:00z",
        "2024-05-08 09:03:00 UTC",
        "2024/5/8 9:03",
        "2024.05.08 09:03",
        "20240508090300",
        "2024年5月8日 9:03",
        "2024年5月8日 星期三 上午9点03分",
        "２０２４年５月８日　９：０３",
        "May 8th, 2024 at 9:03 AM",
        "Wed, 08 May 2024 09:03:00 GMT",
        1715158980,
        1715158980000,
        1715158980.0,
        "1715158980",
        "1715158980000",
        datetime(2024, 5, 8, 9, 3, tzinfo=UTC),
        datetime.fromisoformat("2024-05-08T09:03"),
    ],
    "2024-05-08T21:03:00+00:00": ["8 May 2024 9:03 pm", "2024年5月8日晚上9:03", "2024/5/8 下午9:03"],
    "2024-05-08T09:03:00+08:00": [
        "2024-05-08T09:03+08:00",
        "Wed, 08 May 2024 09:03:00 +0800",
        "2024/5/8 9:03 UTC+8",
        "Wed May 08 2024 09:03:00 GMT+0800",
    ],
    "2024-05-08T09:03:00-07:00": ["Wed, 08 May 2024 09:03:00 PDT"],
    "2024-05-13T00:00:00+00:00": ["2024-05-13", "20240513", "13/05/2024", "5/13/2024", "13.05.2024"],
    "2023-11-26T15:06:40+00:00": ["1701011200000"],  # also an ISO time in the year 1701
}


@pytest.mark.parametrize(("value", "iso"), [(value, iso) for iso, values in SPELLINGS.items() for value in values])
def test_spellings_give_the_same_time_and_keep_its_offset(value, iso):
    assert parse_time(value).isoformat() == iso


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2024", "day or the month first"),
        ("01.02.2024 09:03", "day or the month first"),
        ("09:03", "lacks"),
        ("May 2024", "lacks"),
        ("8 May 9:03", "lacks"),
        ("24/05/13", "lacks"),
        ("2024-05-08 09:03 CST", "zone CST"),
        ("2024-02-30", "cannot be read"),
        ("2024-13-01", "cannot be read"),
        ("2024/5/8 9:03 +9900", "cannot be read"),
        ("yesterday", "cannot be read"),
        ("", "cannot be read"),
        (float("nan"), "cannot be read"),
        (1e30, "cannot be read"),
        (True, "cannot be read"),
        (None, "cannot be read"),
    ],
)
def test_an_unclear_time_is_refused_with_its_value_and_the_fix(value, cause):
    with pytest.raises(InputError, match=f"{cause}.*ISO 8601") as caught:
        parse_time(value)
    assert repr(value) in str(caught.value)
