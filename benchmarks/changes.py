"""How often an outdated statement is sent without the message that changed it: python benchmarks/changes.py --data DIR

A model wrote the cases in changed_statements.jsonl. Each is put into a public chat of its own.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from implicit import BUDGET, LANGUAGES, SKIPPED, Case, taking_turns
from peers.corpora import DataError
from scale import public, table

from recapper import Memory

CASES = Path(__file__).with_name("changed_statements.jsonl")
BETWEEN, AFTER = 40, 500  # public messages before the change, and after it
STEP = 60  # public messages between the starts of two cases
OUTCOMES = ("The change is sent", "Only the outdated statement", "Neither")


def outcome(case: Case, others: Iterator[str]) -> str:
    before = [case["said"], case["reply"], *islice(others, BETWEEN)]
    history = taking_turns([*before, case["update"], "OK", *islice(others, AFTER), case["question"]])
    with Memory(":memory:", budget=BUDGET) as memory:
        context = memory.conversation("chat").fit(history)
    handles = {int(number) for message in context.messages for number in re.findall(r"#(\d+)", message["content"])}
    changed, outdated, neither = OUTCOMES
    if len(before) + 1 in handles:
        return changed
    return outdated if 1 in handles else neither


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", required=True)
    data = parser.parse_args().data
    every = list(map(json.loads, CASES.read_text(encoding="utf-8").splitlines()))
    rows = []
    for code, language in LANGUAGES.items():
        cases = [case for case in every if case["lang"] == code]
        others = list(islice(public(language, data), SKIPPED, SKIPPED + STEP * len(cases) + BETWEEN + AFTER))
        counts = Counter(outcome(case, iter(others[STEP * number :])) for number, case in enumerate(cases))
        rows.append((language, *(str(counts[each]) for each in OUTCOMES)))
    table(("", *OUTCOMES), *rows)


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
