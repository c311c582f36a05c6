import pytest

from recapper.errors import BadReplyError, ModelError, ModelOverflowError, ModelSetupError
from recapper.flow import run, wait
from recapper.models import Model
from recapper.models.guard import COOL_DOWN, Guard
from recapper.testing import ScriptedModel
from support.loopback import DROP, HANG, Raw, error


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("step", [error(401, "Bad key"), error(404, "No model"), error(400, "Model Not Exist")])
def test_a_wrong_key_or_name_is_not_retried(provider, step, server, served, ask):
    server.script(step)
    with pytest.raises(ModelSetupError, match="Check"):
        ask(served(f"{provider}:test"))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "step",
    [
        error(400, "Your credit balance is too low to access the Anthropic API."),
        error(400, "Access denied, please make sure your account is in good standing.", code="Arrearage"),
        error(402, "Insufficient Balance"),
        error(429, "Refused.", code="billing_hard_limit_reached"),
        error(429, "Refused.", type="exceeded_current_quota_error"),
    ],
)
def test_an_empty_balance_is_named_and_not_retried(step, server, served, ask):
    server.script(step)
    with pytest.raises(ModelSetupError, match="balance"):
        ask(served())
    assert len(server.requests) == 1


@pytest.mark.parametrize("step", [error(429, "Slow down"), DROP])
def test_a_passing_failure_is_retried(step, server, served, ask, meter):
    server.script(step, "Done.")
    assert ask(served()) == "Done."
    assert (meter.calls, meter.errors) == (2, [])


def test_a_connection_left_by_another_event_loop_is_retried(ask):
    assert ask(Model(ScriptedModel(RuntimeError("Event loop is closed"), "Done."))) == "Done."


def test_retries_are_bounded(server, served, ask):
    server.script(error(529, "Overloaded"))
    with pytest.raises(ModelError, match="HTTP 529"):
        ask(served("anthropic:test", retries=1))
    assert len(server.requests) == 2


def test_a_long_retry_after_is_not_waited_for(server, served, ask):
    server.script(Raw(429, {}, {"Retry-After": 600}))
    with pytest.raises(ModelError, match="HTTP 429"):
        ask(served())
    assert len(server.requests) == 1


def test_a_silent_server_times_out_once(server, served, ask, meter):
    server.script(HANG)
    with pytest.raises(ModelError, match="timed out"):
        ask(served(timeout=0.2))
    assert meter.calls == 1


@pytest.mark.parametrize("status", [400, 401, 500])
def test_errors_repeat_neither_the_key_nor_the_prompt(status, server, served, ask):
    server.script(error(status, "sk-secret cannot send 张三", code="sk-secret", param="张三"))
    with pytest.raises(ModelError) as caught:
        ask(served(retries=0), "我叫张三")
    assert "secret" not in str(caught.value)
    assert "张三" not in str(caught.value)


@pytest.mark.parametrize(("status", "kind"), [(401, ModelSetupError), (500, ModelError)])
def test_repeated_failure_pauses_calls_and_keeps_its_class(status, kind, server, served, ask):
    server.script(error(status, "No"))
    model = served(retries=0)
    for _ in range(5):
        with pytest.raises(ModelError) as caught:
            ask(model)
        assert caught.type is kind
    assert "paused" in str(caught.value)
    assert len(server.requests) == 3


@pytest.mark.parametrize("reply", ["", ValueError("prompt is too long")])
def test_bad_replies_and_overflows_do_not_pause_calls(reply, ask):
    model = Model(ScriptedModel(*[reply] * 4, "Done."))
    for _ in range(4):
        with pytest.raises((BadReplyError, ModelOverflowError)):
            ask(model)
    assert ask(model) == "Done."


def test_after_a_cool_down_one_call_decides():
    now = 0.0
    guard = Guard("test", timeout=1, retries=0, clock=lambda: now)

    def outcome(divisor):
        try:
            return run(guard.run(lambda: wait(lambda: 1 / divisor)))
        except ModelError as failure:
            return "paused" if "paused" in str(failure) else "failed"

    assert [outcome(d) for d in (0, 0, 0, 1)] == ["failed", "failed", "failed", "paused"]
    now += COOL_DOWN
    assert [outcome(d) for d in (0, 1)] == ["failed", "paused"]
    now += COOL_DOWN
    assert [outcome(d) for d in (1, 0, 1)] == [1, "failed", 1]
