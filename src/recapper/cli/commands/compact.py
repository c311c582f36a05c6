"""Fitting a saved conversation into a budget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import typer

from recapper.cli import inputs, options
from recapper.cli.chats import answering
from recapper.cli.terminal import say, say_json
from recapper.errors import InputError
from recapper.formats import read
from recapper.formats.intake import admit
from recapper.memory.memory import Memory
from recapper.messages import Message
from recapper.text.language import label, labelled

app = typer.Typer()


@app.command()
def compact(
    file: options.File,
    budget: options.Budget = None,
    strategy: options.Strategy = None,
    preset: options.Preset = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    store: Annotated[str | None, typer.Option(help="Keep the originals and the notes here.")] = None,
    name: options.Name = None,
    user: options.User = None,
    pick: inputs.Pick = None,
    date_order: inputs.Dates = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Fit a conversation into a budget. Prints the context, and what happened to each part."""
    given = options.settings_from(
        config, budget=budget, strategy=strategy, preset=preset, model=model, base_url=base_url
    )
    options.need_budget(given)
    if store is not None and name is None:
        raise InputError("With --store, name the conversation, as in --conversation ticket-42.")
    if store is None and (name, user) != (None, None):
        raise InputError("--conversation and --user say where to keep it, so they need --store.")
    request = inputs.request_in(options.text_of(file), pick, date_order)
    if not admit(request.messages):  # before a store is made
        raise InputError("The input holds no messages.")

    given["background"] = False
    with (
        Memory(":memory:" if store is None else store, **given) as memory,
        answering() as usage,
    ):
        chat = memory.conversation("input" if name is None else name, user=user)
        chat.redo()  # what an earlier run had to quote, perhaps for want of the right key
        context = chat.fit(request.messages, system=request.system, tools=request.tools)
        usage.absorb(chat.usage)

    if as_json:
        say_json(context.messages)
        return
    beside = [{"role": "system", "content": context.system}] if context.system else []
    for message in (*beside, *context.messages):
        say("\n".join(_lines(message)))
    say(f"\n{replace(context.report, usage=replace(usage, errors=[]))}")


def _lines(message: Message) -> Iterator[str]:
    parsed = read(message)
    role = "user" if parsed.role == "tool" else parsed.role
    yield from (labelled("en", "tool", result.text) for result in parsed.results)
    if parsed.text or not (parsed.calls or parsed.results):
        yield labelled("en", role, parsed.text + f" {label('en', 'media')}" * bool(parsed.media))
    yield from (labelled("en", f"{role} calls", f"{call.name} {call.arguments}") for call in parsed.calls)
