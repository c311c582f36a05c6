"""`recapper eval`."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from recapper.cli import cases, inputs, options
from recapper.cli.output import check_output, write_output
from recapper.cli.terminal import say, say_json
from recapper.errors import SettingsError
from recapper.evaluation import Comparison, Evaluation, Gate, baseline_of, evaluate
from recapper.evaluation.gate import TOLERANCE
from recapper.flow import run

app = typer.Typer()
_BASELINE = re.compile(r'\s*\{\s*"results"')
WORSE = 3  # the exit status; 1 and 2 mean that the command could not run
_LISTED = 20


@app.command("eval")
def evaluate_logs(
    logs: cases.Logs,
    budget: options.Budget = None,
    max_tokens: cases.MaxTokens = None,
    summary: Annotated[list[Path] | None, Option(help="Score this summary, in place of a replay.")] = None,
    details: cases.Details = None,
    reference: cases.References = None,
    judge: cases.JudgeName = None,
    judge_base_url: cases.JudgeUrl = None,
    against: Annotated[list[Path] | None, Option(help="Have the judge compare the result with this summary.")] = None,
    at_least: Annotated[list[str] | None, Option("--min", help="A threshold, such as kept=0.8.")] = None,
    at_most: Annotated[list[str] | None, Option("--max", help="A threshold, such as lost=0.")] = None,
    baseline: Annotated[Path | None, Option(help="Fail if a metric is worse than in this file.")] = None,
    tolerance: Annotated[float, Option(help="How much worse, as a share of the baseline's value.")] = TOLERANCE,
    save_baseline: Annotated[Path | None, Option(help="Save the results here, unless they fail.")] = None,
    strategy: options.Strategy = None,
    preset: options.Preset = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    pick: inputs.Picks = None,
    date_order: inputs.Dates = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Measure what compaction loses. Exits with status 3 if a threshold or the baseline is not met."""
    settings = options.settings_from(
        config, budget=budget, strategy=strategy, preset=preset, model=model, base_url=base_url
    )
    if replay := max_tokens is None and not summary:
        options.need_budget(settings, ", to replay the log; or --max-tokens or --summary, to score a summary of it")
    elif budget is not None:
        raise SettingsError("--budget replays the log, and --max-tokens and --summary score a summary. Give only one.")
    if against and not judge:
        raise SettingsError("--against needs a model to compare the two: give --judge too.")
    if save_baseline:
        check_output(save_baseline, "a baseline", _BASELINE)
    found = cases.cases_from(logs, details, reference, replay, pick, date_order)
    referee = cases.judge_from(judge, judge_base_url, settings.get("timeout"))
    gate = Gate(_limits(at_least), _limits(at_most), options.text_of(baseline) if baseline else None, tolerance)
    gate.expect(case.name for case in found)
    summaries, rivals = cases.for_each(logs, summary, "--summary"), cases.for_each(logs, against, "--against")

    results = [
        evaluate(case, summary=given, max_tokens=max_tokens, judge=referee, **settings)
        for case, given in zip(found, summaries, strict=True)
    ]
    compared = {
        case.name: run(referee.compare(result.text, rival, case))
        for case, result, rival in zip(found, results, rivals, strict=True)
        if referee and rival
    }
    failures = gate.failures(results)
    if as_json:
        pairs = {name: {"comparison": asdict(comparison)} for name, comparison in compared.items()}
        each = {result.name: result.as_json() | pairs.get(result.name, {}) for result in results}
        say_json({"passed": not failures, "failures": failures, "results": each})
    else:
        say(cases.table(["log"], [([result.name], result.metrics) for result in results]))
        for result in results:
            if lines := [*_probes(result), *_opinions(result, compared.get(result.name))]:
                say("\n  ".join([f"\n{result.name}", *lines]))
    for failure in failures:
        say(f"FAILED {failure}", err=True)
    if failures:
        raise typer.Exit(WORSE)
    if save_baseline:
        write_output(save_baseline, [baseline_of(results)])


def _limits(given: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, _, value in (limit.partition("=") for limit in given or ())}
    except ValueError:
        raise SettingsError("Write a threshold as METRIC=NUMBER, such as kept=0.8.") from None


def _probes(result: Evaluation) -> Iterator[str]:
    lost, searched = ([probe for probe in result.probes if probe.fate == fate] for fate in ("lost", "search"))
    gone = [*lost, *searched]
    if total := len(result.probes):
        yield f"Of {total} details: {total - len(gone)} kept, {len(searched)} recoverable by search, {len(lost)} lost."
    for probe in gone[:_LISTED]:
        when = f" (said in #{probe.said}, left at turn {probe.left})" if probe.left else ""
        yield f"{probe.fate:<8}{probe.detail}{when}"
    if len(gone) > _LISTED:
        yield f"... and {len(gone) - _LISTED} more, which --json lists."
    for error in result.usage.errors:
        yield f"The summariser failed, so some notes are quoted: {error}"


def _opinions(result: Evaluation, comparison: Comparison | None) -> Iterator[str]:
    if (judgement := result.judgement) and judgement.error:
        yield f"The judge failed, so there is no score: {judgement.error}"
    elif judgement:
        yield f"The judge gives {judgement.score:g} of 5. {judgement.reasons}"
        yield from (f"{point.mark:<14}{point.text}" for point in judgement.points)
    if comparison and comparison.winner is None:
        yield f"The comparison failed: {comparison.error}"
    elif comparison:
        verdict = {"a": "this result wins", "b": "the other summary wins", "tie": "a tie"}[comparison.winner or "tie"]
        agreed = "in both orders" if len(set(comparison.votes)) == 1 else "since the two orders disagree"
        ours, theirs = comparison.tokens
        yield f"Compared, with {ours} tokens against the other's {theirs}: {verdict}, {agreed}."
    used = [opinion.usage for opinion in (judgement, comparison) if opinion]
    if calls := sum(meter.calls for meter in used):
        cost = sum(meter.cost or 0 for meter in used)
        yield f"The judge's calls: {calls}" + (f", ${cost:.4f}." if cost else ".")
