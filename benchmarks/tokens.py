"""The default token count against exact tokenizers, on public conversations: python benchmarks/tokens.py --data DIR

DIR holds one folder of gzipped JSON for each data set. Each figure is the default count divided by the exact one, so
under 1 is unsafe. The lowest is the worst of all runs of consecutive texts that reach 2,000 tokens.
"""

import argparse
import random
import re
import sys
import sysconfig
import time
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

import bpe_openai
from peers import markdown
from peers.corpora import Data, DataError
from peers.wire import o200k

from recapper.text.tokens import CountTokens, counting_function, estimate

WINDOW = 2000

# From one record of a data set to its texts.
READERS: dict[str, Callable[[Any], list[str]]] = {
    "crosswoz": lambda r: [m["content"] for m in r["messages"]],
    "vcsum": lambda r: ["".join(turn) for turn in r["context"]],
    "locomo": lambda r: [t["text"] for s in r["conversation"].values() if isinstance(s, list) for t in s],
    "sgd": lambda r: [t["utterance"] for t in r["turns"]],
    "maia": lambda r: [" ".join(t["text_mt"]) for t in r["turns"]],
    "qmsum": lambda r: [t["content"] for t in r["meeting_transcripts"]],
    "summedits": lambda r: [r["doc"], r["summary"]],
    "tau_bench": lambda r: [text for m in r["traj"] for text in message_texts(m)],
    "mini_swe_agent": lambda r: [m["content"] for m in r["messages"]],
}


def message_texts(message: dict[str, Any]) -> list[str]:
    return [message.get("content") or "", *(call["function"]["arguments"] for call in message.get("tool_calls") or ())]


def corpora(data: Data) -> dict[str, list[str]]:
    """The data sets, the kinds of text that a memory block is made of, some source code, and drawings."""
    sets = {name: [text for record in data.records(name) for text in read(record)] for name, read in READERS.items()}
    pairs = (re.findall(r'"(\w+)": "(\w*\d\w*)"', text) for text in sets["tau_bench"])
    lines = dict.fromkeys(line.strip() for text in sets["mini_swe_agent"] for line in text.splitlines())
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return sets | {
        "crosswoz, user turns": [m["content"] for r in data.records("crosswoz") for m in r["messages"][::2]],
        "sgd, user turns": [t["utterance"] for r in data.records("sgd") for t in r["turns"][::2]],
        "tau_bench, identifiers": ["; ".join(map(" ".join, found)) for found in pairs],
        "mini_swe_agent, paths and errors": [line for line in lines if re.search(r"/\w+\.\w+|Error", line)],
        "Python's standard library": [path.read_text(encoding="utf-8")[:8000] for path in modules],
        "Grids of # and .": grids("#."),
    }


def grids(symbols: str) -> list[str]:
    chance = random.Random(0)
    return ["\n".join("".join(chance.choices(symbols, k=40)) for _ in range(20)) for _ in range(50)]


def load_cl100k() -> CountTokens:
    encoding = bpe_openai.get_encoding("cl100k_base")
    return lambda text: len(encoding.encode(text, disallowed_special=()))


def row(name: str, texts: list[str], tokenizers: dict[str, CountTokens]) -> list[str]:
    started = time.process_time()
    guessed = [0, *accumulate(map(estimate, texts))]
    speed = len("".join(texts).encode()) / 1e6 / (time.process_time() - started)
    cells = [name]
    for count in tokenizers.values():
        true = [0, *accumulate(map(count, texts))]
        spans = ((start, bisect_left(true, before + WINDOW)) for start, before in enumerate(true))
        ratios = [(guessed[b] - guessed[a]) / (true[b] - true[a]) for a, b in spans if b < len(true)]
        cells += [f"{guessed[-1] / true[-1]:.2f}", f"{min(ratios):.2f}" if ratios else "-"]
    return [*cells, f"{speed:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--write", type=Path, metavar="DOCS", help="update the table in DOCS/benchmarks.md")
    parser.add_argument("--against", nargs="+", default=[], metavar="NAME", help="more values of token_counter")
    args = parser.parse_args()
    sets = corpora(Data(args.data))  # a bad file is reported before the vocabularies take seconds to load
    tokenizers = {"o200k": o200k, "cl100k": load_cl100k()} | {name: counting_function(name) for name in args.against}
    started = time.process_time()
    estimate("The first count loads the vocabulary.")
    print(f"The first count took {time.process_time() - started:.2f} s.\n")
    head = ["Text", *(title for name in tokenizers for title in (f"Against {name}", "Lowest")), "MB/s"]
    table = markdown.table(head, [row(name, texts, tokenizers) for name, texts in sets.items()])
    print(table)
    if args.write:
        markdown.place(args.write, "tokens", table)


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
