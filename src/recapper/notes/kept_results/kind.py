"""Tool results that are kept, as the memory block shows them once their messages have left."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import normpath
from typing import ClassVar

from recapper.messages import Call
from recapper.notes.calls import describe, leaves
from recapper.notes.files.access import paths_read
from recapper.notes.kept_results.rule import rule_for
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.store.notes import Note, hash_text
from recapper.text.clip import abridge
from recapper.text.credentials import names_credential, redact
from recapper.text.language import label
from recapper.text.preview import preview

_NEWEST = 200
_LONGEST = 40_000  # characters
_SHORTEST_SECRET = 4
_SHARE = 3  # one result takes at most a third of the block


@dataclass(frozen=True, kw_only=True)
class KeptResult(Note):
    """A result with its call. A later one with the same key takes its place."""

    RECORD_TYPE: ClassVar[str] = "kept_result"

    key: str
    call: str
    text: str


class KeptResults(NoteKind):
    """Word for word. The short ones are mostly the user's answers, and they are the last to give up their room."""

    name = "kept_results"
    note_classes = (KeptResult,)

    def notes_from(self, new: NewEntries) -> Iterator[KeptResult]:
        for entry, call, result, _ in new.steps:
            rule = rule_for(call, new.tool_policy)
            if rule in ("keep", "keep_latest") and result.text.strip() and not result.error:
                yield KeptResult(
                    position=entry.position,
                    time=entry.time,
                    key=hash_text(call.name if rule == "keep_latest" else _subject(call, entry.position)),
                    call=describe(call, 150),
                    text=_without_secrets(call, result.text.strip()),
                )

    def sections(self, source: BlockSource) -> Iterator[Section]:
        latest = {note.key: note for note in source.notes.read(KeptResult, newest=_NEWEST)}
        left = [note for note in latest.values() if note.position <= source.cut and note.position not in source.sent]
        left.sort(key=lambda note: (len(note.text) > 400, -note.position))
        lines = (Line(note.position, _shown(note, source), column=note.id) for note in left)
        yield Section(label(source.language, "section_kept"), lines, source.settings.policy.kept_results_weight)


def _subject(call: Call, position: int) -> str:
    """A later read of a file takes the place of an earlier one. Every other result stands by itself."""
    paths = [normpath(path) for path in paths_read(call)]
    others = [value for _, value in leaves(call.data) if not isinstance(value, str)]  # such as a range of lines
    return repr((paths, others) if paths else (position, call.id))


def _without_secrets(call: Call, text: str) -> str:
    """A single word that answers a question about a password is that password."""
    is_one_word = len(text.split()) == 1 and len(text) >= _SHORTEST_SECRET
    if is_one_word and any(map(names_credential, re.findall(r"\w+(?: key)?", describe(call, 150)))):
        return "***"
    return abridge(redact(text[: 2 * _LONGEST]), _LONGEST)


def _shown(note: KeptResult, source: BlockSource) -> str:
    text, tokens = note.text, source.room // _SHARE
    if source.count(text) > tokens:
        text = preview(text, tokens, label(source.language, "previewed"), source.count)
    return f"{source.cited(note.call, note)} → {text}"
