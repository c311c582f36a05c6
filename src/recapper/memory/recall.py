"""The recall step of `fit`: how much the newest user message needs from the past, and the excerpts that meet it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice, zip_longest

from recapper import telemetry
from recapper.flow import Flow
from recapper.memory.runtime import Runtime
from recapper.messages import Entry
from recapper.notes.context import NoteContext
from recapper.notes.facts.fact import PERSONAL, Statement
from recapper.policy import Policy
from recapper.recall.embeddings import embed_missing, query_for
from recapper.recall.excerpts import Excerpts, Recalled
from recapper.recall.hits import Hit
from recapper.recall.need import Need, asking_sentences, need_of
from recapper.recall.ranking import Query
from recapper.recall.relevance import relevant
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.index import Filter
from recapper.store.schema import LOG
from recapper.text.language import cue
from recapper.text.salience import Piece, by_detail
from recapper.text.tokens import estimate
from recapper.view.attachments import sent_with
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState

_TOKENS_FOR_EACH, _FEWEST = 24, 24  # of room for each match that is weighed, and the fewest matches
_STATEMENTS, _WEIGHED = 12, 200  # that are offered of each sort, and the latest that they are chosen from
_READ = 1000  # statements


def measure_need(tx: Transaction, runtime: Runtime, snapshot: Snapshot, state: CompactionState) -> Need:
    """What the newest user message needs beside this state, within the allowance."""
    asked, policy = snapshot.asked, runtime.settings.policy
    if not (asked and _may_recall(snapshot, state)):
        return Need()
    before = [entry for entry in snapshot.entries if entry.is_message and entry.position < asked.position]
    need = need_of(tx.index, asked, before, min(state.reach, asked.position - 1), snapshot.has_others, policy)
    if need.text and runtime.embedder:  # words alone cannot show that a search by meaning would find nothing
        need = replace(need, tokens=max(need.tokens, policy.small_recall_tokens), is_pressing=True)

    since = asked.position - policy.recall_allowance_messages
    spent = {
        each.position: each.excerpt_tokens for each in snapshot.attachments if since < each.position < asked.position
    }
    allowed = policy.recall_allowance_tokens - sum(spent.values())
    if allowed < policy.small_recall_tokens:
        allowed = policy.small_recall_tokens if need.is_pressing and need.score >= policy.large_need else 0
    return replace(need, tokens=min(need.tokens, allowed, int(policy.most_recall_share * snapshot.room)))


def within(need: Need, spare: int, policy: Policy) -> Need:
    """The need, with no more tokens than it may take of those that are spare."""
    if need.is_pressing:
        return replace(need, tokens=min(need.tokens, spare))
    tokens = min(need.tokens, int(policy.spare_recall_share * spare))
    least = policy.small_recall_tokens // 2 if need.mentioned else policy.small_recall_tokens  # a mention takes little
    return replace(need, tokens=tokens if tokens >= min(need.tokens, least) else 0)


def prepare_query(
    runtime: Runtime, store: ConversationStore, snapshot: Snapshot, state: CompactionState, note_context: NoteContext
) -> Flow[Query]:
    """The query of the newest user message. An embedder is called here, since no transaction may wait for it."""
    asking = asking_sentences(snapshot.asked.parsed.text) if snapshot.asked and _may_recall(snapshot, state) else []
    if asking and runtime.embedder and not runtime.settings.background:
        yield from embed_missing(runtime.embedder, runtime.kinds.classes, store, note_context)
    return (yield from query_for(" ".join(asking), runtime.embedder, note_context))


def find_excerpts(
    tx: Transaction, note_context: NoteContext, snapshot: Snapshot, state: CompactionState, need: Need, query: Query
) -> Recalled:
    """Excerpts of up to `need.tokens`, leaving out what the context already has."""
    if not (snapshot.asked and need.tokens > 0):
        return Recalled()
    name, asked, policy = tx.header.name, snapshot.asked, note_context.settings.policy
    recalled = {handle for each in sent_with(state, snapshot.attachments).values() for handle in each.handles}

    def is_sent(hit: Hit) -> bool:
        is_shown = hit.position > state.cut or hit.position in state.retained
        is_whole = str(hit.position) not in state.previews and str(hit.position) not in state.blanks
        return hit.source in recalled or (hit.conversation == name and is_shown and is_whole)

    among = Filter([LOG], through=min(state.reach, asked.position - 1), elsewhere=need.elsewhere)
    speakers = {entry.parsed.name for entry in snapshot.entries if _has_speaker(entry) and entry.parsed.name}
    width, now = max(need.tokens // _TOKENS_FOR_EACH, _FEWEST), asked.time or datetime.now().astimezone()
    only_mentions = need.score < policy.small_need and not query.vector  # so its other words would find only noise
    query = replace(query, text="" if only_mentions else query.text, mentioned=need.mentioned)
    with telemetry.recalling(name) as span:
        hits = relevant(tx.index, query, among, width, speakers, now, policy, need.postings)
        excerpts = Excerpts(tx, note_context, query, among)
        offered = _merged(hits, _statements(tx, excerpts, need), need)
        found = excerpts.fitting(offered, need.tokens, is_sent, policy.most_companions)
        telemetry.record_recall(span, len(found.handles))
    return found


def _may_recall(snapshot: Snapshot, state: CompactionState) -> bool:
    """A message is given excerpts once, and again if a compaction takes them off while it is still being answered."""
    if not (snapshot.asked and snapshot.strategy.recalls and (state.reach or snapshot.has_others)):
        return False
    position = snapshot.asked.position
    if (attached := sent_with(state, snapshot.attachments).get(position)) and attached.handles:
        return False
    had_excerpts = any(each.position == position and each.handles for each in snapshot.attachments)
    return snapshot.is_new_turn or (had_excerpts and state.generation != snapshot.state.generation)


def _statements(tx: Transaction, excerpts: Excerpts, need: Need) -> Iterator[Hit]:
    """What the user has told us, for a request such as "the same place as last time" that matches no word of it.

    What they said of themselves comes first, and then whatever else has most detail. A question tells nothing.
    """
    if not need.looks_back:
        return
    personal = tx.notes.ranked(Statement, PERSONAL, newest=_STATEMENTS)
    latest = [
        *_worth_weighing(tx.notes.elsewhere(Statement, newest=_READ)),
        *_worth_weighing(tx.notes.read(Statement, newest=_READ)),
    ]
    told = [each for each in latest if not each.only_asks]
    detailed = (told[n] for n in by_detail([Piece(each.value, estimate(each.value)) for each in told]))
    for statement in chain(reversed(personal), islice(detailed, _STATEMENTS)):
        if hit := excerpts.surroundings.hit_at(statement.conversation, statement.position):
            yield hit


def _worth_weighing(statements: list[Statement]) -> list[Statement]:
    """The latest, and those before them that have a number, as an address or an order does."""
    numbered = [each for each in statements[:-_WEIGHED] if any(map(str.isdecimal, each.value))]
    return [*numbered[-_WEIGHED:], *statements[-_WEIGHED:]]


def _merged(matches: Iterator[Hit], statements: Iterator[Hit], need: Need) -> Iterator[Hit]:
    """A question names its subject, so its matches come first. A request seldom does, so there the two take turns."""
    if cue("facts", "question").search(need.text):
        return chain(matches, statements)
    return filter(None, chain.from_iterable(zip_longest(matches, statements)))


def _has_speaker(entry: Entry) -> bool:
    return entry.is_message and entry.author in ("person", "assistant")
