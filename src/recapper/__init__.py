"""Fits long LLM conversations into a token budget, and keeps every original."""

from recapper.errors import (
    AccessError,
    BudgetError,
    InputError,
    ModelError,
    ModelSetupError,
    RecapperError,
    SettingsError,
    StoreError,
)
from recapper.evaluation.rouge import rouge
from recapper.memory.conversation import Conversation
from recapper.memory.handover import Handover
from recapper.memory.jobs import Job
from recapper.memory.memory import Memory
from recapper.memory.standalone import asummarize, averify, summarize, verify
from recapper.memory.totals import Totals
from recapper.models import Embedder, Model, is_overflow
from recapper.notes.attempts.ledger import Attempt
from recapper.notes.episodes.briefing import Briefing
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import Fact
from recapper.notes.kind import Line, NoteKind, Question, Section
from recapper.notes.promises.promise import Promise
from recapper.notes.signals.signal import Signal, UrgentSignal
from recapper.notes.summaries.tree import Summary
from recapper.notes.tickets.outcome import TicketOutcome
from recapper.policy import Policy
from recapper.recall.hits import Hit
from recapper.settings import load_settings
from recapper.store.notes import Note
from recapper.text.personal_data import mask_personal_data
from recapper.view.plan import Reason
from recapper.view.report import Context, Report

__all__ = [
    "AccessError",
    "Attempt",
    "Briefing",
    "BudgetError",
    "Context",
    "Conversation",
    "Embedder",
    "Episode",
    "Fact",
    "Handover",
    "Hit",
    "InputError",
    "Job",
    "Line",
    "Memory",
    "Model",
    "ModelError",
    "ModelSetupError",
    "Note",
    "NoteKind",
    "Policy",
    "Promise",
    "Question",
    "Reason",
    "RecapperError",
    "Report",
    "Section",
    "SettingsError",
    "Signal",
    "StoreError",
    "Summary",
    "TicketOutcome",
    "Totals",
    "UrgentSignal",
    "asummarize",
    "averify",
    "is_overflow",
    "load_settings",
    "mask_personal_data",
    "rouge",
    "summarize",
    "verify",
]
