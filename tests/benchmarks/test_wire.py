"""The judge must be able to find fault, or a row of zeros would mean nothing."""

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of bpe_openai, as it loads

SYSTEM, USER = {"role": "system", "content": "Help."}, {"role": "user", "content": "Where is it?"}
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Here."}


@pytest.mark.parametrize(
    ("messages", "fault"),
    [
        ([SYSTEM, USER, CALL, RESULT], None),
        ([SYSTEM], "no opening user turn"),
        ([CALL, RESULT], "no opening user turn"),
        ([USER, SYSTEM], "a late system message"),
        ([USER, RESULT], "a result with no call"),
        ([USER, CALL], "a call with no result"),
        ([USER, CALL, USER, RESULT], "a call with no result"),
        ([USER, {"role": "assistant", "content": " "}], "a blank message"),
    ],
)
def test_faults(wire, messages, fault):
    assert wire.fault(messages) == fault


def test_the_newest_message_must_come_last(wire):
    assert wire.ends_with([USER, CALL, {**RESULT, "content": "He…"}], RESULT)
    assert wire.ends_with([{"role": "user", "content": "Notes.\n\nWhere is it?"}], USER)
    assert not wire.ends_with([USER], RESULT)
    assert not wire.ends_with([SYSTEM], USER)


def test_only_a_shared_start_is_priced_as_cached(wire):
    start, rest = wire.tokens([SYSTEM, USER]), wire.tokens([CALL, RESULT])
    assert wire.price([SYSTEM, USER, CALL, RESULT], [SYSTEM, USER]) == pytest.approx(0.1 * start + 1.25 * rest)
    assert wire.price([SYSTEM, USER], [USER]) == 1.25 * start


def test_a_whole_request_cache_serves_nothing_once_the_end_of_a_request_has_changed(wire):
    request, changed = [SYSTEM, USER, CALL, RESULT], [SYSTEM, {**USER, "content": "Where is it? Some excerpts."}]
    assert wire.price_whole(request, [[SYSTEM, USER], changed]) == wire.price(request, [SYSTEM, USER])
    assert wire.price_whole(request, [changed]) == 1.25 * wire.tokens(request) > wire.price(request, changed)
