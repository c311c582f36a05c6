"""An edited chat is saved as a tree, in which each message names its parent."""

from collections.abc import Mapping

from recapper.errors import InputError

ABANDONED = "messages that an edit or a retry replaced"


def live_branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root to the leaf. A root's parent is None."""
    branch: dict[str, None] = {}
    while leaf is not None:
        if leaf not in parents:
            raise InputError(f"The file refers to the message {leaf!r:.60}, and does not hold it. Export it again.")
        if leaf in branch:
            raise InputError(f"The message {leaf!r:.60} is saved as a reply to itself. Export the file again.")
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))
