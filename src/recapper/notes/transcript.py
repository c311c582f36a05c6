"""Entries as text, for prompts and excerpts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from recapper.messages import Entry, ParsedMessage
from recapper.text.credentials import redact
from recapper.text.language import Language, label, labelled, language_of
from recapper.text.sentences import squeeze

_SAMPLED = 20


def language_in(entries: Sequence[Entry]) -> Language:
    """That of the user's latest words, or else of whatever was said."""
    said = (entry.parsed.user_text[:400] for entry in reversed(entries) if entry.parsed.user_text)
    sample = " ".join(islice(said, _SAMPLED))
    return language_of(sample or " ".join(entry.parsed.full_text[:400] for entry in entries[-_SAMPLED:]))


def speaker(parsed: ParsedMessage, language: Language, *, brief: bool = False) -> str:
    role, name = label(language, "user" if parsed.role == "tool" else parsed.role), squeeze(parsed.name or "")[:64]
    return (name if brief else f"{role} ({name})") if name else role


def spoken(parsed: ParsedMessage, language: Language, *, brief: bool = False) -> str:
    """Who said what, with credentials masked. `brief` leaves out the role of a speaker who has a name."""
    lines = [labelled(language, label(language, "tool"), result.text) for result in parsed.results]
    if parsed.attached:
        lines.append(f"{label(language, 'media')} {parsed.attached}")
    if text := parsed.text or (label(language, "media") if parsed.media and not lines else ""):
        lines.append(labelled(language, speaker(parsed, language, brief=brief), text))
    lines += [labelled(language, label(language, "call"), f"{call.name} {call.arguments}") for call in parsed.calls]
    return redact("\n".join(lines))


def passages(entries: Iterable[Entry], language: Language) -> Iterator[str]:
    """One for each entry. The first of each day carries the date."""
    day = None
    for entry in entries:
        text = spoken(entry.parsed, language)
        if text and entry.time and entry.time.date() != day:
            day = entry.time.date()
            text = f"[{day}]\n{text}"
        yield text
