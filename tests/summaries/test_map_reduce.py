import asyncio
import threading

import pytest

import recapper
from recapper import InputError, Memory, Model, ModelSetupError, SettingsError
from recapper.text.tokens import estimate
from support.loopback import Loopback, Say, error
from support.scribe import CODE, Scribe, first_and_last, order_chat, source_of

CHAT = order_chat(100)
CODES = CODE.findall(str(CHAT))
WHOLE = "The orders from ORD-1000 to ORD-1199 were discussed."
SMALL_CHUNKS = {"chunk_size": 2000, "chunk_overlap": 200}


def transcripts(scribe):
    return [source for source in scribe.sources if "depot" in source or "parcel" in source]


def test_an_ordinary_source_takes_one_call_to_write_and_one_to_check(summarize):
    summary = summarize(CHAT, scribe := Scribe())
    assert (summary.text, summary.writer, summary.outcome) == (WHOLE, "model", "accepted")
    assert (len(scribe.prompts), len(scribe.checking.prompts), summary.usage.calls) == (1, 1, 2)


def test_every_message_reaches_the_model_in_chunks_of_2000_overlapping_by_200(summarize):
    scribe = Scribe()
    assert summarize(CHAT, scribe, **SMALL_CHUNKS).text == WHOLE
    chunks = sorted(transcripts(scribe), key=CODE.findall)
    assert all(len(chunk) <= 2000 for chunk in chunks)
    assert all(any(message["content"] in chunk for chunk in chunks) for message in CHAT)
    assert all(chunks[n].splitlines()[-1] in chunks[n + 1][:200] for n in range(len(chunks) - 1))
    assert len(scribe.prompts) == len(chunks) + 1


def test_reducing_goes_through_as_many_levels_as_needed_in_time_order(summarize):
    scribe = Scribe(lambda messages: first_and_last(messages) + " And so it went on." * 12)
    summary = summarize(order_chat(150), Model(scribe, window=2000), 100, chunk_size=400)
    assert (summary.text[:52], summary.outcome) == ("The orders from ORD-1000 to ORD-1299 were discussed.", "accepted")
    reduced = [CODE.findall(source) for source in scribe.sources if "were discussed" in source]
    assert all(codes == sorted(codes) for codes in reduced)
    assert sum(codes[0] == "ORD-1000" for codes in reduced) >= 3
    assert all(estimate(prompt) < 2000 for prompt in scribe.prompts)


def test_chunks_are_written_side_by_side(summarize):
    both = threading.Barrier(2)

    def together(messages):
        both.wait(10)
        return first_and_last(messages)

    assert summarize(CHAT, Scribe(together, together, first_and_last), **SMALL_CHUNKS).outcome == "accepted"


def test_a_source_that_overflows_the_model_is_split(summarize):
    read = []

    def narrow(messages):
        if len(source_of(messages)) > 3000:
            raise ValueError("prompt is too long: 9000 tokens > 800 maximum")
        read.extend(CODE.findall(source_of(messages)))
        return first_and_last(messages)

    summary = summarize(CHAT, Scribe(narrow))
    assert (summary.text, summary.outcome) == (WHOLE, "accepted")
    assert set(read) == set(CODES)


@pytest.mark.parametrize("model", [Scribe(ValueError("prompt is too long")), Model(Scribe(), window=100)])
def test_a_model_that_always_overflows_gives_way_to_quoting(model):
    summary = recapper.summarize(CHAT[:40], model, 80)
    assert (summary.writer, summary.outcome) == ("quoting", "replaced")
    assert 0 < estimate(summary.text) <= 80
    assert summary.usage.errors


def test_one_failed_chunk_is_quoted_and_the_outcome_says_so():
    def reply(messages):
        source = source_of(messages)
        return "" if "ORD-1100" in source and "were discussed" not in source else first_and_last(messages)

    scribe = Scribe(reply)
    summary = recapper.summarize(CHAT, scribe, **SMALL_CHUNKS)
    assert (summary.text, summary.writer, summary.outcome) == (WHOLE, "model", "replaced")
    assert "Where is my parcel" in scribe.sources[-1]


def test_progress_only_rises_and_ends_complete(summarize):
    seen = []
    summarize(CHAT, scribe := Scribe(), on_progress=lambda *step: seen.append(step), **SMALL_CHUNKS)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == ((0, len(scribe.prompts)), (len(scribe.prompts),) * 2)


def interrupted(store, **options):
    def stop(done, planned):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recapper.summarize(CHAT, scribe := Scribe(), store=store, on_progress=stop, **SMALL_CHUNKS, **options)
    return scribe


def test_finished_chunks_are_not_paid_for_twice(tmp_path, summarize):
    first = interrupted(store := tmp_path / "drafts.db")
    assert summarize(CHAT, second := Scribe(), store=store, **SMALL_CHUNKS).text == WHOLE
    assert len(first.sources) >= 3
    assert set(first.sources).isdisjoint(second.sources)
    with Memory(store, budget=100) as memory:
        assert memory.conversations() == []


def test_chunks_written_under_another_prompt_are_not_used(tmp_path):
    first = interrupted(store := tmp_path / "drafts.db", preset="support", one_pass=True)
    recapper.summarize(CHAT, second := Scribe(), store=store, preset="support", **SMALL_CHUNKS)
    assert set(first.sources) <= set(second.sources)


def test_after_an_outage_only_the_missing_chunks_are_written(tmp_path):
    options = {"store": tmp_path / "drafts.db", **SMALL_CHUNKS}
    first = Scribe(first_and_last, first_and_last, first_and_last, RuntimeError("down"))
    assert recapper.summarize(CHAT, first, **options).outcome == "replaced"
    assert recapper.summarize(CHAT, second := Scribe(), **options).outcome == "accepted"
    assert set(first.sources[:3]).isdisjoint(second.sources)


def test_cancelling_stops_the_calls_and_keeps_what_was_finished(tmp_path):
    options, scribe, cancelled = {"store": tmp_path / "drafts.db", **SMALL_CHUNKS}, Scribe(), []

    async def cancel_and_start_again():
        stuck, recovered = asyncio.Semaphore(0), asyncio.Event()

        async def model(messages):
            if not recovered.is_set() and "ORD-1000" not in source_of(messages):
                stuck.release()
                try:
                    await recovered.wait()
                except asyncio.CancelledError:
                    cancelled.append(messages)
                    raise
            return scribe(messages)

        task = asyncio.create_task(recapper.asummarize(CHAT, model, **options))
        for _ in range(4):  # the fourth takes the place of the chunk that finished
            await stuck.acquire()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        recovered.set()
        return await recapper.asummarize(CHAT, model, **options)

    assert asyncio.run(cancel_and_start_again()).text == WHOLE
    assert len(cancelled) == 4
    assert len(scribe.sources) == len(set(scribe.sources))


def test_a_wrong_key_fails_at_once(summarize):
    with Loopback(error(401, "Incorrect API key provided")) as server, pytest.raises(ModelSetupError, match="key"):
        summarize(order_chat(600), "openai:test", base_url=server.url, **SMALL_CHUNKS)
    assert len(server.requests) <= 8


def test_calls_tokens_and_cost_are_reported():
    scribe = Scribe()
    with Loopback(
        lambda body: Say(scribe(body["messages"]), usage={"prompt_tokens": 900, "completion_tokens": 20})
    ) as s:
        model = Model("openai:gpt-4o", base_url=s.url)
        model.price = lambda read, written: (read + written) / 1000
        usage = recapper.summarize(CHAT[:20], model).usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens, usage.cost) == (2, 1800, 40, 1.84)


@pytest.mark.parametrize("source", ["", " \n", [], [{"role": "system", "content": "Be brief."}]])
def test_nothing_is_summarised_as_nothing_without_a_call(source, summarize):
    summary = summarize(source, scribe := Scribe())
    assert (summary.text, summary.outcome, scribe.calls) == ("", "quoted", 0)


@pytest.mark.parametrize("source", [None, b"text", CHAT[0], [1], [{"content": "no role"}]])
def test_a_source_of_the_wrong_kind_is_refused(source):
    with pytest.raises(InputError):
        recapper.summarize(source)


@pytest.mark.parametrize("options", [{"max_tokens": 0}, {"chunk_sise": 100}, {"chunk_size": 100, "chunk_overlap": 90}])
def test_bad_options_are_refused(options):
    with pytest.raises(SettingsError):
        recapper.summarize("Text.", **options)


@pytest.mark.parametrize("tokens", [1, 7, 30, 59, 200])
@pytest.mark.parametrize("reply", [None, first_and_last, "words " * 300])
def test_the_limit_is_hard(tokens, reply):
    summary = recapper.summarize(CHAT[:60], reply and Scribe(reply), tokens, chunk_size=2000)
    assert estimate(summary.text) <= tokens
