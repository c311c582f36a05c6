"""One call that writes every kind of note for a batch of messages, and one short follow-up that checks it.

Each line is checked by rule first. The follow-up is told which lines those rules doubt, and names any others that fail.
A line that fails is mended or dropped, and the rest of the reply is used.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from recapper.errors import BadReplyError, ModelError
from recapper.flow import Flow, wait
from recapper.messages import Message
from recapper.models import Model
from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.checks.summary import flaws_of_form, refuse
from recapper.notes.kind import Answers, Question
from recapper.notes.reader.progress import SUMMARIES
from recapper.notes.reader.reply import corrections_in, sections_in
from recapper.notes.summaries.kind import plain_lines
from recapper.notes.summaries.lines import plain_line
from recapper.store.notes import Note
from recapper.text.credentials import redact
from recapper.text.language import cue, label
from recapper.text.markup import MEMORY, SOURCE, enclose

_MOST_PROBLEMS = 20
_CHECK_TOKENS = 200  # of the follow-up's reply, besides a part of the first reply's size


@dataclass(frozen=True)
class _Line:
    kind: str
    question: Question
    text: str
    notes: Sequence[Note] = ()
    problem: str = ""  # why the rules doubt it


def ask_for_notes(
    model: Model, batch: Batch, questions: Mapping[str, Sequence[Question]], focus: str
) -> Flow[dict[str, Answers]]:
    """The answers of each kind. Raises `BadReplyError` if too little of the reply can be used."""
    context = batch.context
    every = [question for asked in questions.values() for question in asked]
    prompt: Message = {"role": "user", "content": _prompt(batch, every, focus)}
    tokens = min(sum(question.tokens for question in every), context.longest_reply)

    reply, is_whole = yield from model.write([prompt], max_tokens=tokens, meter=context.meter)
    lines, has_sections = yield from wait(lambda: _lines_in(redact(reply), batch, questions))
    corrections = yield from _corrections(model, batch, prompt, lines)

    kept: list[_Line] = []
    problems: list[str] = []
    for number, line in enumerate(lines, 1):
        new = _checked(replace(line, text=redact(corrections[number]))) if corrections.get(number) else line
        is_dropped = bool(new.problem) or corrections.get(number) == ""
        if is_dropped or new.text != line.text:
            problems.append(f"{'Dropped' if is_dropped else 'Mended'}: {line.text} {line.problem}".strip())
        if is_dropped:
            context.meter.fail(
                BadReplyError(f"A line was refused, since the messages do not support it: {_name(line)}.")
            )
        else:
            kept.append(new)
    if SUMMARIES in questions and not any(line.kind == SUMMARIES for line in kept):
        raise BadReplyError("The model's summary failed its check.", "\n".join(problems[:_MOST_PROBLEMS]))

    def answers(kind: str) -> Answers:
        notes = [note for line in kept if line.kind == kind for note in line.notes]
        return Answers(notes, has_sections and is_whole, tuple(problems[:_MOST_PROBLEMS]))

    return {kind: answers(kind) for kind in questions}


def _prompt(batch: Batch, questions: Sequence[Question], focus: str) -> str:
    """The messages come first and the follow-up repeats all this, so the provider's cache serves the second call."""
    context, language = batch.context, batch.context.language
    known = [f"{label(language, 'request')}\n{batch.request}"] if batch.request else []
    known += [f"{question.heading}:\n{context.masked(question.known)}" for question in questions if question.known]
    parts = [
        enclose(SOURCE, batch.text_of(batch.first, batch.last)),
        enclose(MEMORY, "\n".join([label(language, "known"), *known])) if known else "",
        batch.instructions("notes"),
        label(language, "focus", focus=focus) if focus else "",
        *(f"## {question.heading}\n{question.instructions.strip()}" for question in questions),
    ]
    return "\n\n".join(filter(None, parts))


def _lines_in(reply: str, batch: Batch, questions: Mapping[str, Sequence[Question]]) -> tuple[list[_Line], bool]:
    """The lines, checked by rule, and whether the reply had sections. One with none is a plain summary."""
    asked = {question.heading: (kind, question) for kind, each in questions.items() for question in each}
    if (found := sections_in(reply, asked)) is not None:
        return [_checked(_Line(*asked[heading], text)) for heading, text in found], True
    if SUMMARIES not in questions:
        return [], not reply.strip(" .。-").lower().removeprefix("none").removeprefix("无")

    state = questions[SUMMARIES][0]
    source = "\n".join([state.known, *batch.passages.values()])
    template = "\n".join([batch.instructions("notes"), *(question.instructions for _, question in asked.values())])
    refuse(flaws_of_form(batch.context, reply, source, template))
    plain = Question("Summary", "", lambda line: [plain_line(line, batch, state.known)])
    return [_checked(_Line(SUMMARIES, plain, text)) for text in plain_lines(reply, batch)], False


def _checked(line: _Line) -> _Line:
    if cue("replies", "refusal").match(line.text):
        return replace(line, notes=(), problem="That is a refusal.")
    try:
        return replace(line, notes=list(line.question.read(line.text)), problem="")
    except UnsupportedError as error:
        return replace(line, notes=(), problem=str(error))


def _corrections(model: Model, batch: Batch, prompt: Message, lines: Sequence[_Line]) -> Flow[dict[int, str]]:
    """What the follow-up makes of the lines that fail. If that call fails, the rules alone decide."""
    if not lines:
        return {}
    numbered = list(enumerate(lines, 1))
    shown: list[str] = []
    for heading, group in groupby(numbered, key=lambda pair: pair[1].question.heading):
        shown += [f"## {heading}", *(f"{number}. {line.text}" for number, line in group)]
    doubts = [f"{number}: {line.problem}" for number, line in numbered if line.problem]
    doubted = "\n".join([label(batch.context.language, "doubts"), *doubts]) if doubts else ""

    written = "\n".join(shown)
    asking = batch.instructions("notes_check", doubts=doubted).strip()
    messages = [prompt, {"role": "assistant", "content": written}, {"role": "user", "content": asking}]
    tokens = _CHECK_TOKENS + batch.context.count(written) // 4
    try:
        reply, _ = yield from model.write(messages, max_tokens=tokens, meter=batch.context.meter)
    except ModelError as error:
        batch.context.meter.fail(error)
        return {}
    return corrections_in(reply)


def _name(line: _Line) -> str:
    """Errors are logged, so they name the section and a fact's key, and quote nothing."""
    key = line.text.partition("=")[0].strip()
    is_key = line.question.heading == "Facts" and key.replace(".", "_").isidentifier()
    return f"{line.question.heading}, {key}" if is_key else line.question.heading
