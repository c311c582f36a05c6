"""The default token estimate against o200k, on public conversations: python benchmarks/tokens.py --data DIR

DIR holds one folder of gzipped JSON for each data set. A window is a run of consecutive texts of at least the given
size; one starts at every text. Each figure is the estimate divided by the exact count, so under 1 is unsafe.
"""

import argparse
import gzip
import json
import re
import sysconfig
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import bpe_openai

from recapper.text.tokens import estimate

WINDOWS = (500, 2000, 8000)
O200K = bpe_openai.get_encoding("o200k_base")
SLICE = 20_000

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


def records(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob("*.json.gz")):
        loaded = json.loads(gzip.decompress(path.read_bytes()))
        yield from loaded.values() if isinstance(loaded, dict) else loaded


def corpora(data: Path) -> dict[str, list[str]]:
    """The data sets, the kinds of text that a memory block is made of, and some source code."""
    sets = {name: [text for record in records(data / name) for text in read(record)] for name, read in READERS.items()}
    pairs = (re.findall(r'"(\w+)": "(\w*\d\w*)"', text) for text in sets["tau_bench"])
    lines = dict.fromkeys(line.strip() for text in sets["mini_swe_agent"] for line in text.splitlines())
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return sets | {
        "crosswoz, user turns": [m["content"] for r in records(data / "crosswoz") for m in r["messages"][::2]],
        "sgd, user turns": [t["utterance"] for r in records(data / "sgd") for t in r["turns"][::2]],
        "tau_bench, identifiers": ["; ".join(map(" ".join, found)) for found in pairs],
        "mini_swe_agent, paths and errors": [line for line in lines if re.search(r"/\w+\.\w+|Error", line)],
        "Python's standard library": [path.read_text(encoding="utf-8")[:8000] for path in modules],
    }


def exact(text: str) -> int:
    return sum(len(O200K.encode(text[i : i + SLICE], disallowed_special=())) for i in range(0, len(text), SLICE))


def row(name: str, texts: list[str]) -> str:
    started = time.process_time()
    guessed = [0, *accumulate(map(estimate, texts))]
    speed = len("".join(texts).encode()) / 1e6 / (time.process_time() - started)
    true = [0, *accumulate(map(exact, texts))]
    cells = [name, f"{true[-1]:,}", f"{guessed[-1] / true[-1]:.2f}"]
    for size in WINDOWS:
        spans = ((start, bisect_left(true, before + size)) for start, before in enumerate(true))
        ratios = [(guessed[b] - guessed[a]) / (true[b] - true[a]) for a, b in spans if b < len(true)]
        cells.append(f"{min(ratios):.2f}" if ratios else "-")
    return f"| {' | '.join(cells)} | {speed:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    data = parser.parse_args().data
    if missing := [name for name in READERS if not (data / name).is_dir()]:
        parser.error(f"{data} lacks the folders {', '.join(missing)}")
    print(f"| Text | o200k tokens | Overall | {' | '.join(f'Lowest in {size:,}' for size in WINDOWS)} | MB/s |")
    print("|---" * (len(WINDOWS) + 4) + "|")
    for name, texts in corpora(data).items():
        print(row(name, texts))


if __name__ == "__main__":
    main()
