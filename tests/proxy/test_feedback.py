import threading

import anthropic
import openai
import pytest
from starlette.responses import JSONResponse

from recapper import Conversation
from recapper.proxy.replies import Feedback, StreamWatch, feedback_in
from recapper.text.tokens import estimate
from support.histories import chatter, user
from support.proxying import data, reply, stream
from support.strict import size
from support.waiting import until

FULL = [*chatter(30), user("And then?")]  # just within the budget
TOO_LONG = {"error": {"message": "This model's maximum context length is 900 tokens."}}


def openai_plain(proxy):
    proxy.chat(FULL)


def openai_stream(proxy):
    list(proxy.chat(FULL, stream=True, stream_options={"include_usage": True}).parse())


def anthropic_plain(proxy):
    proxy.anthropic.messages.create(model="m", max_tokens=9, messages=FULL)


def anthropic_stream(proxy):
    list(proxy.anthropic.messages.create(model="m", max_tokens=9, messages=FULL, stream=True))


def responses_plain(proxy):
    proxy.openai.responses.create(model="m", input=FULL)


def responses_stream(proxy):
    list(proxy.openai.responses.create(model="m", input=FULL, stream=True))


every_way = pytest.mark.parametrize(
    "ask", [openai_plain, openai_stream, anthropic_plain, anthropic_stream, responses_plain, responses_stream]
)


@every_way
def test_usage_corrects_the_count(proxy, provider, ask):
    provider.script(lambda request: reply(request, tokens=2 * size(request.messages, estimate)))
    ask(proxy)
    ask(proxy)
    first, second = (2 * size(request.messages, estimate) for request in provider.requests)
    assert second <= 1500 < first


@every_way
def test_an_overflow_is_retried_smaller(proxy, provider, ask):
    retries = proxy.metric("overflow_retries_total")
    provider.script(JSONResponse(TOO_LONG, 400), reply)
    ask(proxy)
    ask(proxy)
    refused, retried, later = (size(request.messages, estimate) for request in provider.requests)
    assert later == retried < 0.75 * refused
    assert proxy.metric("overflow_retries_total") == retries + 1


@pytest.mark.parametrize("refusal", [JSONResponse(TOO_LONG, 200), JSONResponse(TOO_LONG, 500), JSONResponse({}, 413)])
def test_an_overflow_under_another_status_is_retried(proxy, provider, refusal):
    provider.script(refusal, reply)
    response = proxy.chat(FULL)
    assert response.parse().choices[0].message.content == "ok"
    assert response.headers["x-recapper-retried"] == "true"


def test_a_second_overflow_goes_to_the_client(proxy, provider):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long: 9 > 8"}}
    provider.script(JSONResponse(error, 400))
    with pytest.raises(anthropic.BadRequestError) as refusal:
        anthropic_plain(proxy)
    assert (refusal.value.body, len(provider.requests)) == (error, 2)


def test_an_overflow_that_no_cut_cures_leaves_later_requests_whole(proxy, provider):
    provider.script(JSONResponse(TOO_LONG, 400), JSONResponse(TOO_LONG, 400), reply)
    with pytest.raises(openai.BadRequestError):
        proxy.chat(FULL, max_tokens=100_000)
    proxy.chat(FULL)
    assert provider.last.messages == FULL


def test_what_cannot_shrink_is_not_sent_again(proxy, provider):
    provider.script(JSONResponse(TOO_LONG, 400))
    with pytest.raises(openai.BadRequestError, match="maximum context length"):
        proxy.chat([user("Hi")])
    assert len(provider.requests) == 1


def test_an_overflow_inside_a_stream_makes_the_next_request_smaller(proxy, provider):
    provider.script(stream(data(TOO_LONG)), reply)
    with pytest.raises(openai.APIError, match="maximum context length"):
        openai_stream(proxy)
    openai_stream(proxy)
    refused, later = (size(request.messages, estimate) for request in provider.requests)
    assert later < 0.75 * refused


@pytest.mark.parametrize(
    "event", [{"type": "response.failed", "response": TOO_LONG}, {"type": "error", **TOO_LONG["error"]}]
)
def test_an_overflow_is_found_in_a_stream_of_the_responses_api(event):
    assert StreamWatch().news_in(data(event).encode()) == Feedback(overflow=True)


def test_a_reply_that_speaks_of_overflow_is_none(proxy, provider):
    provider.script(lambda request: reply(request, 'The "error" was: maximum context length exceeded.'))
    proxy.chat(FULL)
    assert len(provider.requests) == 1


@every_way
def test_silent_truncation_is_reported(proxy, provider, caplog, ask):
    truncations = proxy.metric("truncations_total")
    provider.script(lambda request: reply(request, tokens=300))
    ask(proxy)
    assert proxy.metric("truncations_total") == truncations + 1
    until(lambda: "seems to have dropped the rest" in caplog.text)


@pytest.mark.parametrize(("tokens", "header"), [(300, "true"), (1300, None), (0, None)])
def test_a_plain_reply_says_so_in_a_header(proxy, provider, tokens, header):
    provider.script(lambda request: reply(request, tokens=tokens))
    assert proxy.chat(FULL).headers.get("x-recapper-truncated") == header


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_usage_is_found_wherever_a_stream_is_cut(newline):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 100}}}
    end = {"type": "message_delta", "usage": {"input_tokens": 7, "cache_read_input_tokens": None}}
    events = [start, {"text": "你好", "usage": None}, end, end]
    sent = "".join(map(data, events)).replace("\n", newline).encode()
    for width in (1, 2, 7, 50):
        watch = StreamWatch()
        news = [watch.news_in(sent[at : at + width]) for at in range(0, len(sent), width)]
        assert list(filter(None, news)) == [Feedback(105), Feedback(107)]


@pytest.mark.parametrize(
    "body",
    [
        b'{"usage": {"input_tokens": 90000, "server_tool_use": {"web_search_requests": 2}}}',
        b'{"usage": {"input_tokens": 90000}, "output": [{"type": "web_search_call"}]}',
        b'{"usage": 7}',
        b"<html>",
    ],
)
def test_usage_that_is_not_the_prompts_teaches_nothing(body):
    assert feedback_in(200, body) == Feedback()


def test_the_headers_are_in_the_upstreams_tokens(proxy, provider):
    provider.script(lambda request: reply(request, tokens=1000))
    proxy.chat(FULL)
    headers = proxy.chat(FULL).headers
    assert headers["x-recapper-tokens-before"] == headers["x-recapper-tokens-after"] == "1000"


def test_truncation_is_reported_soon_after_a_chat_outgrows_the_window(proxy, provider):
    window, history = 800, chatter(40)
    provider.script(lambda request: reply(request, tokens=min(size(request.messages, estimate), window)))
    replies = (proxy.chat(history[:length], conversation="c") for length in range(1, len(history), 4))
    assert any("x-recapper-truncated" in response.headers for response in replies)
    assert window < size(provider.last.messages, estimate) < window + 700


def test_a_reply_does_not_wait_for_its_usage_to_be_stored_but_the_next_request_does(proxy, provider, monkeypatch):
    may_store, report_usage = threading.Event(), Conversation.report_usage

    def held_back(*arguments):
        assert may_store.wait(60)
        return report_usage(*arguments)

    monkeypatch.setattr(Conversation, "report_usage", held_back)
    provider.script(lambda request: reply(request, tokens=1000))
    assert proxy.chat(FULL).status_code == 200
    threading.Timer(0.2, may_store.set).start()
    assert proxy.chat(FULL).headers["x-recapper-tokens-after"] == "1000"
