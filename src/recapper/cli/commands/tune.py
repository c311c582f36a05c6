"""`recapper tune`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Option

from recapper import settings as names
from recapper.cli import cases, inputs, options
from recapper.cli.output import check_output, write_output
from recapper.cli.terminal import say, say_json
from recapper.errors import InputError, ModelError, SettingsError
from recapper.evaluation import Trial, Tuning
from recapper.models import Meter

app = typer.Typer()
_SETTINGS = re.compile(r"(?:\s|#.*+)*+\w+ *=")
Values = list[str] | None


@app.command()
def tune(
    logs: cases.Logs,
    budget: options.Budget = None,
    max_tokens: cases.MaxTokens = None,
    chunk_size: Annotated[Values, Option(help="Chunk sizes to try, in characters: 2000,8000.")] = None,
    overlap: Annotated[Values, Option(help="Overlaps to try, in characters: 0,200.")] = None,
    temperature: Annotated[Values, Option(help="Temperatures to try: 0,0.5.")] = None,
    template: Annotated[Values, Option(help="Prompt files to try, each with {messages}; or: default.")] = None,
    strategy: Annotated[Values, Option(help="Strategies to try. With nothing else to try, all four.")] = None,
    preset: Annotated[Values, Option(help="Presets to try, of general, chat, support and agent.")] = None,
    by: Annotated[str | None, Option(help="The metric that decides: by default judge, kept or rougeL.")] = None,
    details: cases.Details = None,
    reference: cases.References = None,
    judge: cases.JudgeName = None,
    judge_base_url: cases.JudgeUrl = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    pick: inputs.Picks = None,
    date_order: inputs.Dates = None,
    config: options.Config = None,
    output: Annotated[Path, Option("--output", "-o", help="Where the best settings go.")] = Path("recapper.toml"),
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Spend what is estimated, without asking.")] = False,
    as_json: options.Json = False,
) -> None:
    """Try every combination of some settings on your logs, and write the best as a TOML file."""
    settings = options.settings_from(config, budget=budget, model=model, base_url=base_url)
    if max_tokens is None:
        options.need_budget(settings, ", to replay the logs; or --max-tokens, to score summaries of them")
    check_output(output, "a settings file", _SETTINGS)
    if output.exists() and not force:
        raise InputError(f"{output} exists. Name another file with --output, or replace it with --force.")
    templates = {_template(name): name for name in _values(template, str)}
    given = {
        "chunk_size": _values(chunk_size, int),
        "chunk_overlap": _values(overlap, int),
        "temperature": _values(temperature, float),
        "summary_prompt": list(templates),
        "strategy": _values(strategy, str),
        "preset": _values(preset, str),
    }
    grid = {name: values for name, values in given.items() if values}
    grid = grid or ({"strategy": list(get_args(names.StrategyName))} if max_tokens is None else {})
    found = cases.cases_from(logs, details, reference, max_tokens is None, pick, date_order)
    referee = cases.judge_from(judge, judge_base_url, settings.get("timeout"))
    tuning = Tuning(found, grid, by=by, max_tokens=max_tokens, judge=referee, **settings)

    _agree(tuning, len(found), yes)
    trials = tuning.run(lambda done, total: say(f"Done {done} of {total}.", err=True))
    if as_json:
        say_json({"by": tuning.by, "trials": [{"choice": trial.choice, "metrics": trial.metrics} for trial in trials]})
    else:
        say(cases.table(list(grid), [(_labels(trial, templates), trial.metrics) for trial in trials]))
    for error in dict.fromkeys(error for trial in trials for error in _errors(trial)):
        say(error, err=True)
    if tuning.by not in trials[0].metrics:
        raise ModelError(f"No trial has a value for {tuning.by}, so there is no best, and nothing was written.")
    write_output(output, [trials[0].as_toml()])
    say(f"The first is the best by {tuning.by}. Its settings are in {output}.", err=True)


def _values(given: Values, kind: Callable[[str], Any]) -> list[Any]:
    """An option may be repeated, or list its values with commas."""
    try:
        return [kind(value.strip()) for listed in given or () for value in listed.split(",")]
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise SettingsError(f"{','.join(given or ())!r} is not a list of {wanted} with commas between.") from None


def _template(name: str) -> str | None:
    return None if name == "default" else options.text_of(Path(name)).replace("\r\n", "\n").strip()


def _agree(tuning: Tuning, logs: int, yes: bool) -> None:
    for why in tuning.skipped:
        say(f"Skipped a combination: {why}", err=True)
    say(f"Combinations: {len(tuning.choices)}. Logs: {logs}.", err=True)
    spenders = {who: meter for who, meter in tuning.estimate()._asdict().items() if meter.calls}
    for who, meter in spenders.items():
        say(f"Estimate for the {who}: {_bill(meter)}", err=True)
    if not spenders:
        say("No summariser or judge will be called.", err=True)
    elif not yes:
        typer.confirm("Go on?", abort=True, err=True)


def _bill(meter: Meter) -> str:
    price = "at a price that is not listed" if meter.cost is None else f"${meter.cost:.4f}"
    return f"{meter.calls:,} calls, {meter.input_tokens:,} tokens in, {meter.output_tokens:,} out, {price}."


def _labels(trial: Trial, templates: dict[str | None, str]) -> list[str]:
    return [templates[value] if name == "summary_prompt" else str(value) for name, value in trial.choice.items()]


def _errors(trial: Trial) -> list[str]:
    judged = [each.judgement.error for each in trial.evaluations if each.judgement and each.judgement.error]
    written = [error for each in trial.evaluations for error in each.usage.errors]
    return [*(f"The summariser failed: {e}" for e in written), *(f"The judge failed: {e}" for e in judged)]
