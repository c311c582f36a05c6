"""The whole path against a real model: compaction, every note, and every check. Reports how the summaries fared.

python benchmarks/local_model.py --model ollama:NAME
python benchmarks/local_model.py --model openai:NAME --base-url http://localhost:8000/v1 --window 8192
python benchmarks/local_model.py --model deepseek:deepseek-flash
"""

import argparse
import logging
import math
import sys
import time
from collections import Counter
from pathlib import Path

from recapper import Conversation, Memory, Model, RecapperError
from recapper.formats.files import Request, read_request, read_text

EXAMPLES = Path(__file__).parent.parent / "examples"
OUTCOMES = ("accepted", "repaired", "replaced")


def replay(chat: Conversation, request: Request, deadline: float) -> list[int]:
    """The size of each context, built wherever the assistant is about to speak."""
    sizes = []
    for end, message in enumerate(request.messages):
        if end and message.get("role") == "assistant":
            context = chat.fit(request.messages[:end], system=request.system, tools=request.tools)
            context.report.usage.raise_if_misconfigured()
            sizes.append(context.tokens)
            if time.monotonic() > deadline:
                break
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="conversations; by default, the bundled examples")
    parser.add_argument("--model", required=True, help="provider:name")
    parser.add_argument("--base-url")
    parser.add_argument("--window", type=int, help="the model's, if recapper does not know it")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for a request")
    parser.add_argument("--budget", type=int, default=2000)
    parser.add_argument("--preset")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no turn of a conversation after this")
    parser.add_argument("--show", action="store_true", help="print each summary and its problems on standard error")
    args = parser.parse_args()
    logging.getLogger("recapper").addHandler(logging.StreamHandler() if args.show else logging.NullHandler())
    model = Model(args.model, base_url=args.base_url, window=args.window, timeout=args.timeout)

    print("| Input | Turns | Over budget | Accepted | Repaired | Replaced | Calls | Tokens in | Out | Cost | Seconds |")
    print("|---" * 11 + "|", flush=True)
    for file in args.files or [EXAMPLES / "coding_run.json", EXAMPLES / "support_chat.zh.txt"]:
        with Memory(":memory:", budget=args.budget, model=model, preset=args.preset) as memory:
            chat, start = memory.conversation(file.name), time.monotonic()
            sizes = replay(chat, read_request(read_text(file)), start + 60 * args.minutes)
            summaries, usage = chat.summaries(), chat.usage
        fared = Counter(summary.outcome for summary in summaries)
        row = [file.name, len(sizes), sum(size > args.budget for size in sizes), *(fared[each] for each in OUTCOMES)]
        row += [usage.calls, f"{usage.input_tokens:,}", f"{usage.output_tokens:,}"]
        row += ["unknown" if usage.cost is None else f"${usage.cost:.4f}", round(time.monotonic() - start)]
        print(f"| {' | '.join(map(str, row))} |", flush=True)
        for summary in summaries if args.show else ():
            print(f"#{summary.start}-{summary.position} {summary.outcome}: {summary.text!r}", file=sys.stderr)
            print(*(f"  {problem!r}" for problem in summary.problems), sep="\n", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except RecapperError as error:
        sys.exit(str(error))
