"""Entries as text, for prompts and excerpts."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import get_args

from recapper.authors import Author
from recapper.messages import Entry, ParsedMessage, author_of
from recapper.store.notes import Note
from recapper.text.credentials import redact
from recapper.text.language import LANGUAGES, Language, hanging, label, labelled, language_of
from recapper.text.sentences import squeeze

_SAMPLED = 20
_UNSAFE_IN_NAME = re.compile(r"[:：#()\[\]<>]")


def language_in(entries: Sequence[Entry]) -> Language:
    """That of the user's latest words, or else of whatever was said."""
    said = (entry.parsed.text[:400] for entry in reversed(entries) if entry.author in ("person", "agent"))
    sample = " ".join(islice(filter(None, said), _SAMPLED))
    return language_of(sample or " ".join(entry.parsed.full_text[:400] for entry in entries[-_SAMPLED:]))


def speaker(author: str, name: str | None, language: Language, *, brief: bool = False) -> str:
    """What an author is called in a prompt or a note. `brief` leaves out the role of a speaker who has a name."""
    role = label(language, "user" if author == "person" else author)
    name = _UNSAFE_IN_NAME.sub("_", squeeze(name or ""))[:64]
    if not name:
        return role
    is_own_name = author in ("person", "assistant") and name.lower() not in _roles()
    return name if brief and is_own_name else f"{role} ({name})"


def speaker_of(entry: Entry, language: Language) -> str:
    return speaker(entry.author, entry.parsed.name, language, brief=True)


def cited(
    text: str, note: Note, who: str, conversation: str, language: Language, mask: Callable[[str], str] | None
) -> str:
    """A note's text, followed by who said it, when, and where. It is masked if it is not this conversation's."""
    is_ours = note.conversation == conversation
    if mask and not is_ours:
        text = mask(text)
    place = f"#{note.start}" if is_ours else label(language, "elsewhere")
    day = note.time.date().isoformat() if note.time else ""
    return f"{text} ({', '.join(filter(None, (who, day, place)))})"


def spoken(parsed: ParsedMessage, language: Language, author: Author | None = None, *, brief: bool = False) -> str:
    """Who said what, with credentials masked."""
    lines = [labelled(language, label(language, "tool"), result.text) for result in parsed.results]
    if parsed.attached:
        lines.append(f"{label(language, 'media')} {hanging(parsed.attached)}")
    if text := parsed.text or (label(language, "media") if parsed.media and not lines else ""):
        who = speaker(author or author_of({}, parsed), parsed.name, language, brief=brief)
        lines.append(labelled(language, who, text))
    lines += [labelled(language, label(language, "call"), f"{call.name} {call.arguments}") for call in parsed.calls]
    return redact("\n".join(lines))


def passages(entries: Iterable[Entry], language: Language) -> Iterator[str]:
    """One for each entry. The first of each day carries the date."""
    day = None
    for entry in entries:
        text = spoken(entry.parsed, language, entry.author)
        if text and entry.time and entry.time.date() != day:
            day = entry.time.date()
            text = f"[{day}]\n{text}"
        yield text


@cache
def _roles() -> frozenset[str]:
    """A speaker with one of these for a name must not pass for that role."""
    return frozenset(label(each, role).lower() for each in LANGUAGES for role in ("user", *get_args(Author)[1:]))
