"""The program's commands on facts and signals, and the facts that the model asks to keep."""

from dataclasses import replace
from datetime import datetime

from recapper.errors import InputError
from recapper.notes.checks.evidence import has_quote, why_unsupported
from recapper.notes.commands import Action, Command
from recapper.notes.facts.fact import clean_key
from recapper.notes.facts.ledger import fact_named
from recapper.notes.forgetting import forgotten_in
from recapper.notes.promises.promise import Promise
from recapper.notes.signals.signal import URGENT, Signal, timeline
from recapper.store.conversation import Transaction
from recapper.store.notes import ALL, Note, is_after
from recapper.text.credentials import has_credential, names_credential
from recapper.text.fingerprints import fingerprint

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
    """The command holds fingerprints of every value that the fact has had, and none of their text."""
    if (old := fact_named(tx.notes, clean_key(key))) is None:
        raise InputError(f"There is no fact {key!r} to forget. facts() lists the keys.")
    name = old.key.rpartition(".")[2]
    fingerprints = tuple(fingerprint(fact.value, f"{name} {fact.quote}") for fact in (*old.history, old))
    tx.notes.write([replace(_command(tx, "forget", old.key, ""), fingerprints=fingerprints)])
    tx.header.touch()


def resolve(tx: Transaction, kind: str | Signal | Promise | None) -> None:
    """One signal or promise, or this conversation's urgent signals: those of one kind, or all."""
    if isinstance(kind, Signal | Promise):
        _give(tx, "resolve", kind.key)
        return
    kinds = list(dict.fromkeys([*URGENT, *(signal.kind for signal in timeline(tx.notes) if signal.urgent)]))
    if kind is not None and kind not in kinds:
        raise InputError(f"An urgent signal is one of {', '.join(kinds)}, not {kind!r:.40}.")
    _give(tx, "resolve", kind or "")


def remember_fact(tx: Transaction, key: str, value: str, quote: str) -> None:
    """It is checked as any fact by a model is. The call that asks for it is no evidence."""
    forgotten = forgotten_in(tx.notes)
    recent = [forgotten.entry(entry) for entry in tx.log.last(_RECENT) if not entry.parsed.calls]
    key = clean_key(key)
    source = next((entry for entry in reversed(recent) if has_quote(entry.parsed.full_text, quote)), None)
    if source is None or not value.strip() or why_unsupported(key, value, source, quote, recent):
        raise InputError("Not kept: the quote must be copied from a recent message, and hold the value and no secret.")
    said = Note(position=source.position, time=source.time, conversation=tx.header.name, id=ALL)
    known = fact_named(tx.notes, key)
    if known and known.writer == "model" and is_after(replace(known, position=known.start), said):
        raise InputError("Not kept: a later message has given this key its value.")
    command = _command(tx, "remember", key, value.strip())
    quoted = replace(command, start=source.position, time=source.time or command.time, quote=quote)
    tx.notes.write([replace(quoted, position=command.after)])


def _give(tx: Transaction, action: Action, key: str, value: str = "") -> None:
    tx.notes.write([_command(tx, action, key, value)])
    tx.header.touch()


def _command(tx: Transaction, action: Action, key: str, value: str) -> Command:
    return Command(action=action, key=key, value=value, time=datetime.now().astimezone(), after=tx.header.length)
