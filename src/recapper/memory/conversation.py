"""One conversation: everything that a program can do with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from recapper import telemetry
from recapper.errors import InputError
from recapper.flow import Flow, arun, run, wait
from recapper.formats import langchain
from recapper.formats.intake import admit, dumps, is_many, plain
from recapper.formats.values import copied
from recapper.memory import commands, feedback, masking, resume, rewriting, search, tickets, tools
from recapper.memory.alerts import announce
from recapper.memory.append import add_messages, add_reply, append, take_back
from recapper.memory.background import SIGNALS, Background, hand_over
from recapper.memory.fit import FitArguments, fit
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.handover import Handover
from recapper.memory.jobs import Job
from recapper.memory.live_signals import read_signals, reads_live
from recapper.memory.runtime import Runtime
from recapper.memory.search import EpisodeFilters, SearchFilters
from recapper.memory.totals import Totals, totals_of
from recapper.messages import Call, Message
from recapper.models import Meter
from recapper.notes.attempts.ledger import Attempt, ledger, record_of
from recapper.notes.episodes.briefing import Briefing
from recapper.notes.episodes.episode import Episode, consolidate
from recapper.notes.facts.fact import Facts
from recapper.notes.facts.ledger import facts_in_force
from recapper.notes.files.access import FileAccess, Files, files_in
from recapper.notes.promises.promise import Promise
from recapper.notes.signals.signal import Signal, timeline
from recapper.notes.stream import as_events
from recapper.notes.summaries.tree import Summary
from recapper.notes.tickets.outcome import TicketOutcome
from recapper.recall.handles import resolve
from recapper.recall.hits import Hit
from recapper.recall.tools import Style, schemas
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.notes import N
from recapper.view.report import Context

Tools = Sequence[Any] | None


class Conversation:
    """One conversation in a `Memory`. It keeps no state of its own, so threads and processes may share it."""

    def __init__(self, runtime: Runtime, store: ConversationStore, background: Background) -> None:
        self._runtime, self._store, self._background = runtime, store, background
        self.name, self.user = store.name, store.user
        self.usage = Meter()  # of the summariser, in every call made through this object

    def __repr__(self) -> str:
        return f"Conversation({self.name!r}, user={self.user!r})"

    # Contexts

    def add(self, messages: Any) -> None:
        """Log one message or a list. They are durable when it returns."""
        run(self._log(messages, events=False))

    async def aadd(self, messages: Any) -> None:
        await arun(self._log(messages, events=False))

    def context(self, *, tools: Tools = None, system: Any = None) -> Context:
        """What to send, of the history that recapper holds. `system` is a prompt that goes beside the messages."""
        return run(self._fit(FitArguments(FixedParts.of(system, tools))))

    async def acontext(self, *, tools: Tools = None, system: Any = None) -> Context:
        return await arun(self._fit(FitArguments(FixedParts.of(system, tools))))

    def fit(self, messages: Iterable[Any], *, tools: Tools = None, system: Any = None, whole: bool = True) -> Context:
        """What to send, of the history that the program holds.

        The list is all of it, or the last context with more after it. With `whole=False`, it is only the last messages.
        """
        return run(self._fit(FitArguments(FixedParts.of(system, tools), _listed(messages), whole)))

    async def afit(
        self, messages: Iterable[Any], *, tools: Tools = None, system: Any = None, whole: bool = True
    ) -> Context:
        return await arun(self._fit(FitArguments(FixedParts.of(system, tools), _listed(messages), whole)))

    def compact(self, *, tools: Tools = None, system: Any = None, focus: str = "") -> Context:
        """Compact now, down to `keep` or else the last turn, and bring every note up to date.

        `focus` tells the model what matters most in the notes that it now writes.
        """
        return run(self._fit(FitArguments(FixedParts.of(system, tools), force=True, focus=str(focus))))

    async def acompact(self, *, tools: Tools = None, system: Any = None, focus: str = "") -> Context:
        return await arun(self._fit(FitArguments(FixedParts.of(system, tools), force=True, focus=str(focus))))

    def report_usage(self, context: Context, usage: object) -> bool:
        """Correct later counts by a reply's usage. Returns False if the server seems to have truncated the request."""
        return self._store.now(lambda tx: feedback.note_usage(tx, context, usage), durable=False)

    def report_overflow(self, context: Context) -> None:
        """The provider refused this context as too long. Later ones are smaller, so build it again and retry."""
        self._store.now(lambda tx: feedback.note_overflow(tx, context))

    def forget_overflow(self) -> None:
        """The history was not what made the request too long, so later contexts may fill the budget again."""
        self._store.now(feedback.forget_overflow)

    def totals(self) -> Totals:
        """The tokens that all its contexts so far have saved, and their cost against sending everything."""
        return self._store.now(totals_of)

    # Originals

    def history(self) -> list[Message]:
        """The latest system prompt, and the messages of the current branch as they were handed in."""
        system, entries = self._store.now(lambda tx: (tx.header.get("system") or [], tx.log.after(0)))
        return [*system, *(copied(entry.body) for entry in entries if entry.is_message)]

    def pop(self) -> Message | None:
        """Take the last message off the current branch, and return it."""
        return copied(self._store.now(take_back))

    def read(self, handle: str | int) -> Message:
        """The original with a handle such as `#12`."""
        return copied(self._store.now(lambda tx: resolve(tx, handle)).body)

    def record(self, events: Any) -> None:
        """Log one raw event or a list: records of `action_type`, `timestamp` and `payload`. They are never sent."""
        run(self._log(events, events=True))

    async def arecord(self, events: Any) -> None:
        await arun(self._log(events, events=True))

    def events(self) -> list[Message]:
        """Messages and raw events as records. What was reported both ways comes once."""
        return copied(list(as_events(self._store.now(lambda tx: tx.log.after(0)))))

    def search(self, query: str, limit: int = 10, **filters: Unpack[SearchFilters]) -> list[Hit]:
        """Originals and notes, best first."""
        return run(search.find_hits(self._runtime, self._store, self.usage, query, limit, **filters))

    async def asearch(self, query: str, limit: int = 10, **filters: Unpack[SearchFilters]) -> list[Hit]:
        return await arun(search.find_hits(self._runtime, self._store, self.usage, query, limit, **filters))

    def tools(self, style: Style = "openai") -> list[dict[str, Any]]:
        """The schemas of the tools that let the model search, read an original, resume a task and remember a fact."""
        return schemas(style)

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The result of the model's call to one of those tools."""
        return run(tools.run_tool(self._runtime, self._store, self.usage, name, arguments))

    async def arun_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await arun(tools.run_tool(self._runtime, self._store, self.usage, name, arguments))

    def masked(self, text: str, source: str = "") -> str:
        """Stored text as this conversation's model may see it. `source` is the handle of its original."""
        return self._store.now(lambda tx: masking.masked(tx, self._runtime.settings, text, source))

    # Facts and signals

    def facts(self) -> Facts:
        return self._store.now(lambda tx: facts_in_force(tx.notes))

    def pin(self, key: str, value: object = None) -> None:
        """Keep a fact in every context. Nothing that a model notes later replaces it."""
        self._store.now(lambda tx: commands.set_fact(tx, "pin", key, value), create=True)

    def correct(self, key: str, value: object) -> None:
        """Give a fact a new value. The old one goes to its history."""
        self._store.now(lambda tx: commands.set_fact(tx, "correct", key, value), create=True)

    def forget(self, key: str) -> None:
        """Drop a fact, and never send its value again. The originals stay; `Memory.erase` removes those."""
        self._store.now(lambda tx: commands.forget_fact(tx, key), create=True)

    def signals(self) -> list[Signal]:
        """Moods and urgent signals, in order."""
        return self._store.now(lambda tx: timeline(tx.notes))

    def resolve(self, kind: str | Signal | Promise | None = None) -> None:
        """Mark as dealt with the urgent signals so far, those of one kind, or one signal or promise."""
        self._store.now(lambda tx: commands.resolve(tx, kind))

    # Support tickets

    def promises(self, *, overdue: bool = False) -> list[Promise]:
        """The promises and open matters noted so far, here and in the user's other conversations."""
        return [promise for promise in self._store.now(tickets.list_promises) if promise.overdue or not overdue]

    def handover(self) -> Handover:
        """A briefing for the person who takes over. A model first reads the messages that it has not read."""
        return run(tickets.brief_person(self._runtime, self._store, self.usage))

    async def ahandover(self) -> Handover:
        return await arun(tickets.brief_person(self._runtime, self._store, self.usage))

    def close_ticket(self) -> TicketOutcome:
        """Write the outcome that the user's next conversations are told. A model first reads what it has not read."""
        return run(tickets.close_ticket(self._runtime, self._store, self.usage))

    async def aclose_ticket(self) -> TicketOutcome:
        return await arun(tickets.close_ticket(self._runtime, self._store, self.usage))

    # Long tasks

    def attempts(self) -> list[Attempt]:
        """Each call that has failed, with why, how often, and whether it later passed."""
        return ledger(self._store.now(lambda tx: tx.notes.read(Attempt)))

    def failed(self, tool: str, arguments: Any) -> Attempt | None:
        """The record of this very call, if it failed when it was last made."""
        call = Call("", tool, arguments if isinstance(arguments, str) else dumps(plain(arguments)))
        attempt = self._store.now(lambda tx: record_of(tx.notes, call))
        return attempt if attempt and not attempt.passed else None

    def files(self) -> Files:
        return files_in(self._store.now(lambda tx: tx.notes.read(FileAccess)))

    def episodes(self, query: str = "", limit: int | None = None, **filters: Unpack[EpisodeFilters]) -> list[Episode]:
        """In order or, with a query, by relevance, importance and recency. Any that are due are written first."""
        return run(search.find_episodes(self._runtime, self._store, self.usage, query, limit, **filters))

    async def aepisodes(
        self, query: str = "", limit: int | None = None, **filters: Unpack[EpisodeFilters]
    ) -> list[Episode]:
        return await arun(search.find_episodes(self._runtime, self._store, self.usage, query, limit, **filters))

    def consolidate(self, below: float = 0.3) -> int:
        """Merge or retire finished episodes of less than this importance. Returns how many fewer there are."""
        return self._store.now(lambda tx: consolidate(tx.notes, below))

    def resume(self, topic: str = "") -> Briefing | None:
        """Where the task that a topic or a sentence means was left, here or in another conversation of the user."""
        return resume.resume(self._runtime, self._store, topic)

    # Summaries

    def summary(self) -> str:
        """The log and the state that stand for the messages that are no longer sent."""
        return self._store.now(lambda tx: search.summary_text(tx, self._runtime.settings))

    def summaries(self) -> list[Summary]:
        """The whole tree. A parent's range, from `start` to `position`, covers its children's."""
        return self._store.now(lambda tx: tx.notes.read(Summary))

    def notes(self, note_class: type[N]) -> list[N]:
        """The stored notes of one class, such as those of a program's own kind, in the order of the log."""
        return self._store.now(lambda tx: tx.notes.read(note_class))

    def redo(self) -> int:
        """Have the model write the summaries in use and the episodes that had to be quoted. Returns how many it did."""
        return run(rewriting.redo(self._runtime, self._store, self.usage))

    async def aredo(self) -> int:
        return await arun(rewriting.redo(self._runtime, self._store, self.usage))

    def rebuild(self) -> None:
        """Discard every note, and derive them again from the log and the program's commands."""
        self._store.now(lambda tx: rewriting.rebuild(tx, self._runtime.kinds))

    def _log(self, given: Any, *, events: bool) -> Flow[None]:
        one = hasattr(given, "model_dump") or not is_many(given)
        items = admit([given] if one else given, events=events)

        def write(tx: Transaction) -> Sequence[Signal]:
            kinds = self._runtime.kinds
            return append(tx, kinds, items) if events else add_messages(tx, kinds, items).signals

        yield from announce(self._runtime.settings, self.name, (yield from self._store.transact(write, create=True)))
        if sum(item.parsed.opens_turn for item in items) == 1:  # more at a time are an import
            self._listen()

    def _fit(self, arguments: FitArguments) -> Flow[Context]:
        if arguments.history and langchain.owns_any(arguments.history):
            history = langchain.LangChainHistory(arguments.history)
            context = yield from self._fit(replace(arguments, history=history.bodies))
            return replace(context, messages=history.restore(context.messages))
        meter = Meter()
        self._background.report(self.name, meter)
        with telemetry.fitting(self.name) as span:
            context, job = yield from fit(self._runtime, self._store.for_task(), arguments, meter)
            reasons = sorted(reason.name.lower() for reason in context.report.reasons)
            telemetry.record_fit(span, context.report.counted, context.report.history_tokens, reasons)
        self.usage.absorb(meter)
        if job:
            yield from self._schedule(job)
        if arguments.history is not None:
            self._listen()
        return context

    def _listen(self) -> None:
        """Always on a thread of this process, since a queue's workers do not have its `on_signal`."""
        if reads_live(self._runtime):
            self._background.submit(
                self.name, lambda meter: run(read_signals(self._runtime, self._store, meter)), SIGNALS
            )

    def _schedule(self, job: Job) -> Flow[None]:
        if callable(queue := self._runtime.settings.background):
            yield from wait(lambda: hand_over(queue, job))
        else:
            self._background.submit(
                self.name, lambda meter: run(rewriting.do_job(self._runtime, self._store, job, meter))
            )


def log_reply(chat: Conversation, asked: Sequence[Message], reply: Sequence[Message], *, whole: bool) -> None:
    """For the proxy: log the reply to messages that were fitted, unless the conversation has moved since."""
    runtime, items = chat._runtime, admit(reply)
    signals = chat._store.now(lambda tx: add_reply(tx, runtime.kinds, asked, items, whole=whole))
    run(announce(runtime.settings, chat.name, signals))


def _listed(messages: Iterable[Any]) -> list[Any]:
    if not is_many(messages):
        raise InputError(f"fit takes a list of messages, not {type(messages).__name__}. To log one message, use add.")
    return list(messages)
