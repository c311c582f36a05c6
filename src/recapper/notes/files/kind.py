"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from recapper.notes.files.access import FileAccess, Files, files_in, quote_files
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.store.notes import Note
from recapper.text.language import label, labelled


class FileList(NoteKind):
    """The paths of the files that were changed, and of those that were only read."""

    name = "files"
    records: ClassVar = {"file": FileAccess}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_files(new.steps)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        files, language = files_before_cut(source), source.language
        lines = [
            Line((row,), path, column, f"- {labelled(language, label(language, name), '')}", ", ")
            for row, (name, paths) in enumerate((("changed", files.changed), ("read", files.read)))
            for column, path in reversed(list(enumerate(paths)))
        ]
        yield Section(label(language, "section_files"), iter(lines), 3)


def files_before_cut(source: BlockSource) -> Files:
    found = source.notes.sample(FileAccess, "file", 0, source.cut, 400, 400)
    return files_in(access for access in found if access.conversation == source.notes.conversation)
