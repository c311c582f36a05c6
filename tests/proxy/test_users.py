import pytest

from recapper.proxy import stored_user, tenant_of
from recapper.proxy.names import Naming
from support.histories import assistant, text_in, user
from support.proxying import KEY

TOLD = [user("My order number is ORD-58213."), assistant("Noted."), user("Thanks.")]
ASKED = [user("What is my order number?")]


def openai_chat(proxy, messages, name):
    proxy.chat(messages, extra_body={"user": name})


def responses(proxy, messages, name):
    proxy.openai.responses.create(model="m", input=messages, safety_identifier=name)


def anthropic(proxy, messages, name):
    proxy.anthropic.messages.create(model="m", max_tokens=9, messages=messages, metadata={"user_id": name})


@pytest.mark.parametrize("name", ["华东/张三", "a\n" * 300 + "z"], ids=["plain", "too long"])
@pytest.mark.parametrize("ask", [openai_chat, responses, anthropic])
def test_the_bodys_user_owns_its_conversations_and_carries_nothing(proxy, provider, ask, name):
    ask(proxy, TOLD, name)
    ask(proxy, ASKED, name)
    assert "ORD-58213" not in provider.last.raw.decode()
    assert name in str(provider.last.body).replace("\\n", "\n")

    ask(proxy, ASKED, "li")
    assert proxy.memory.erase(user=stored_user(tenant_of(KEY), name)) == 2
    assert "ORD-58213" not in "".join(proxy.memory.export())
    assert len(proxy.memory.conversations()) == 1


def test_an_option_lets_it_carry_over(start, provider):
    proxy = start(naming=Naming(carry_over=True))
    openai_chat(proxy, TOLD, "zhang")
    for name in ("li", "zhang"):
        openai_chat(proxy, ASKED, name)
        assert ("ORD-58213" in text_in(provider.last.messages)) is (name == "zhang")


def test_the_header_comes_before_the_body(proxy):
    response = proxy.chat(ASKED, user="zhang", conversation="c", extra_body={"user": "li"})
    assert response.headers["x-recapper-conversation"] == f"{tenant_of(KEY)}/zhang/c"
