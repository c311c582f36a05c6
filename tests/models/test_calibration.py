"""What a conversation learns from reported usage."""

import pytest

from recapper import Memory
from recapper.view.calibration import UsageCalibration
from support.histories import chatter


@pytest.mark.parametrize("marks", [{"server_tool_use": {"web_search_requests": 3}}, {}], ids=["marked", "unmarked"])
def test_usage_that_sums_a_servers_inner_calls_does_not_shrink_the_next_context(marks):
    with Memory(":memory:", budget=3000) as memory:
        chat, history = memory.conversation("c"), chatter(21)[:-1]
        for reported in (9000, 20_000, 900, 9000):
            assert chat.report_usage(chat.fit(history), {"input_tokens": reported, **marks})
            assert chat.fit(history).messages == history


@pytest.mark.parametrize("true_size", [lambda n: 3 * n, lambda n: n + 6000], ids=["tokenizer", "hidden tools"])
def test_a_high_count_is_believed_when_it_comes_twice(true_size):
    first = UsageCalibration().measured(2000, true_size(2000))
    assert first.true_size(2000) == 2000
    assert first.measured(2200, true_size(2200)).true_size(2200) == pytest.approx(true_size(2200), abs=1)
