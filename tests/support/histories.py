"""Short ways to write messages."""

import json


def system(text):
    return {"role": "system", "content": text}


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def call(id, name="bash", text=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return assistant(text, tool_calls=[{"id": id, "type": "function", "function": function}])


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def step(id, command, output, text=None):
    return [call(str(id), command=command, text=text), result(str(id), output)]


def thinking(text="Let me think."):
    return {"type": "thinking", "thinking": text, "signature": "c2lnbmVk"}


def block(text):
    return {"type": "text", "text": text}


def tool_use(id, name="bash", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def tool_result(id, text):
    return {"type": "tool_result", "tool_use_id": id, "content": text}


_TOPICS = ["garden", "weather", "football", "cooking", "travel", "music", "painting", "cycling", "history", "cinema"]
_话题 = ["天气", "足球", "做饭", "旅行", "音乐", "画画", "骑车", "电影", "养花", "钓鱼"]


def chatter(turns, start=0):
    return [
        message
        for n in range(start, start + turns)
        for message in (
            user(f"What do people say about {_TOPICS[n % 10]}, in round {n}?"),
            assistant(f"Opinions on {_TOPICS[n % 10]} differ a good deal, and round {n} is no exception to that."),
        )
    ]


def chatter_zh(turns, start=0):
    return [
        message
        for n in range(start, start + turns)
        for message in (
            user(f"第{n}回，大家怎么看{_话题[n % 10]}？"),
            assistant(f"关于{_话题[n % 10]}，看法很不一样，第{n}回也是如此。"),
        )
    ]


def say(conversation, *texts):
    """Add an exchange for each text, and compact so that all of them are in the notes."""
    for text in texts:
        conversation.add([user(text), assistant("OK.")])
    conversation.add(user("Thanks."))
    return conversation.compact()


def values(conversation, kind="fact"):
    return [fact.value for fact in conversation.facts() if fact.kind == kind]


def text_in(value):
    """Every string in a context, a message or a list of them."""
    value = getattr(value, "messages", value)
    if isinstance(value, dict | list):
        return "\n".join(map(text_in, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
