"""Reading the conversations in a file, and choosing one of them."""

import re
from typing import Annotated

from typer import Option

from recapper.cli.progress import progress_bar
from recapper.cli.terminal import say
from recapper.errors import InputError
from recapper.formats import read
from recapper.formats.files import Request, SavedConversation, read_conversations
from recapper.formats.times import DateOrder

Pick = Annotated[str | None, Option(help="One of a file's conversations: number:N, id:ID or words of its title.")]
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
        ((number, saved),) = found.items()
        request = saved.read()
        for warning in (*_doubts(numbered, number, pick), *request.warnings):
            say(f"recapper: warning: {warning}", err=True)
        return request
    for number, saved in (found or numbered).items():
        say("  ".join(filter(None, [f"{number:>4}", _one_line(saved.id), _one_line(_title(saved))])), err=True)
    if pick is None:
        problem = f"The input holds {len(found):,} conversations."
    else:
        problem = f"{len(found) or 'No'} conversations match {pick!r}."
    first = min(found or numbered)
    by_id = f", or by its id, as in --pick id:{_one_line(numbered[first].id)}" if numbered[first].id else ""
    raise InputError(f"{problem} Choose one by its number in the list, as in --pick number:{first}{by_id}.")


def _matching(numbered: dict[int, SavedConversation], pick: str) -> dict[int, SavedConversation]:
    """A bare number may be both a place in the list and an id. `number:` and `id:` say which is meant."""
    by_number = {number: saved for number, saved in numbered.items() if pick in (str(number), f"number:{number}")}
    by_id = {number: saved for number, saved in numbered.items() if saved.id and pick in (saved.id, f"id:{saved.id}")}
    by_title = {number: saved for number, saved in numbered.items() if pick.casefold() in saved.title.casefold()}
    return dict(sorted((by_number | by_id).items())) or by_title


def _doubts(numbered: dict[int, SavedConversation], number: int, pick: str | None) -> tuple[str, ...]:
    """Names the conversation that was taken, if the pick may have meant a title, or an id that the file lacks."""
    taken = numbered[number]
    if len(numbered) == 1 or pick not in (str(number), taken.id):
        return ()
    like_an_id = pick != taken.id and taken.id.lstrip("#").isdigit()
    words = re.compile(rf"(?<![a-z\d]){re.escape(str(pick))}(?![a-z\d])", re.IGNORECASE)
    in_a_title = any(words.search(saved.title) for other, saved in numbered.items() if other != number)
    if not (like_an_id or in_a_title):
        return ()
    name = _one_line(f"{taken.id} {_title(taken)}")
    return (f"--pick {pick} took number {number} in the list: {name!r}. To see the list, leave out --pick.",)


def _title(saved: SavedConversation) -> str:
    """Its own title, or else the user's first words."""
    try:
        return saved.title or next(filter(None, (read(message).user_text for message in saved.read().messages)), "")
    except (InputError, TypeError) as error:
        return f"({error})"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE else f"{line[: _TITLE - 1]}…"
