"""Whether the conversation supports a fact that a model proposes."""

import re
import unicodedata
from collections.abc import Sequence

from recapper.messages import Entry
from recapper.notes.facts.quoting import is_instruction
from recapper.notes.summaries.grounding import unsupported
from recapper.text.credentials import has_credential, names_credential
from recapper.text.language import cue
from recapper.text.sentences import sentences
from recapper.text.terms import terms

_LONGEST_VALUE = 500
_NOT_A_FACT = re.compile(r"instruction|rule|policy|指令|指示|规则", re.IGNORECASE)


class Evidence:
    """The entries that a model was shown. Spacing, case and the width of marks are not held against a quote."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._said = [(entry, _bare(entry.parsed.user_text)) for entry in entries]

    def said_by_user(self, quote: str) -> Entry | None:
        words = _bare(quote)
        return next((entry for entry, said in reversed(self._said) if words and words in said), None)

    def source_of(self, key: str, value: str, quote: str, known: str = "") -> Entry | None:
        """The entry with the quote, if the value follows from it, from the entry before and from what was known."""
        if (
            len(value) > _LONGEST_VALUE
            or names_credential(key)
            or "***" in value
            or has_credential(f"{value}\n{quote}")
        ):
            return None
        entry = self.said_by_user(quote)
        if entry is None and not (_NOT_A_FACT.search(key) or is_instruction(quote) or is_instruction(value)):
            entry = self._said_by_anyone(quote)
        if entry is None or not terms(quote) or _only_denied(value, entry.parsed.full_text):
            return None
        before = [e.parsed.full_text for e in self._entries if 0 <= entry.position - e.position <= 1]
        source, claimed = "\n".join([known, *before]), set(terms(value))
        # An intent is the model's own wording. Any other value is copied.
        copied = key.startswith("intent") or 3 * len(claimed & set(terms(source))) >= 2 * len(claimed)
        return entry if copied and not unsupported(value, source) else None

    def _said_by_anyone(self, quote: str) -> Entry | None:
        words = _bare(quote)
        return next((e for e in reversed(self._entries) if words and words in _bare(e.parsed.full_text)), None)


def whole_sentence(entry: Entry, quote: str) -> str:
    """The user's own sentence around a quote. Part of an instruction may say the opposite of the whole."""
    return next((s.strip() for s in sentences(entry.parsed.user_text) if _bare(quote) in _bare(s)), quote.strip())


def _only_denied(value: str, text: str) -> bool:
    places = [found.start() for found in re.finditer(re.escape(value), text)] if value else []
    return bool(places) and all(cue("facts", "negated").search(text[max(at - 40, 0) : at]) for at in places)


def _bare(text: str) -> str:
    return re.sub(r"[\s\"'“”‘’]+", "", unicodedata.normalize("NFKC", text).casefold()).strip(".,!?。")
