import pytest

from recapper.text.tokens import estimate
from support.scribe import first_and_last, order_chat

CHAT = order_chat(40)
WHOLE = "The orders from ORD-1000 to ORD-1079 were discussed."


def test_with_no_model_it_quotes_within_the_limit(recapper, examples, tmp_path):
    file = examples / "support_chat.zh.txt"
    ran = recapper("summarize", file, "--max-tokens", 120)
    assert "DD20240501-0042" in ran.out.splitlines()[0]
    assert 60 < estimate(ran.out.strip()) <= 120
    assert all(line[3:8] in file.read_text(encoding="utf-8") for line in ran.out.splitlines())
    assert (ran.err, list(tmp_path.iterdir())) == ("", [])


def test_the_summary_is_alone_on_standard_output(recapper, model):
    ran = recapper("summarize", "-", *model, stdin=CHAT)
    assert ran.out == WHOLE + "\n"
    assert ran.err.startswith("Outcome: accepted. Model calls: 2 (")


def test_chunk_options_and_json(recapper, model, scribe):
    result = recapper("summarize", "-", *model, "--chunk-size", 2000, "--chunk-overlap", 200, "--json", stdin=CHAT).json
    assert (result["text"], result["outcome"], result["usage"]["calls"]) == (WHOLE, "accepted", scribe.calls)
    assert 1800 < max(map(len, scribe.sources)) <= 2000
    assert "".join(scribe.sources[:-1]).count("ORD-") > len(CHAT)


@pytest.mark.parametrize(("flags", "prompts"), [([], 3), (["--one-pass"], 1)])
def test_the_support_preset(flags, prompts, recapper, model, scribe):
    recapper("summarize", "-", *model, "--preset", "support", *flags, stdin=CHAT)
    assert len(scribe.prompts) == prompts
    assert "[customer mood:" in scribe.prompts[-1]


def test_a_prompt_from_the_config(recapper, model, scribe, tmp_path):
    (tmp_path / "r.toml").write_text('model = "openai:test"\nbudget = 9\nsummary_prompt = "Briefly: {messages}"')
    assert recapper("summarize", "-", "--config", "r.toml", *model[2:], stdin=CHAT).out == WHOLE + "\n"
    assert scribe.prompts[0].startswith("Briefly: <source>")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("# Minutes\n\nThe council met on Monday.\nNote: it put off the vote.", []),
        ('{"level": "error"}\n{"level"', ["--text"]),
    ],
)
def test_a_document_reaches_the_model_whole(text, flags, recapper, model, scribe):
    recapper("summarize", "-", *model, *flags, stdin=text)
    assert scribe.sources[0] == text


@pytest.mark.parametrize("text", ['[{"role": "user", "content": "cut', '{"level": "error"}'])
def test_json_that_is_no_conversation_is_not_silently_read_as_prose(text, recapper):
    assert "--text" in recapper("summarize", "-", stdin=text).refusal


@pytest.mark.parametrize("text", [" \n", "[]"])
def test_empty_input_is_an_error(text, recapper):
    assert "empty" in recapper("summarize", "-", stdin=text).refusal


def test_a_wrong_model_fails(recapper, wrong_model):
    assert "openai:test" in recapper("summarize", "-", *wrong_model, stdin=CHAT).refusal


def test_a_terminal_gets_a_progress_bar(recapper, model, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    ran = recapper("summarize", "-", *model, "--chunk-size", 2000, stdin=CHAT)
    assert ran.out == WHOLE + "\n"
    assert all(step in ran.err for step in ("Summarising", "1/5", "5/5"))


def test_with_a_store_a_second_run_writes_only_what_is_missing(recapper, model, scribe):
    args, healthy = ("summarize", "-", *model, "--chunk-size", 2000, "--store", "drafts.db", "--json"), scribe.writing
    scribe.writing = lambda messages: "" if "ORD-1079, and" in str(messages) else first_and_last(messages)
    assert recapper(*args, stdin=CHAT).json["outcome"] == "replaced"
    scribe.writing = healthy
    assert recapper(*args, stdin=CHAT).json["outcome"] == "accepted"
    assert len(scribe.prompts) == 2
