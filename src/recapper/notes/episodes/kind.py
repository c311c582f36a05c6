"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterator
from typing import ClassVar

from recapper.notes.episodes.episode import Episode
from recapper.notes.kind import BlockSource, Line, NoteKind, Section
from recapper.text.language import label


class Episodes(NoteKind):
    name = "episodes"
    records: ClassVar = {"episode": Episode}

    def sections(self, source: BlockSource) -> Iterator[Section]:
        yield Section(label(source.language, "section_episodes"), _episodes(source), 1)


def _episodes(source: BlockSource) -> Iterator[Line]:
    """How each task last stood."""
    stored = source.notes.read(Episode, through=source.cut, newest=20)
    asked = source.request
    shown = [each for each in stored if each.writer == "model" or not asked or each.position < asked[0].position]
    latest = {episode.goal: episode for episode in shown if episode.action}
    for episode in sorted(latest.values(), key=lambda episode: -episode.position):
        yield Line((episode.position,), episode.line(source.language, failures=False))
