"""Made-up records in the shape of each public data set, just long enough to go over every budget."""

import gzip
import json
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
FILLER = "The weather was mild and we went for a long walk by the river. "


def locomo():
    turns = [{"speaker": ("Ann", "Bo")[n % 2], "dia_id": f"D1:{n}", "text": f"{n}. {FILLER * 15}"} for n in range(30)]
    turns[2]["text"] = "My tortoise is called Biscuit."
    questions = [
        {"question": "What is the tortoise called?", "evidence": ["D1:2"], "category": 1},
        {"question": "Where was the last walk?", "evidence": ["D1:29"], "category": 1},
        {"question": "What is the parrot called?", "evidence": ["D1:3"], "category": 5},
    ]
    return [{"conversation": {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}, "qa": questions}]


def crosswoz():
    def dialogue(n):
        asked = {
            "role": "usr",
            "content": f"我要{n}50元的房间。",
            "dialog_act": [["Inform", "酒店", "价格", f"{n}50元"]],
        }
        return {"messages": [asked, {"role": "sys", "content": "好的，我帮您看看有没有。" * 16, "dialog_act": []}]}

    return {str(n): dialogue(n) for n in range(10, 22)}


def sgd():
    def dialogue(n):
        frames = [{"slots": [{"start": 10, "exclusive_end": 16}]}]
        asked = {"speaker": "USER", "utterance": f"I am from Town{n}.", "frames": frames}
        return {"turns": [asked, {"speaker": "SYSTEM", "utterance": FILLER * 8, "frames": []}]}

    return [dialogue(n) for n in range(10, 22)]


def tau_bench():
    def step(n, booking):
        call = {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": "look", "arguments": json.dumps({"id": booking})},
        }
        result = json.dumps({"booking_id": booking, "remarks": FILLER * 40})
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": result},
        ]

    steps = [message for n, booking in enumerate([1, 2, 3, 4, 5, 6, 1]) for message in step(n, f"BK700{booking}")]
    return [{"traj": [{"role": "system", "content": "Help."}, {"role": "user", "content": "Check my trips."}, *steps]}]


def mini_swe_agent():
    def step(command, code, output):
        return [
            {"role": "assistant", "content": f"Next.\n```bash\n{command}\n```"},
            {"role": "user", "content": f"<returncode>{code}</returncode>\n{output}"},
        ]

    messages = [{"role": "system", "content": "Code."}, {"role": "user", "content": "Fix the date parser."}]
    messages += step("python check_dates.py", 1, "ValueError: bad month")
    for n in range(12):
        messages += step(f"cat part{n}.py", 0, "\n".join(f"# {n}.{line} {FILLER}" for line in range(40)))
    return [{"messages": messages + step("python check_dates.py", 0, "ok")}]


def maia():
    said = {"This is awful, I am furious!": 6, "My order is the blue kettle.": 2}
    return [{"turns": [{"floor": "inbound", "text_mt": [text], "Emotion": [label]} for text, label in said.items()]}]


def summedits():
    labels = {"The price is 40 dollars.": 1, "The price is 95 dollars.": 0}
    return [{"doc": "Seller: The price is 40 dollars.", "summary": text, "label": n} for text, n in labels.items()]


@pytest.fixture
def data(tmp_path):
    files = {
        **{f"{make.__name__}/all": make() for make in (locomo, crosswoz, sgd, tau_bench, mini_swe_agent, summedits)},
        "maia/de_chats": maia(),
        "maia/pt_chats": maia(),
        "vcsum/all": [{"context": [["我们开始开会。"]]}],
        "qmsum/all": [{"meeting_transcripts": [{"content": FILLER}]}],
    }
    for name, records in files.items():
        path = tmp_path / "data" / f"{name}.json.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(records).encode()))
    return tmp_path / "data"


@pytest.fixture
def wire(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from peers import wire

    return wire
