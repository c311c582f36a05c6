"""Results as the tables of the benchmarks page."""

import sys
from collections.abc import Callable, Iterable, Sequence
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from peers import chart, markdown
from peers.field import FIELD, LONG, REPLAYS, Results
from peers.tasks import TASKS

NOT_RUN = "not run"
STOOD_IN = ("langchain", "untrimmed", "deepagents", "langmem")
LIBRARIES = ("trim", "trim_first", *STOOD_IN)


class Column(NamedTuple):
    title: str
    task: str
    figure: str
    style: str = "{:.2f}"


SURVIVAL = (
    Column("Evidence for a question", "recall", "evidence"),
    Column("Customer's details, Chinese", "chinese", "details"),
    Column("Customer's details, English", "english", "details"),
    Column("Identifiers for the next call", "tools", "identifiers"),
    Column("The coding request", "coding", "request"),
    Column("Files about to be used", "coding", "files"),
    Column("Commands that failed", "coding", "failures"),
)


def _cell(results: Results, name: str, column: Column) -> str:
    if column.task not in FIELD[name].tasks:
        return "-"
    if (name, column.task) not in results:
        return NOT_RUN
    value = results[name, column.task][column.figure]
    return "-" if value is None else column.style.format(value)


def _grid(results: Results, names: Iterable[str], columns: Sequence[Column]) -> str:
    rows = ([FIELD[name].title, *(_cell(results, name, column) for column in columns)] for name in names)
    return markdown.table(["", *(column.title for column in columns)], rows)


def survival(results: Results) -> str:
    names = ("recapper", "trim", "trim_first", "search", "user_turns")
    return _grid(results, names, SURVIVAL)


def text_agent(results: Results) -> str:
    columns = [
        Column("The coding request", "text_agent", "request"),
        Column("Commands that failed", "text_agent", "failures"),
    ]
    return _grid(results, ("recapper", "trim", "trim_first"), columns)


def faults(results: Results) -> str:
    titles = {"requests": "Requests", "over": "Over budget", "invalid": "Invalid"}
    titles |= {"blind": "Newest message missing", "refused": "Refused"}

    def total(name: str, figure: str) -> str:
        found = [results.get((name, task)) for task in REPLAYS]
        return NOT_RUN if None in found else f"{sum(each[figure] for each in found if each):,}"

    names = ("recapper", *LIBRARIES)
    rows = ([FIELD[name].title, *(total(name, figure) for figure in titles)] for name in names)
    return markdown.table(["", *titles.values()], rows)


def cost(results: Results) -> str:
    """Each cell has the cost under a prefix cache, and then under a whole-request cache."""

    def both(name: str, task: str) -> str:
        prefix, whole = (_cell(results, name, Column("", task, figure)) for figure in ("cost", "cost_whole"))
        return prefix if prefix in ("-", NOT_RUN) else f"{prefix} / {whole}"

    names = ("recapper", "model", *LIBRARIES)
    rows = ([FIELD[name].title, *(both(name, task) for task in REPLAYS)] for name in names)
    return markdown.table(["", *(TASKS[task].title for task in REPLAYS)], rows)


def summariser(results: Results) -> str:
    reached = (Column(f"Reached it, {TASKS[task].title.lower()}", task, "reached") for task in LONG)
    read = (Column(f"Tokens read, {TASKS[task].title.lower()}", task, "read") for task in LONG)
    bill = (Column(f"Its bill, {TASKS[task].title.lower()}", task, "cost_summariser") for task in LONG)
    return _grid(results, ("model", *STOOD_IN), [*reached, *read, *bill])


def machine(results: Results) -> str:
    cpu = (Column(f"CPU ms, {TASKS[task].title.lower()}", task, "mean_ms", "{:.1f}") for task in LONG)
    stored = (Column(f"Storage, {TASKS[task].title.lower()}", task, "storage", "{:.1f}") for task in LONG)
    return _grid(results, ("recapper", *LIBRARIES), [*cpu, *stored])


def embeddings(results: Results) -> str:
    words, both = results.get(("recapper", "recall")), results.get(("embeddings", "recall"))
    if not (words and both):
        return NOT_RUN
    gains = [after - before for before, after in zip(words["each"], both["each"], strict=True)]
    margin = 1.96 * stdev(gains) / sqrt(len(gains))
    rows = [
        [title, f"{found['evidence']:.3f}", gain, f"{found['median_ms']:.0f}", f"{found['mean_ms']:.0f}"]
        for title, found, gain in (
            ("Words", words, "-"),
            ("Words and embeddings", both, f"{fmean(gains):+.3f} ± {margin:.3f}"),
        )
    ]
    return markdown.table(["Search by", "Evidence", "Gain", "CPU ms, median", "CPU ms, mean"], rows)


def _against_labels(results: Results, task: str, head: list[str], figure: str, titles: dict[str, str]) -> str:
    if not (found := results.get(("recapper", task))):
        return NOT_RUN
    judged = ((title, found[name]) for name, title in titles.items() if found[name]["judged"])
    return markdown.table(head, ([title, f"{each['judged']}", f"{each[figure]:.2f}"] for title, each in judged))


def check(results: Results) -> str:
    titles = {"faithful": "Faithful", "unfaithful": "Unfaithful"}
    return _against_labels(results, "check", ["People's verdict", "Summaries", "Share rejected"], "rejected", titles)


def mood(results: Results) -> str:
    titles = {"de": "German (tuned on)", "pt": "Portuguese (held out)", "both": "Both"}
    return _against_labels(results, "mood", ["Customers", "Messages", "AUC"], "auc", titles)


TABLES: list[Callable[[Results], str]] = [
    survival,
    text_agent,
    faults,
    cost,
    summariser,
    machine,
    embeddings,
    check,
    mood,
]


def publish(results: Results, docs: Path | None) -> None:
    """Print every table. Only those with no figure missing go on the page."""
    for make in TABLES:
        text = make(results)
        print(f"## {make.__name__}\n\n{text}\n", flush=True)
        if docs and NOT_RUN in text:
            print(f"The {make.__name__} table lacks figures, so the page keeps the one that it has.", file=sys.stderr)
        elif docs:
            markdown.place(docs, make.__name__, text)
    if docs and NOT_RUN not in survival(results):
        (docs / "images" / "survival.svg").write_text(_chart(results), encoding="utf-8")


def _chart(results: Results) -> str:
    """The peers that summarise are left out, since what survives in them is up to a model."""
    rows = {
        column.title: [results[name, column.task][column.figure] for name in ("recapper", "trim_first")]
        for column in SURVIVAL
    }
    series = ["recapper, no model", "trim_messages, first message kept"]
    return chart.bars("Share that is still in the prompt, at equal budgets", series, rows)
