"""How often a request in everyday wording gets the old detail that it needs: python benchmarks/implicit.py --data DIR

A model wrote the requests in implicit_requests.jsonl. Their earlier exchanges are spread through a public chat.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from peers.corpora import DataError
from scale import public, table

from recapper import Conversation, Memory

Case = Message = dict[str, str]
REQUESTS = Path(__file__).with_name("implicit_requests.jsonl")
LANGUAGES = {"en": "English", "zh": "Chinese"}
BUDGET = 4000
SKIPPED, BETWEEN, AFTER = 3000, 10, 200  # public messages: at the start, after each exchange, and at the end


def is_served(case: Case, chat: Conversation, history: list[Message]) -> bool:
    """Each request takes the place of the one before it, as the next message of the same history."""
    context = chat.fit([*history, {"role": "user", "content": case["later"]}])
    return any(case["want"] in message["content"] for message in context.messages)


def taking_turns(texts: Iterable[str]) -> list[Message]:
    return [{"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), texts)]


def in_one_chat(cases: list[Case], others: Iterator[str], *, recall: bool) -> float:
    texts = [text for case in cases for text in (case["said"], case["reply"], *islice(others, BETWEEN))]
    history = taking_turns([*texts, *islice(others, AFTER)])
    with Memory(":memory:", budget=BUDGET, recall=recall) as memory:
        chat = memory.conversation("chat")
        chat.fit(history[:-1])
        return mean(is_served(case, chat, history) for case in cases)


def in_a_new_chat(cases: list[Case]) -> float:
    with Memory(":memory:", budget=BUDGET) as memory:
        for number, case in enumerate(cases):
            memory.conversation(f"earlier-{number}", user="customer").add(taking_turns([case["said"], case["reply"]]))
        return mean(is_served(case, memory.conversation("new", user="customer"), []) for case in cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", required=True)
    data = parser.parse_args().data
    every = list(map(json.loads, REQUESTS.read_text(encoding="utf-8").splitlines()))
    rows = []
    for code, language in LANGUAGES.items():
        cases = [case for case in every if case["lang"] == code]
        shares = [in_one_chat(cases, islice(public(language, data), SKIPPED, None), recall=on) for on in (True, False)]
        rows.append((language, *(f"{share:.2f}" for share in (*shares, in_a_new_chat(cases)))))
    table(("", "In the same chat", "There, with `recall=False`", "In a new chat of the user"), *rows)


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
