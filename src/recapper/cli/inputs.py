"""Reading the conversations in a file, and choosing one of them."""

from typing import Annotated

from typer import Option

from recapper.cli.progress import progress_bar
from recapper.cli.terminal import say
from recapper.errors import InputError
from recapper.formats import read
from recapper.formats.files import Request, SavedConversation, read_conversations
from recapper.formats.times import DateOrder

Pick = Annotated[str | None, Option(help="One of a file's conversations: its number, its id or words of its title.")]
Picks = Annotated[list[str] | None, Option(help="One of a log's conversations, once for each log.")]
Dates = Annotated[DateOrder | None, Option(help="Whether a date such as 01/02/2024 has the day or the month first.")]

_TITLE = 70  # characters


def conversations_in(text: str, date_order: DateOrder | None) -> list[SavedConversation]:
    with progress_bar("Reading", counted=False) as advance:
        return read_conversations(text, date_order, advance)


def request_in(text: str, pick: str | None, date_order: DateOrder | None) -> Request:
    """The only conversation or the chosen one. Where that leaves several, they are listed and the command fails."""
    numbered = dict(enumerate(conversations_in(text, date_order), 1))
    found = numbered if pick is None else _matching(numbered, pick)
    if len(found) == 1:
        request = next(iter(found.values())).read()
        for warning in request.warnings:
            say(f"recapper: warning: {warning}", err=True)
        return request
    for number, saved in (found or numbered).items():
        say("  ".join(filter(None, [f"{number:>4}", _one_line(saved.id), _one_line(_title(saved))])), err=True)
    if pick is None:
        raise InputError(f"The input holds {len(found):,} conversations. Choose one with --pick, as in --pick 1.")
    raise InputError(f"{len(found) or 'No'} conversations match {pick!r}. Give --pick a number from the list.")


def _matching(numbered: dict[int, SavedConversation], pick: str) -> dict[int, SavedConversation]:
    """A number in the list comes before an id, so every conversation can be chosen."""
    return (
        {number: saved for number, saved in numbered.items() if str(number) == pick}
        or {number: saved for number, saved in numbered.items() if saved.id == pick}
        or {number: saved for number, saved in numbered.items() if pick.casefold() in saved.title.casefold()}
    )


def _title(saved: SavedConversation) -> str:
    """Its own title, or else the user's first words."""
    try:
        return saved.title or next(filter(None, (read(message).user_text for message in saved.read().messages)), "")
    except (InputError, TypeError) as error:
        return f"({error})"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE else f"{line[: _TITLE - 1]}…"
