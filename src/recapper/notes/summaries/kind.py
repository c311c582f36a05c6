"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterator
from typing import ClassVar

from recapper.notes.facts.kind import facts_to_show
from recapper.notes.files.kind import files_before_cut
from recapper.notes.kind import BlockSource, Line, NoteKind, Section
from recapper.notes.summaries.quoting import Said, said_in_text
from recapper.notes.summaries.tree import Summary, most_roots, roots
from recapper.text.language import hanging, label
from recapper.text.salience import Piece, by_detail
from recapper.text.sentences import sentences, squeeze


class Summaries(NoteKind):
    name = "summaries"
    records: ClassVar = {"summary": Summary}

    def sections(self, source: BlockSource) -> Iterator[Section]:
        summaries = roots(source.notes, source.cut, most_roots(source.strategy))
        quotes = source.strategy.shows("statements")
        without_user = quotes and bool(facts_to_show(source, "statement"))
        yield Section(label(source.language, "section_summaries"), _written_summaries(summaries), 20)
        yield Section(
            label(source.language, "section_summaries"),
            _quoted_summaries(source, summaries, without_user),
            1.5 if quotes else 8,
        )


def _written_summaries(summaries: list[Summary]) -> Iterator[Line]:
    for summary in reversed(summaries):
        if summary.writer == "model":
            yield Line((summary.position,), hanging(summary.text), prefix=f"(#{summary.start}–#{summary.position}) ")


def _quoted_summaries(source: BlockSource, summaries: list[Summary], without_user: bool) -> Iterator[Line]:
    """The user's own words are left to the statements or the request, and the reading of files to their list."""
    read = files_before_cut(source).read
    request = squeeze(" ".join(entry.parsed.text for entry in source.request))

    def is_elsewhere(said: Said) -> bool:
        if said.speaker.startswith(label(source.language, "call")):
            return any(path in said.text for path in read)
        opening = "".join(sentences(said.text)[:1]).strip()
        return said.speaker.startswith(label(source.language, "user")) and (without_user or opening in request)

    lines = [
        Line((summary.position, n), said.text, prefix=said.speaker)
        for summary in summaries
        if summary.writer == "quoting"
        for n, said in enumerate(said_in_text(summary.text))
        if not is_elsewhere(said)
    ]
    lines = list({line.text: line for line in lines}.values())
    yield from (lines[i] for i in by_detail([Piece(line.text, source.count(line.text)) for line in lines]))
