"""What `eval` and `tune` share: the cases on their command lines, and their tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from recapper.cli.inputs import request_in
from recapper.cli.options import text_of
from recapper.cli.terminal import printable
from recapper.errors import InputError, SettingsError
from recapper.evaluation.case import Case, read_details
from recapper.evaluation.judging import Judge
from recapper.evaluation.metrics import METRICS, shown
from recapper.formats.files import NotAConversationError, Request
from recapper.formats.times import DateOrder

Logs = Annotated[list[Path], Argument(help="Conversations, as JSON or transcripts.", show_default=False)]
Details = Annotated[list[Path] | None, Option(help="A list of details that should survive, once for each log.")]
References = Annotated[list[Path] | None, Option(help="A reference summary for ROUGE, once for each log.")]
MaxTokens = Annotated[int | None, Option(help="Score a summary of this size, in place of a replay.")]
JudgeName = Annotated[str | None, Option(help="A model to judge the result, as provider:name.")]
JudgeUrl = Annotated[str | None, Option(help="The judge's address, for an OpenAI-compatible server.")]


def cases_from(
    logs: list[Path],
    details: list[Path] | None,
    references: list[Path] | None,
    replay: bool,
    picks: list[str] | None,
    date_order: DateOrder | None,
) -> list[Case]:
    """A case is named after its file, so that a baseline holds wherever the command is run from."""
    if picks:
        _expect_one_each(logs, picks, "--pick")
    chosen = list(zip_longest(logs, picks or ()))
    if len(set(chosen)) < len(chosen):
        raise InputError("A log is given twice.")
    namesakes = Counter(log.name for log in set(logs))
    listed, written = for_each(logs, details, "--details"), for_each(logs, references, "--reference")
    cases = []
    for (log, pick), detail_list, reference in zip(chosen, listed, written, strict=True):
        name, text = log.name if namesakes[log.name] == 1 else log.as_posix(), text_of(log)
        try:
            wanted = None if detail_list is None else read_details(detail_list)
            source = _source(text, replay, pick, date_order)
            cases.append(Case(source, f"{name} ({pick})" if pick else name, wanted, [reference] if reference else []))
        except InputError as error:
            raise InputError(f"{log}: {error}") from error
    return cases


def for_each(logs: list[Path], files: list[Path] | None, option: str) -> Sequence[str | None]:
    """The text of each file, where an option goes with the logs one to one."""
    if not files:
        return [None] * len(logs)
    _expect_one_each(logs, files, option)
    texts = [text_of(file).replace("\r\n", "\n").strip() for file in files]
    if "" in texts:
        raise InputError(f"{files[texts.index('')]}, given as {option}, is empty.")
    return texts


def judge_from(name: str | None, base_url: str | None, timeout: float | None) -> Judge | None:
    if base_url and not name:
        raise SettingsError("--judge-base-url belongs to a judge: give --judge too.")
    return Judge(name, base_url=base_url, timeout=timeout) if name else None


def table(headings: Sequence[str], rows: Sequence[tuple[Sequence[str], Mapping[str, float]]]) -> str:
    """Each row's labels, then every metric that any row has."""
    from rich.cells import cell_len

    names = [name for name in METRICS if any(name in metrics for _, metrics in rows)]
    cells = [[*headings, *names]]
    cells += [[*map(printable, labels), *(shown(n, metrics.get(n)) for n in names)] for labels, metrics in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < len(headings) else gap + cell

    return "\n".join("  ".join(padded(*pair) for pair in enumerate(row)) for row in cells)


def _expect_one_each(logs: list[Path], given: Sequence[object], option: str) -> None:
    if len(given) != len(logs):
        raise InputError(f"Give {option} once for each log, in the same order: {len(logs)} times, not {len(given)}.")


def _source(text: str, replay: bool, pick: str | None, date_order: DateOrder | None) -> str | Request:
    try:
        return request_in(text, pick, date_order)
    except NotAConversationError:
        if replay:
            raise
        return text.replace("\r\n", "\n")
