"""What one call changed in a file, in a line."""

import difflib
import re

from recapper.messages import Call
from recapper.notes.calls import leaves
from recapper.notes.shell import script_of
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.sentences import squeeze

_OLD = re.compile(r"old|search|find|before", re.IGNORECASE)
_NEW = re.compile(r"new|replace|after", re.IGNORECASE)
_PATCH = re.compile(r"^(?:@@|\*\*\* (?:Update|Add) File)", re.MULTILINE)
_SEARCH_AND_REPLACE = re.compile(
    r"^\W{7} SEARCH\n(?P<old>.*?)(?:^={7}\n|\Z)(?P<new>.*?)(?:^\W{7} REPLACE|\Z)", re.MULTILINE | re.DOTALL
)
_REVERT = r"git (?:checkout|restore) "
_IN_PLACE = re.compile(rf"(?:\Ased -\w*i|(?:^|(?<=&& )|(?<=; )){_REVERT}).*", re.DOTALL)
_OF_WHOLE_TREE = re.compile(
    r"git (?:(?:checkout|restore)(?! --staged)(?: \S+)* \.|reset --hard.*|stash(?: (?:-\S+|push|save|pop|apply).*)?)"
)
_CHANGED_LINE = re.compile(r"^[-+](?![-+]{2} ).*\S", re.MULTILINE)
_SCANNED = 5_000  # characters
_LONGEST = 240


def is_revert(edit: str) -> bool:
    """Whether an edit takes files back to a version that git has."""
    return bool(re.match(_REVERT, edit) or _OF_WHOLE_TREE.match(edit))


def tree_revert_in(call: Call) -> str:
    """Its commands that may undo any change, such as `git stash` and `git checkout .`."""
    commands = script.commands if (script := script_of(call)) else ()
    found = (command.text for command in commands if _OF_WHOLE_TREE.fullmatch(command.text))
    return abridge(redact(squeeze("; ".join(found))), _LONGEST)


def edit_in(call: Call) -> str:
    """The lines that it removed and added, as in "`-a = 1` `+a = 2`". `sed` and a revert stand for themselves."""
    texts = [(key, value[:_SCANNED]) for key, value in leaves(call.data) if isinstance(value, str)]
    if in_place := next(filter(None, (_IN_PLACE.search(text) for _, text in texts)), None):
        return abridge(redact(squeeze(in_place[0])), _LONGEST)
    blocks = [found for _, text in texts for found in _SEARCH_AND_REPLACE.finditer(text)]
    texts += [side for block in blocks for side in block.groupdict().items()]
    old = [line for key, text in texts if _OLD.match(key) for line in text.splitlines()]
    new = [line for key, text in texts if _NEW.match(key) for line in text.splitlines()]
    patches = [text for _, text in texts if _PATCH.search(text)]
    patch = "\n".join(difflib.unified_diff(old, new, n=0, lineterm="") if old else patches)
    changed = [line for line in _CHANGED_LINE.findall(patch) if line[1:].strip()]
    margin = min((len(line[1:]) - len(line[1:].lstrip()) for line in changed), default=0)
    lines = [f"`{line[0]}{line[1 + margin :]}`" for line in changed]
    return abridge(redact(" ".join(lines)), _LONGEST)
