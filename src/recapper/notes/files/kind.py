"""The paths of the files that tool calls changed, and of those that they only read."""

from collections.abc import Iterator

from recapper.notes.files.access import FileAccess, files_in, quote_files
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.text.language import label, labelled

_NEWEST = 400


class FileList(NoteKind):
    """One line of changed files and one of read files. The latest are the last to give up their room."""

    name = "files"
    note_classes = (FileAccess,)

    def notes_from(self, new: NewEntries) -> Iterator[FileAccess]:
        return quote_files(new.steps)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        files, language = files_in(source.notes.sample(FileAccess, source.cut, _NEWEST, _NEWEST)), source.language
        lines = [
            Line(row, path, f"- {labelled(language, label(language, name), '')}", column)
            for row, (name, paths) in enumerate((("changed", files.changed), ("read", files.read)))
            for column, path in reversed(list(enumerate(paths)))
        ]
        yield Section(label(language, "section_files"), lines, source.settings.policy.files_weight)
