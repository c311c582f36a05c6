import json
from contextlib import suppress
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recapper.errors import BadReplyError
from recapper.models import parse_json

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
PIECES = [*"{}[]\"',:\\/*#()“”\n 1-.ea", '"facts"', '"value"', "null", "```", "<think>", "</think>", "\\ud83d"]


@dataclass(frozen=True)
class Fact:
    value: str


@dataclass(frozen=True)
class Facts:
    facts: list[Fact]


@pytest.mark.parametrize(
    "reply",
    [
        '{"facts": [{"value": "138"}]}',
        'Here they are [1]:\n```json\n{"facts": [{"value": "138"}]}\n```\nThat\'s all {really}, or {}.',
        '<think>{"facts": [{"value": "a longer first guess"}]}</think>{"facts": [{"value": "138"}]}',
        "{'facts': [{'value': '138'},],}",
        '{facts: [{value: "138", note: "}"}]}',
        '{"facts": [{"value": 138}]}',
    ],
)
def test_json_as_models_write_it(reply):
    assert parse_json(reply, Facts) == Facts([Fact("138")])


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("There are none.", "no JSON"),
        ('{"facts": [{"value": "138', "cut off"),
        ("{'facts': [{'value': '}]}", "cut off"),
        ('Like {"facts": []}: {"facts": [{"value": "138"}', "cut off"),
        ('{"facts": [{"name": "张三"}]}', "value is missing"),
        ('{"facts": "张三"}', "wrong shape"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested", id="deep"),
    ],
)
def test_unusable_json_is_refused_without_being_quoted(reply, problem):
    with pytest.raises(BadReplyError, match=problem) as caught:
        parse_json(reply, Facts)
    assert "张三" not in str(caught.value)


@pytest.mark.parametrize(
    ("written", "read"), [("0<THINK>", "0<THINK>"), ("\\ud83d", "\ufffd"), ("\\ud83d\\ude00", "😀")]
)
def test_awkward_strings(written, read):
    assert parse_json(f'{{"value": "{written}"}}', Fact) == Fact(read)


@quick
@given(st.lists(st.text() | st.lists(st.sampled_from(PIECES[:-1])).map("".join), max_size=3), st.data())
def test_whole_json_is_read_exactly_and_no_prefix_of_it_is(values, data):
    reply = json.dumps({"facts": [{"value": value} for value in values]}, ensure_ascii=False)
    assert parse_json(reply, Facts) == Facts([Fact(value) for value in values])
    with pytest.raises(BadReplyError):
        parse_json(reply[: data.draw(st.integers(0, len(reply) - 1))], Facts)


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_noise_gives_storable_data_or_a_bad_reply_error(noise):
    for reply in (noise, f'{{"facts": [{noise}]}}', f'{{"facts": [{{"value": "{noise}"}}]}}'):
        with suppress(BadReplyError):
            assert all(fact.value.encode().decode() == fact.value for fact in parse_json(reply, Facts).facts)
