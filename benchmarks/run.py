"""Runs the benchmarks by name, and prints their tables. docs/benchmarks.md gives the layout of DIR.

recapper, peers   the comparison, a side each. With tokens, these are the default
tokens            the default token count against exact tokenizers
embeddings        what an embedding model adds to recall. It downloads one, so it runs only when named
all               the default, and the scripts beside this one: scale, summaries, frameworks, proxy, cluster,
                  inspector, rouge, implicit and changes. Each has its own name, and its own options when run alone
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from peers.corpora import Data, DataError

HERE = Path(__file__).parent
SIDES = ("recapper", "peers", "embeddings")
DEFAULT = ("recapper", "peers", "tokens")
SCRIPTS = (
    "tokens",
    "scale",
    "summaries",
    "frameworks",
    "proxy",
    "cluster",
    "inspector",
    "rouge",
    "implicit",
    "changes",
)
READ_DATA = ("tokens", "scale", "rouge", "implicit", "changes")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=DEFAULT)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--task", action="append", help="measure the sides on this task only; may be repeated")
    parser.add_argument("--sample", type=int, metavar="N", help="use N conversations of each kind, and save nothing")
    parser.add_argument("--results", type=Path, default=HERE / "results", help="where figures are kept between runs")
    parser.add_argument(
        "--write",
        type=Path,
        nargs="?",
        const=HERE.parent / "docs",
        metavar="DOCS",
        help="update the page and the chart",
    )
    args = parser.parse_args()
    if unknown := set(args.names) - {*SIDES, *SCRIPTS, "all"}:
        parser.error(f"there is no benchmark {min(unknown)!r}. The names are {', '.join([*SIDES, *SCRIPTS])} and all")
    if args.sample is not None and (args.sample < 1 or args.write):
        parser.error("--sample takes a number from 1 up, and does not go with --write")
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder. docs/benchmarks.md says how to lay one out")
    if "all" in args.names:
        args.names = [*args.names, *DEFAULT, *SCRIPTS]
    return args


def compare(args: argparse.Namespace) -> None:
    from peers import field, page  # LangChain takes seconds to import

    if unknown := set(args.task or ()) - set(field.EVERY_TASK):
        sys.exit(f"There is no task {min(unknown)!r}. The tasks are {', '.join(field.EVERY_TASK)}.")
    results = {}
    for name, task in field.pairs(args.names, args.task or field.EVERY_TASK):
        print(f"Measuring {name} on {task}", file=sys.stderr, flush=True)
        results[name, task] = field.measure(name, task, Data(args.data, args.sample))
        if not args.sample:
            field.save(args.results, name, task, results[name, task])
    page.publish(results if args.sample else field.saved(args.results), args.write)


def script(name: str, args: argparse.Namespace) -> bool:
    print(f"## {name}\n", flush=True)
    command = [sys.executable, HERE / f"{name}.py", *(["--data", args.data] if name in READ_DATA else [])]
    command += ["--write", args.write] if name == "tokens" and args.write else []
    done = subprocess.run(command)
    print()
    return done.returncode == 0


def main() -> None:
    args = options()
    os.environ["LANGSMITH_TRACING"] = "false"
    if not set(SIDES).isdisjoint(args.names):
        compare(args)
    if failed := [name for name in SCRIPTS if name in args.names and not script(name, args)]:
        sys.exit(f"These did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
