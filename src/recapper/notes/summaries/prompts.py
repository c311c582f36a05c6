"""Which prompts a summary is written with: a preset's, the program's own, or those for a digest."""

from typing import NamedTuple

from recapper.notes.context import NoteContext
from recapper.text.language import fill


class Prompts(NamedTuple):
    passes: tuple[str, ...]  # each reads every chunk
    reduce: str
    weave: str = ""  # makes one text of several passes
    request: str = ""  # what a digest is to bear on


def summary_prompts(context: NoteContext, *, prose: bool = False) -> Prompts:
    """`prose` says that the source may be no conversation."""
    settings = context.settings
    shape = settings.preset if settings.preset in ("agent", "support") else "document" if prose else "general"

    def template(name: str) -> str:
        return fill(context.template(name), shape=context.template(f"shape_{shape}"), rules=context.template("rules"))

    # A program's own prompt decides the summary's form, which a preset's reducing prompt would undo.
    reduce = settings.reduce_prompt or settings.summary_prompt or template("reduce")
    if settings.summary_prompt:
        return Prompts((settings.summary_prompt,), reduce)
    if shape == "support" and not settings.one_pass:
        return Prompts((template("support_facts"), template("support_emotions")), reduce, template("support_merge"))
    return Prompts((template("document" if shape == "document" else "summary"),), reduce)


def digest_prompts(context: NoteContext, request: str) -> Prompts:
    template = fill(context.template("digest"), rules=context.template("rules"))
    return Prompts((template,), template, request=request)
