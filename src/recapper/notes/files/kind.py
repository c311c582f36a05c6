"""The paths of the files that tool calls changed, and of those that they only read."""

from collections.abc import Iterator
from itertools import islice, product

from recapper.notes.files.access import FileAccess, is_same_file, quote_files
from recapper.notes.files.edits import is_revert
from recapper.notes.files.whereabouts import Whereabouts
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.text.language import Language, label, labelled

_NEWEST = 400
_REVERTS = 2  # that an edit is shown with, so that `git stash pop` comes with its `git stash`


class FileList(NoteKind):
    """The files that were changed, removed, perhaps changed and read, then each edit. The latest stay longest."""

    name = "files"
    note_classes = (FileAccess,)

    def notes_from(self, new: NewEntries) -> Iterator[FileAccess]:
        return quote_files(new.steps)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        accesses, language = source.notes.sample(FileAccess, source.cut, _NEWEST, _NEWEST), source.language
        files = Whereabouts(accesses)
        rows = {
            "changed": files.present("changed"),
            "deleted": [f"{each.path} (#{each.position})" for each in files.gone if not each.target],
            "moved": [f"{each.path} → {each.target} (#{each.position})" for each in files.gone if each.target],
            "scripted": files.present("scripted"),
            "read": files.present("read"),
        }
        lines = [
            Line(row, text, f"- {labelled(language, label(language, name), '')}", column)
            for row, (name, texts) in enumerate(rows.items())
            for column, text in reversed(list(enumerate(texts)))
        ]
        yield Section(label(language, "section_files"), lines, source.settings.policy.files_weight)
        edits = [access for access in accesses if access.edit]
        reverts = [access for access in edits if is_revert(access.edit)]
        listed = [access for access in edits if access.position not in source.sent or is_revert(access.edit)]

        def line(access: FileAccess) -> Line:
            return Line(access.id, source.cited(_edit_line(access), access) + _fates(access, files, language))

        def with_revert(access: FileAccess) -> Line:
            undoing = (revert for revert in reverts if _may_undo(revert, access))
            return line(access)._replace(needs=[line(revert) for revert in islice(undoing, _REVERTS)])

        weight = source.settings.policy.edits_weight
        yield Section(label(language, "section_edits"), map(with_revert, reversed(listed)), weight, total=len(listed))


def _may_undo(revert: FileAccess, edit: FileAccess) -> bool:
    is_of_its_file = revert.reverts_tree or any(is_same_file(*pair) for pair in product(revert.changed, edit.changed))
    return revert.id > edit.id and is_of_its_file


def _fates(access: FileAccess, files: Whereabouts, language: Language) -> str:
    """What has become of the files of an edit, where they are no longer there."""
    return "".join(
        label(language, "was_moved" if each.target else "was_deleted", **each._asdict())
        for each in filter(None, map(files.fate, access.changed))
    )


def _edit_line(access: FileAccess) -> str:
    unnamed = [path for path in access.changed if path not in access.edit]
    return f"{', '.join(unnamed)}: {access.edit}" if unnamed else access.edit
