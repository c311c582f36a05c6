"""An episode by a model, which improves on the quoted one and is checked as a summary is."""

from dataclasses import dataclass, replace

from recapper.errors import ModelError
from recapper.flow import Flow
from recapper.notes.checks.summary import checked
from recapper.notes.context import NoteContext, repaired
from recapper.notes.episodes.episode import Episode, Outcome
from recapper.notes.episodes.spans import Span
from recapper.notes.summaries.model import MapReduce
from recapper.notes.transcript import passages
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import label, labelled
from recapper.text.sentences import squeeze

_TOKENS = 400
_PROSE = ("summary", "reasoning", "action", "next_step")


@dataclass
class _Reply:
    summary: str
    result: Outcome
    category: str = ""
    reasoning: str = ""
    action: str = ""
    next_step: str | None = None
    importance: float = 0.5


def write_episode(context: NoteContext, span: Span, quoted: Episode) -> Flow[Episode]:
    """The goal, times, links and failed approaches stay as quoted, so a model cannot lose them."""
    lines = [labelled(context.language, label(context.language, "goal"), quoted.goal)] * bool(quoted.goal)
    lines += passages(span.entries, context.language)
    source = "\n".join(lines)
    if len(context.split(lines, 2 * _TOKENS + context.reply_room, whole=True)) > 1:
        source = (yield from MapReduce(context).summarise(lines, context.reply_room)).text

    def attempt(problems: str) -> Flow[Episode]:
        reply = yield from context.ask_json("episode", source, _Reply, repair=problems, size=context.length(_TOKENS))
        prose = "\n".join(redact(squeeze(getattr(reply, name) or "")) for name in _PROSE)
        marked = yield from checked(context, prose, source, _TOKENS, context.template("episode"))
        summary, reasoning, action, next_step = marked.split("\n")
        return replace(
            quoted,
            category=abridge(squeeze(reply.category), 30) if reply.category.isalpha() else quoted.category,
            summary=summary or quoted.summary,
            reasoning=reasoning,
            action=action,
            next_step=next_step,
            result=reply.result,
            importance=min(max(reply.importance, 0.0), 1.0),
            writer="model",
        )

    try:
        return (yield from repaired(attempt))[0]
    except ModelError as error:
        context.meter.fail(error)
        return quoted
