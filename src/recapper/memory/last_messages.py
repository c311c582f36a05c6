"""Finding where a list belongs that holds only the last messages of a conversation.

Short messages such as "ok" recur, so a list may match the log in several places. A usual call repeats the last one,
adds one reply and what follows it, or changes the last turn. Where that does not single out one place, it is an error.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from recapper.errors import InputError
from recapper.formats.intake import Admitted
from recapper.memory.placement import Matcher, Placement, messages_in
from recapper.messages import Entry
from recapper.store.log import Log

_MARGIN = 8  # messages that are searched at first, beyond twice the length of the list
_EVIDENCE = 2  # messages that must match before an unusual call may abandon anything


class PlacementError(InputError):
    """The messages are well formed, but it cannot be told where in the conversation they belong."""


def place_last_messages(log: Log, matcher: Matcher) -> Placement:
    sent = matcher.admitted()
    for search in (_recent_placements, _all_placements):
        match _likeliest(list(search(log, matcher)), sent):
            case [placement]:
                return placement
            case [_, _, *_]:
                raise PlacementError(
                    "These messages repeat, so they fit the conversation in more than one place. "
                    "Send more of them, or give each message a timestamp."
                )
    raise PlacementError(
        "These messages do not go on from the conversation. With whole=False, the list must begin with a message "
        "that was sent before. Give a side call a conversation of its own, and send a new history with whole=True."
    )


def _recent_placements(log: Log, matcher: Matcher) -> Iterator[tuple[Entry, Placement]]:
    wanted = reach = 2 * len(matcher.sent) + _MARGIN
    while len(entries := log.last(reach)) == reach and len(messages_in(entries)) < wanted:
        reach *= 2
    return _placements_among(messages_in(entries), matcher)


def _all_placements(log: Log, matcher: Matcher) -> Iterator[tuple[Entry, Placement]]:
    yield from _placements_among(messages_in(log.after(0)), matcher)
    for entry in messages_in(log.abandoned()):
        if placement := matcher.place_at(entry, None):
            yield entry, placement


def _placements_among(messages: Sequence[Entry], matcher: Matcher) -> Iterator[tuple[Entry, Placement]]:
    """`messages` are the last ones of the current branch. Each placement comes with the entry that it starts at."""
    for n, entry in enumerate(messages, 1):
        if placement := matcher.place_at(entry, messages[n : n + len(matcher.sent)]):
            yield entry, placement


def _likeliest(found: Sequence[tuple[Entry, Placement]], sent: Sequence[Admitted]) -> list[Placement]:
    """The placements that there is no reason to choose between."""
    at_same_time = [placement for entry, placement in found if sent[0].time and entry.time == sent[0].time]
    placements = at_same_time or [placement for _, placement in found]
    usual = [placement for placement in placements if _is_usual(placement, sent)]
    pool = usual or [placement for placement in placements if placement.continues or placement.known >= _EVIDENCE]

    most_known = max((placement.known for placement in pool), default=0)
    longest = [placement for placement in pool if placement.known == most_known]
    longest = [placement for placement in longest if placement.continues] or longest
    shorter_but_usual = [placement for placement in usual if placement.continues and placement.known < most_known]
    return longest + shorter_but_usual


def _is_usual(placement: Placement, sent: Sequence[Admitted]) -> bool:
    """A new reply comes first, if there is one, since whatever it answers was in an earlier call."""
    new_roles = [role for role, _ in groupby(item.parsed.role for item in sent[placement.known :])]
    return "assistant" not in new_roles[1:] and placement.abandoned_turns in (0, 1)
