"""How often a request in everyday wording gets the old detail that it needs: python benchmarks/implicit.py --data DIR

A model wrote the requests in implicit_requests.jsonl. Their earlier exchanges are spread through a public chat.
"""

import argparse
import json
import sys
from itertools import cycle, islice
from pathlib import Path

from peers.corpora import DataError
from scale import public, table

from recapper import Memory

REQUESTS = Path(__file__).with_name("implicit_requests.jsonl")
LANGUAGES = {"en": "English", "zh": "Chinese"}
BUDGET = 4000
SKIPPED, BETWEEN, AFTER = 3000, 10, 200  # public messages: at the start, after each exchange, and at the end


def share_served(cases: list[dict[str, str]], language: str, data: Path, *, recall: bool) -> float:
    """Each request is the next message of the same history."""
    chat_texts = islice(public(language, data), SKIPPED, None)
    texts = [text for case in cases for text in (case["said"], case["reply"], *islice(chat_texts, BETWEEN))]
    texts += islice(chat_texts, AFTER)
    history = [{"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), texts)]
    with Memory(":memory:", budget=BUDGET, recall=recall) as memory:
        chat = memory.conversation("chat")
        chat.fit(history[:-1])

        def is_served(case: dict[str, str]) -> bool:
            context = chat.fit([*history, {"role": "user", "content": case["later"]}])
            return any(case["want"] in message["content"] for message in context.messages)

        return sum(map(is_served, cases)) / len(cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", required=True)
    data = parser.parse_args().data
    every = list(map(json.loads, REQUESTS.read_text(encoding="utf-8").splitlines()))
    rows = []
    for code, language in LANGUAGES.items():
        cases = [case for case in every if case["lang"] == code]
        shares = (share_served(cases, language, data, recall=recall) for recall in (True, False))
        rows.append((language, len(cases), *(f"{share:.2f}" for share in shares)))
    table(("Language", "Requests", "By default", "With `recall=False`"), *rows)


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
