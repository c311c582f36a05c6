"""The state and the log that a model writes at each compaction.

The state says what is needed to carry on, and is rewritten each time, so nothing in it is stale. The log says what
someone may ask about later, and is only added to, until its oldest part is condensed.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from recapper.notes.batch import Batch
from recapper.notes.checks.grounding import Source
from recapper.notes.facts.kind import noted_later
from recapper.notes.facts.ledger import changed_facts
from recapper.notes.kind import Answers, BlockSource, Line, NoteKind, Question, Section
from recapper.notes.summaries.lines import SummaryLine, closing_positions, lines_of, log_line, older_line, state_line
from recapper.notes.summaries.tree import Sizes, Summary, due_to_condense, last_state, roots, shown_roots, sizes_for
from recapper.store.log import Log
from recapper.store.notes import Notes
from recapper.text.language import label
from recapper.text.sentences import whole_sentences

_ROWS = 100_000  # for the lines of each root


class Summaries(NoteKind):
    """The summary tree: the present state, and the dated log."""

    name = "summaries"
    note_classes = (Summary,)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        context, sizes = batch.context, sizes_of(batch)
        standing = roots(notes, batch.first - 1)
        before = _state_before(standing, batch)
        known = Source("\n".join([batch.request, before, batch.text_of(batch.first, batch.last)]))
        prompt = "note_state_work" if batch.is_work else "note_state"
        instructions = batch.instructions(prompt, limit=context.length(sizes.state))
        yield Question("State", instructions, lambda line: [state_line(line, batch, known)], before, sizes.state)
        if batch.strategy.phase.tree == "running":
            return

        instructions = batch.instructions("note_log", limit=context.length(sizes.log))
        yield Question("Log", instructions, lambda line: [log_line(line, batch)], tokens=sizes.log)

        if due := _due(standing, batch, notes):
            span = due[0].start, due[-1].position
            old = [context.masked(line) for summary in due for line in lines_of(summary)]
            source = Source("\n".join(old))
            instructions = batch.instructions("note_older", limit=context.length(sizes.condensed))
            yield Question(
                "Older",
                instructions,
                lambda line: [older_line(line, batch, span, old, source)],
                known="\n".join(old),
                tokens=sizes.condensed,
            )

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        def text(*parts: str) -> str:
            lines = [line for line in answers.notes if isinstance(line, SummaryLine) and line.part in parts]
            return "\n".join(line.text for line in lines)

        standing = roots(notes, batch.first - 1)
        if text("older") and answers.complete and (due := _due(standing, batch, notes)):
            notes.write([parent_of(due, text("older"))])

        is_running = batch.strategy.phase.tree == "running"
        has_log = bool(text("log")) or is_running
        leaf = Summary(
            start=1 if is_running else batch.first,
            position=batch.last,
            time=batch.entries[-1].time,
            text=text("state", "plain") if is_running else text("log", "plain"),
            state="" if is_running else text("state"),
            level=int(is_running and bool(standing)),
            writer="model",
            has_sections=answers.complete and has_log,
            outcome="repaired" if answers.problems else "accepted",
            problems=answers.problems,
        )
        replace_leaves(notes, batch.first, leaf)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        standing = shown_roots(source.notes, source.cut, source.strategy)
        policy, language = source.settings.policy, source.language
        written = [summary for summary in standing if summary.writer == "model"]
        lines = [
            Line(number * _ROWS + row, line, prefix="")
            for number, summary in enumerate(written)
            for row, line in enumerate(lines_of(summary))
        ]
        is_running = source.strategy.phase.tree == "running"
        heading = label(language, "section_summary" if is_running else "section_log")
        yield Section(heading, lines if is_running else lines[::-1], policy.summary_log_weight, total=len(lines))

        if latest := last_state(standing):
            lines = [Line(row, line) for row, line in enumerate(_state_lines(latest, source))]
            when = f"#{latest.position}, {latest.time.date()}" if latest.time else f"#{latest.position}"
            yield Section(
                label(language, "section_state", when=when), lines, policy.summary_state_weight, total=len(lines)
            )


def sizes_of(batch: Batch) -> Sizes:
    context = batch.context
    read = sum(map(context.count, batch.passages.values()))
    sizes = sizes_for(context.settings.policy, batch.strategy, batch.block_room, read, is_work=batch.is_work)
    most = context.longest_reply
    return Sizes(
        min(sizes.state, most // 3), min(sizes.log, most // 2), min(sizes.condensed, most // 3), sizes.whole_log
    )


def plain_lines(reply: str, batch: Batch) -> list[str]:
    """The lines of a reply that has no sections, as far as whole sentences fit the room of the log."""
    found = whole_sentences(reply)
    room = sizes_of(batch).whole_log
    fitting = sum(size <= room for size in accumulate(map(batch.context.count, found)))
    return [line.strip() for line in "".join(found[:fitting]).splitlines() if line.strip()]


def parent_of(children: Sequence[Summary], text: str) -> Summary:
    last = children[-1]
    return Summary(
        start=children[0].start,
        position=last.position,
        time=last.time,
        text=text,
        state=last.state,
        level=max(child.level for child in children) + 1,
        writer="model",
        has_sections=any(child.has_sections for child in children),
        outcome="accepted",
    )


def replace_leaves(notes: Notes, first: int, leaf: Summary) -> None:
    """Store a leaf for the entries from `first` on, in place of any quotations that stood for them."""
    standing = notes.read(Summary, after=first - 1, through=leaf.position)
    if notes.sees(leaf.position):
        notes.discard([old for old in standing if old.writer == "quoting"])
        notes.write([leaf])


def _state_lines(summary: Summary, source: BlockSource) -> Iterator[str]:
    """Each with any fact that the program has corrected since it was written."""
    corrected = [fact for fact in changed_facts(source.notes) if fact.writer == "program" and fact.id > summary.id]
    for line in summary.state.splitlines():
        facts = (fact for fact in corrected if any(old.is_named_in(line) for old in fact.history))
        later = (noted_later(fact, source.notes.conversation, source.language, source.settings.mask) for fact in facts)
        yield "\n".join([_dated(line, summary, source.log), *later])


def _dated(line: str, summary: Summary, log: Log) -> str:
    """A line of the state, with the day of the last message that it cites. An old plan must not pass for a new one."""
    cited = [position for position in closing_positions(line) if position <= summary.position]
    said = next((entry.time for entry in log.at([max(cited)])), None) if cited else None
    return f"{line} [{said.date()}]" if said and summary.time and said.date() != summary.time.date() else line


def _state_before(standing: Sequence[Summary], batch: Batch) -> str:
    if batch.strategy.phase.tree == "running":
        return batch.context.masked(standing[-1].text) if standing else ""
    latest = last_state(standing)
    return batch.context.masked(latest.state) if latest else ""


def _due(standing: Sequence[Summary], batch: Batch, notes: Notes) -> list[Summary]:
    """Only a batch at the end of the tree condenses. One that is written again leaves the rest alone."""
    is_at_the_end = not notes.read(Summary, after=batch.last, newest=1)
    if batch.strategy.phase.tree != "condensed" or not is_at_the_end:
        return []
    return due_to_condense(standing, sizes_of(batch), batch.context.count)
