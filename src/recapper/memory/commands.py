"""The program's orders on facts and signals, and the facts that the model asks to keep."""

from dataclasses import replace
from datetime import datetime

from recapper.errors import InputError
from recapper.notes.commands import Action, Command
from recapper.notes.evidence import Evidence
from recapper.notes.facts.fact import clean_key
from recapper.notes.facts.ledger import fact_named
from recapper.notes.signals.signal import URGENT
from recapper.store.conversation import Transaction
from recapper.text.credentials import has_credential, names_credential

LONGEST_VALUE = 2000  # characters
_RECENT = 200  # entries that the model may quote from


def set_fact(tx: Transaction, action: Action, key: str, value: object) -> None:
    old = fact_named(tx.notes, key := clean_key(key))
    if value is None and old is None:
        raise InputError(f"There is no fact {key!r} to {action}. Give its value too.")
    text = old.value if value is None and old else str(value).strip()
    if not 0 < len(text) <= LONGEST_VALUE:
        raise InputError(f"A fact's value must have 1 to {LONGEST_VALUE} characters.")
    if names_credential(key) or has_credential(text):
        raise InputError("A credential cannot be kept as a fact, since facts are sent with every context.")
    if not (old and old.value == text and (old.pinned or action == "correct")):
        _give(tx, action, key, text)


def forget_fact(tx: Transaction, key: str) -> None:
    if (old := fact_named(tx.notes, clean_key(key))) is None:
        raise InputError(f"There is no fact {key!r} to forget. facts() lists the keys.")
    _give(tx, "forget", old.key, old.value)


def resolve_signals(tx: Transaction, kind: str | None) -> None:
    if kind is not None and kind not in URGENT:
        raise InputError(f"An urgent signal is one of {', '.join(URGENT)}, not {kind!r:.40}.")
    _give(tx, "resolve", kind or "")


def remember_fact(tx: Transaction, key: str, value: str, quote: str) -> None:
    """It is checked as any fact by a model is. The call that asks for it is no evidence."""
    recent = [entry for entry in tx.log.last(_RECENT) if not entry.parsed.calls]
    source = Evidence(recent).source_of(key := clean_key(key), value, quote) if value.strip() else None
    if source is None:
        raise InputError("Not kept: the quote must be copied from a recent message, and hold the value and no secret.")
    command = _command(tx, "remember", key, value.strip())
    tx.notes.write([replace(command, start=source.position, position=command.after, quote=quote)])


def _give(tx: Transaction, action: Action, key: str, value: str = "") -> None:
    tx.notes.write([_command(tx, action, key, value)])
    tx.header.touch()


def _command(tx: Transaction, action: Action, key: str, value: str) -> Command:
    return Command(action=action, key=key, value=value, time=datetime.now().astimezone(), after=tx.header.length)
