"""Shorter stand-ins for one message. Each names its original, and keeps why it failed and what it identified."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from recapper.formats import format_of
from recapper.formats.base import Edit
from recapper.formats.marks import unmarked
from recapper.formats.values import well_formed
from recapper.messages import Call, Entry, Message, Result
from recapper.notes.attempts.ledger import with_faults
from recapper.notes.attempts.outcomes import failure_of
from recapper.notes.identifiers.finding import listed, returned_by
from recapper.notes.text_calls import is_text_output, output_id
from recapper.text.clip import words_within
from recapper.text.language import Language, label
from recapper.text.preview import preview
from recapper.text.tokens import CountTokens
from recapper.view.results import Place


@dataclass(frozen=True)
class Shortener:
    language: Language
    count: CountTokens
    calls: Mapping[Place, Call]  # by the result that answers each
    handles: bool  # whether a stand-in names its original

    def previewed(self, entry: Entry, cap: int, digests: Mapping[str, str] | None = None) -> Message:
        """With each of its pieces at most `cap` tokens, as far as that can be done.

        `digests` are by the text that each stands for, since two results may share an id.
        """
        notice = self._notice("previewed", entry)
        drop_media = entry.parsed.media > cap and _edited(entry, Edit(media=False)) != _edited(entry, Edit())

        def cut(text: str, notice: str = notice) -> str:
            return min(text, preview(text, cap, notice, self.count), key=self.count) if self.count(text) > cap else text

        def marked(text: str) -> str:
            return f"{text}\n[{notice}]".lstrip() if drop_media and notice not in text else text

        def result(old: Result) -> str:
            if digests and old.text in digests:
                return f"[{self._notice('digested', entry)}]\n{digests[old.text]}"
            oversized = self.count(old.text) > cap
            return marked(cut(old.text, self._gist(notice, entry, old, cap * 2 // 3)) if oversized else old.text)

        text = cut if entry.parsed.results else lambda text: marked(cut(text))
        edit = Edit(text, lambda call: cut(call.arguments), result, cut, media=not drop_media)
        return _edited(entry, edit)

    def blanked(self, entry: Entry, staying: Collection[Place]) -> Message:
        """With a stub for each of its results, but for those that are `staying`."""

        def result(old: Result) -> str:
            if (entry.position, old.id) in staying:
                return old.text
            stub = f"[{self._gist(self._notice('blanked', entry), entry, old, self.count(old.text))}]"
            return stub if entry.parsed.media else min(old.text, stub, key=self.count)

        if is_text_output(entry):
            return _edited(entry, Edit(lambda text: result(Result(output_id(entry), text)), media=False))
        return _edited(entry, Edit(result=result, media=False))

    def _notice(self, name: str, entry: Entry) -> str:
        notice = label(self.language, name)
        return (
            label(self.language, "with_handle", notice=notice, handle=f"#{entry.position}") if self.handles else notice
        )

    def _gist(self, notice: str, entry: Entry, result: Result, tokens: int) -> str:
        failure = failure_of(self.calls.get((entry.position, result.id), Call("", "", "")), result)
        why = with_faults(failure.error, failure.faults, self.language) if failure else ""
        more = " | ".join(filter(None, [why and label(self.language, "failure", why=why), listed(returned_by(result))]))
        more = words_within(more, tokens - self.count(notice), self.count).rstrip(" ,;|")
        return f"{notice} | {more}" if more else notice


def _edited(entry: Entry, edit: Edit) -> Message:
    message: Message = unmarked(format_of(entry.body).rewrite(well_formed(entry.body), edit))
    return message
