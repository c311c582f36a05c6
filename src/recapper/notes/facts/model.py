"""Facts by a model, which is shown what is known and proposes changes. Each change must quote its source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from recapper.errors import BadReplyError, InputError
from recapper.flow import Flow
from recapper.messages import Entry
from recapper.notes.context import NoteContext, repaired
from recapper.notes.evidence import Evidence, whole_sentence
from recapper.notes.facts.fact import SYSTEM, Fact, Facts, clean_key
from recapper.notes.facts.ledger import FACTS_PASS, facts_in_force
from recapper.notes.model_pass import read_on
from recapper.store.conversation import ConversationStore
from recapper.store.notes import Note
from recapper.text.clip import end_of
from recapper.text.credentials import has_credential
from recapper.text.language import label
from recapper.text.markup import SOURCE, enclose
from recapper.text.sentences import squeeze


@dataclass
class _Change:
    key: str
    quote: str = ""
    value: str | bool | None = None


@dataclass
class _Reply:
    facts: list[_Change]
    instructions: list[str] = field(default_factory=list)
    revoked: list[_Change] = field(default_factory=list)


def write_facts(writer: NoteContext, store: ConversationStore, through: int) -> Flow[None]:
    def read(text: str, entries: Sequence[Entry], unwritten: Sequence[Note]) -> Flow[Sequence[Note]]:
        first, last = entries[0].position, entries[-1].position
        held = yield from store.transact(lambda tx: facts_in_force(tx.notes, last, bounded=True))
        known = Facts(f for f in (*held, *unwritten) if isinstance(f, Fact) and f.kind in ("fact", "instruction"))
        values = {"known": _listed(writer, known), "keys": _schema_keys(writer)}
        try:
            reply, _ = yield from repaired(lambda why: writer.ask_json("facts", text, _Reply, repair=why, **values))
        except BadReplyError as error:
            writer.meter.fail(error)
            quoted = yield from store.transact(
                lambda tx: tx.notes.read(Fact, "statement", after=first - 1, through=last)
            )
            return [replace(statement, fallback=True) for statement in quoted]
        evidence = Evidence(entries)
        return [*_facts(writer, reply, evidence, known), *_instructions(reply, evidence, known)]

    return read_on(writer, store, FACTS_PASS, through, read, beside=writer.reply_room)


def _facts(writer: NoteContext, reply: _Reply, evidence: Evidence, known: Facts) -> Iterator[Fact]:
    for change in reply.facts:
        value = squeeze(str(change.value if change.value is not None else ""))
        try:
            key = clean_key(change.key)
        except InputError:
            continue
        # An active object may be one that was named long ago.
        context = "\n".join(f.value for f in known if f.key == key or key.startswith(("intent", "active")))
        if entry := evidence.source_of(key, "" if isinstance(change.value, bool) else value, change.quote, context):
            yield Fact(
                position=entry.position, time=entry.time, key=key, value=value, quote=change.quote, writer="model"
            )
        else:
            writer.meter.fail(BadReplyError("A fact was refused: the conversation does not support it."))


def _instructions(reply: _Reply, evidence: Evidence, known: Facts) -> Iterator[Fact]:
    def quoted(entry: Entry, words: str) -> Fact:
        return Fact(position=entry.position, time=entry.time, kind="instruction", value=words.strip(), writer="model")

    standing = [fact for fact in known if fact.kind == "instruction"]
    for words in reply.instructions:
        entry = evidence.said_by_user(words)
        whole = whole_sentence(entry, words) if entry else ""
        if entry and not has_credential(whole) and not any(whole in old.value for old in standing):
            yield quoted(entry, whole)
    for change in reply.revoked:
        old, entry = known.get(change.key), evidence.said_by_user(change.quote)
        if old in standing and old and entry and old.weight != SYSTEM:
            # The quoting writer may have listed the revoking words as an instruction of their own.
            echoes = [f for f in standing if f.position == entry.position and change.quote.strip("。.") in f.value]
            yield from (replace(quoted(entry, change.quote), key=gone.key, value="") for gone in (old, *echoes))


def _listed(writer: NoteContext, known: Facts) -> str:
    lines = "\n".join(
        f"{fact.key} = {squeeze(fact.value)}" for fact in {f.key: f for f in known}.values() if fact.value
    )
    newest = end_of(lines, writer.reply_room, writer.count)
    return enclose(SOURCE, newest if newest == lines else newest.partition("\n")[2]) or label(
        writer.language, "nothing"
    )


def _schema_keys(writer: NoteContext) -> str:
    def keys(schema: Any, prefix: str, depth: int) -> Iterator[str]:
        for name, about in schema.model_fields.items():
            kinds = (about.annotation, *getattr(about.annotation, "__args__", ()))
            if depth < 4 and (inner := next((kind for kind in kinds if hasattr(kind, "model_fields")), None)):
                yield from keys(inner, f"{prefix}{name}.", depth + 1)
            else:
                yield f"{prefix}{name}" + (f" ({about.description})" if about.description else "")

    schema = writer.settings.fact_schema
    return ", ".join(keys(schema, "", 0)) if schema else label(writer.language, "nothing")
