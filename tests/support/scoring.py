"""For tests of evaluation and the inspector: a conversation and a judge."""

import json
import re

POINTS = ["The order is ORD-7731.", "The cat is called Biscuit."]
_TOPICS = ["weather", "garden", "football", "cooking", "trains", "music", "painting"]


def shop_chat(fillers=14):
    """Two exchanges with details, then small talk."""
    said = ["My order number is ORD-7731.", "Thanks, I have it.", "And my cat is called Biscuit.", "What a good name."]
    for n in range(fillers):
        topic = _TOPICS[n % len(_TOPICS)]
        said += [f"Tell me about {topic}{' again' * (n // 7)}, if you have a moment.", f"People enjoy {topic} a lot."]
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


def summaries_in(messages):
    return re.findall(r"<memory>\n(.*?)\n</memory>", messages[-1]["content"], re.DOTALL)


def fair_judge(messages):
    """A point is kept if its last word is there."""
    prompt = messages[-1]["content"]
    if '{"points"' in prompt:
        return json.dumps({"points": POINTS})
    held = [[point.split()[-1][:-1] in summary for point in POINTS] for summary in summaries_in(messages)]
    if len(held) == 2:
        a, b = map(sum, held)
        return json.dumps({"reasons": "I counted.", "winner": "tie" if a == b else "A" if a > b else "B"})
    marks = [{"point": n, "mark": "kept" if kept else "missing"} for n, kept in enumerate(held[0], 1)]
    return json.dumps({"marks": marks, "reasons": "I counted.", "score": 1 + 2 * sum(held[0])})
