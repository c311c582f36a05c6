import math

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from recapper.errors import ModelError, ModelSetupError, SettingsError
from recapper.models import Embedder
from support.loopback import HANG, Raw, error


async def awaited(texts):
    return [[3, 4] for _ in texts]


def test_texts_go_in_batches_and_come_back_in_order(server, drive):
    def backwards(body):
        data = [{"index": index, "embedding": [int(text), 1]} for index, text in enumerate(body["input"])]
        return Raw(200, {"data": data[::-1]})

    server.script(backwards)
    vectors = drive(Embedder("qwen:test", base_url=server.url).embed([str(n) for n in range(25)]))
    assert [round(x / y) for x, y in vectors] == list(range(25))
    assert [len(body["input"]) for body in server.bodies] == [10, 10, 5]


def test_no_texts_need_no_call_and_an_empty_text_is_not_sent_empty(server, drive):
    server.script([[0, 0]])
    embedder = Embedder("openai:test", base_url=server.url)
    assert drive(embedder.embed([])) == []
    assert drive(embedder.embed([""])) == [[0, 0]]
    assert [body["input"] for body in server.bodies] == [[" "]]


@pytest.mark.parametrize(
    "source", [awaited, lambda texts: ((1e200, 2) for _ in texts), DeterministicFakeEmbedding(size=8)]
)
def test_vectors_have_unit_length(source, drive):
    assert [math.hypot(*vector) for vector in drive(Embedder(source).embed(["a", "b"]))] == pytest.approx([1, 1])


@pytest.mark.parametrize("result", [None, [1, 2], [[1]], [[1], [1, 2]], [[], []], [[1], [math.nan]], [["a"], ["b"]]])
def test_malformed_vectors_are_refused(result, drive):
    with pytest.raises(ModelError):
        drive(Embedder(lambda texts: result).embed(["a", "b"]))


def test_the_size_may_not_change_between_calls(drive):
    embedder = Embedder(lambda texts: [[1] * len(texts[0])])
    drive(embedder.embed(["ab"]))
    with pytest.raises(ModelError, match="size"):
        drive(embedder.embed(["abc"]))


def test_failures_time_out_and_cool_down(server, drive):
    server.script(error(404, "No model"), error(500, "Down"), HANG)
    embedder = Embedder("openai:test", base_url=server.url, timeout=1, retries=0)
    for problem in ("model's name", "HTTP 500", "timed out", "paused"):
        with pytest.raises(ModelError, match=problem):
            drive(embedder.embed(["a"]))
    assert len(server.requests) == 3


def test_an_unknown_fastembed_model_is_a_setup_error(drive):
    with pytest.raises(ModelSetupError, match="list_supported_models"):
        drive(Embedder("fastembed:unlisted").embed(["a"]))


@pytest.mark.parametrize("source", ["anthropic:test", "minilm", 42])
def test_bad_sources_fail_at_construction(source):
    with pytest.raises(SettingsError):
        Embedder(source)
