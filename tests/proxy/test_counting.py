import pytest
from starlette.responses import JSONResponse

from support.histories import assistant, chatter, user
from support.proxying import reply
from support.waiting import until

LONG = [*chatter(60), user("And then?")]
COUNTED = JSONResponse({"input_tokens": 1234})


def anthropic(proxy, messages, counts, **options):
    request = {"model": "m", "system": "Be brief.", "messages": messages, **options}
    api = proxy.anthropic.messages
    return api.count_tokens(**request) if counts else api.create(**request, max_tokens=9)


def responses(proxy, messages, counts, **options):
    request = {"model": "m", "instructions": "Be brief.", "input": messages, **options}
    api = proxy.openai.responses
    return api.input_tokens.count(**request) if counts else api.create(**request)


def histories(proxy):
    return [proxy.memory.conversation(name).history() for name in proxy.memory.conversations()]


@pytest.mark.parametrize("ask", [anthropic, responses])
@pytest.mark.parametrize("fixture", ["proxy", "proxy_with_tools"])
def test_tokens_are_counted_as_they_would_be_sent(request, provider, ask, fixture):
    proxy = request.getfixturevalue(fixture)
    provider.script(COUNTED, reply, COUNTED, reply)
    for history in (LONG, [*LONG, assistant("Nothing."), user("Really?")]):
        stored = histories(proxy)
        assert ask(proxy, history, counts=True).input_tokens == 1234
        assert histories(proxy) == stored
        ask(proxy, history, counts=False)
        until(lambda: histories(proxy)[-1][-1]["role"] == "assistant")
        counted, sent = provider.requests[-2:]
        assert len(counted.messages) < len(history)
        assert (counted.messages, counted.body.get("tools")) == (sent.messages, sent.body.get("tools"))
