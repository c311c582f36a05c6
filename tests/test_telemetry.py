"""Spans and counters, read from the SDK's in-memory exporters."""

import asyncio
import subprocess
import sys

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from recapper import Memory, Model, telemetry
from recapper.testing import ScriptedModel
from support.histories import assistant, user
from support.loopback import Loopback, Say
from support.steady import BUDGET, PAST, TURNS

HISTORY = [*PAST, user(TURNS[1])]


class Recorded:
    def __init__(self):
        self.exporter, self.reader = InMemorySpanExporter(), InMemoryMetricReader()

    def spans(self, name):
        return [span for span in self.exporter.get_finished_spans() if span.name == name]

    def points(self, name):
        (scope,) = self.reader.get_metrics_data().resource_metrics[0].scope_metrics
        return [point for metric in scope.metrics if metric.name == name for point in metric.data.data_points]

    def total(self, name):
        return sum(point.value for point in self.points(name))

    def everything(self):
        spans = [span.to_json() for span in self.exporter.get_finished_spans()]
        return "\n".join([*spans, self.reader.get_metrics_data().to_json()])


@pytest.fixture
def recorded(monkeypatch):
    """The global providers can be set only once in a process, so these stand in their place for one test."""
    found, tracers = Recorded(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(found.exporter))
    monkeypatch.setattr(trace, "get_tracer", tracers.get_tracer)
    monkeypatch.setattr(metrics, "get_meter", MeterProvider([found.reader]).get_meter)
    for name in ("_tracer", "_counter", "_durations"):
        monkeypatch.setattr(telemetry, name, getattr(telemetry, name).__wrapped__)
    return found


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_turn_has_its_compaction_model_calls_and_recall_beneath_it(recorded, asynchronous):
    usage = {"prompt_tokens": 4000, "completion_tokens": 7}
    with Loopback(Say("## Log\nThey talked.", usage=usage), Say("OK", usage=usage)) as server:
        model = Model("openai:small", base_url=server.url, api_key="unused")
        chat = Memory(":memory:", budget=BUDGET, model=model).conversation("c")
        report = (asyncio.run(chat.afit(HISTORY)) if asynchronous else chat.fit(HISTORY)).report

    (fit,), (notes,), (recall,) = map(recorded.spans, ("recapper.fit", "update_memory", "search_memory"))
    calls = recorded.spans("chat small")
    assert [notes.parent, recall.parent] == [fit.context] * 2
    assert [(call.parent, call.kind) for call in calls] == [(notes.context, trace.SpanKind.CLIENT)] * 2
    assert dict(fit.attributes) == {
        "gen_ai.conversation.id": "c",
        "recapper.sent_tokens": report.counted,
        "recapper.history_tokens": report.history_tokens,
        "recapper.compaction.reasons": ("over_budget",),
    }
    assert recall.attributes["gen_ai.memory.record.count"] == len(report.recalled) > 0
    assert dict(calls[0].attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.usage.input_tokens": 4000,
        "gen_ai.usage.output_tokens": 7,
    }
    assert [recorded.total(f"gen_ai.client.inference.usage.{way}_tokens") for way in ("input", "output")] == [8000, 14]
    assert [point.count for point in recorded.points("gen_ai.client.inference.duration")] == [2]
    assert "boots" not in recorded.everything()


def test_a_turn_that_neither_compacts_nor_recalls_is_only_counted(recorded):
    chat = Memory(":memory:", budget=BUDGET).conversation("c")
    chat.fit(HISTORY)
    recorded.exporter.clear()
    chat.fit([*HISTORY, assistant("In the cellar."), user("Thanks.")])

    assert [span.name for span in recorded.exporter.get_finished_spans()] == ["recapper.fit"]
    assert [recorded.total(f"recapper.{name}") for name in ("fits", "compactions", "recalls")] == [2, 1, 1]
    assert recorded.total("recapper.sent_tokens") == chat.totals().sent_tokens


def test_a_failure_gives_its_class_and_not_its_words(recorded):
    model = ScriptedModel(ValueError("Cannot read: where are my boots?"))
    Memory(":memory:", budget=BUDGET, model=model).conversation("c").fit(HISTORY)

    (call,) = [span for span in recorded.exporter.get_finished_spans() if not span.status.is_ok]
    assert (call.attributes["gen_ai.operation.name"], call.attributes["error.type"]) == ("chat", "ModelError")
    assert recorded.points("gen_ai.client.inference.duration")[0].attributes["error.type"] == "ModelError"
    assert "boots" not in recorded.everything()


def test_a_program_that_does_not_use_opentelemetry_never_imports_it():
    code = """
import sys, recapper
recapper.Memory(":memory:", budget=500, token_counter=len).conversation("c").fit([{"role": "user", "content": "Hi."}])
assert "opentelemetry" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
