"""The public data sets, as OpenAI-format conversations. docs/benchmarks.md gives their sources and layout."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from peers.wire import Message

JOINED = 12  # service dialogues make one conversation of about 100 turns
_UNANSWERABLE = 5  # LoCoMo's category of questions with a false premise
_UPSET = {3, 5, 6, 7}  # MAIA's disappointment, frustration, anger and anxiety
_COMMAND = re.compile(r"```bash\s*\n(.*?)\n```", re.DOTALL)


class DataError(Exception):
    pass


class Question(NamedTuple):
    text: str
    evidence: list[str]


@dataclass(frozen=True)
class Data:
    folder: Path
    sample: int | None = None  # conversations of each kind

    def records(self, name: str, files: str = "*") -> list[Any]:
        paths = sorted((self.folder / name).glob(f"{files}.json.gz"))
        if not paths:
            raise DataError(f"There is no {self.folder / name / files}.json.gz. docs/benchmarks.md gives the layout.")
        return [record for path in paths for record in _read(path)]


def _read(path: Path) -> list[Any]:
    try:
        loaded = json.loads(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, ValueError) as error:
        raise DataError(f"{path} is not gzipped JSON: {error}") from error
    return list(loaded.values() if isinstance(loaded, dict) else loaded)


def long_chats(data: Data) -> Iterator[tuple[list[Message], list[Question]]]:
    """The first speaker is the user."""
    for record in data.records("locomo")[: data.sample]:
        turns = {turn["dia_id"]: (turn, time) for turn, time in _dated(record["conversation"]) if turn["text"].strip()}
        user = next(iter(turns.values()))[0]["speaker"]
        messages = [
            {
                "role": "user" if turn["speaker"] == user else "assistant",
                "name": turn["speaker"].replace(" ", "_"),
                "content": turn["text"],
                "timestamp": time,
            }
            for turn, time in turns.values()
        ]
        questions = [
            Question(asked["question"], [turns[place][0]["text"] for place in asked["evidence"]])
            for asked in record["qa"]
            if asked["category"] != _UNANSWERABLE and set() < set(asked["evidence"]) <= turns.keys()
        ]
        yield messages, questions


def _dated(chat: dict[str, Any]) -> Iterator[tuple[Any, str]]:
    sessions = [key for key, value in chat.items() if isinstance(value, list)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        time = datetime.strptime(chat[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")  # noqa: DTZ007  (it has no zone)
        yield from ((turn, time.isoformat()) for turn in chat[session])


class _Turn(NamedTuple):
    by_customer: bool
    text: str
    values: list[str]


def chinese_service(data: Data) -> Iterator[tuple[list[Message], set[str]]]:
    def turn(said: Any) -> _Turn:
        informed = [value for act, _, _, value in said["dialog_act"] if act == "Inform"]
        return _Turn(said["role"] == "usr", said["content"], informed)

    return _joined([list(map(turn, record["messages"])) for record in data.records("crosswoz")], "好的。", data.sample)


def english_service(data: Data) -> Iterator[tuple[list[Message], set[str]]]:
    def turn(said: Any) -> _Turn:
        text, slots = said["utterance"], (slot for frame in said["frames"] for slot in frame["slots"])
        return _Turn(said["speaker"] == "USER", text, [text[slot["start"] : slot["exclusive_end"]] for slot in slots])

    return _joined([list(map(turn, record["turns"])) for record in data.records("sgd")], "Okay.", data.sample)


def _joined(dialogues: list[list[_Turn]], okay: str, most: int | None) -> Iterator[tuple[list[Message], set[str]]]:
    """Each with the values that its customer gave. It ends on a bare okay, so that no search is helped by the end."""
    for end in range(JOINED, len(dialogues) + 1, JOINED)[:most]:
        turns = [turn for dialogue in dialogues[end - JOINED : end] for turn in dialogue]
        turns += [_Turn(True, okay, []), _Turn(False, okay, [])]
        given = {value for turn in turns if turn.by_customer for value in turn.values if value in turn.text}
        messages = [{"role": "user" if turn.by_customer else "assistant", "content": turn.text} for turn in turns]
        yield messages, {value for value in given if len(value) > 1}


def airline_runs(data: Data) -> Iterator[list[Message]]:
    for record in data.records("tau_bench")[: data.sample]:
        yield [
            {"content": None} | {key: value for key, value in m.items() if value is not None} for m in record["traj"]
        ]


def coding_runs(data: Data) -> Iterator[list[Message]]:
    """The agent wrote its commands in code blocks. Each that ran becomes a tool call with its result."""
    for record in data.records("mini_swe_agent")[: data.sample]:
        system, request, *steps = record["messages"]
        messages = [system, request]
        for n in range(len(steps) // 2):
            reply, output = steps[2 * n]["content"], steps[2 * n + 1]["content"]
            if len(commands := _COMMAND.findall(reply)) == 1 and output.startswith("<returncode>"):
                function = {"name": "bash", "arguments": json.dumps({"command": commands[0]})}
                call = {"id": f"call_{n}", "type": "function", "function": function}
                thought = reply.partition("```bash")[0].strip() or None
                messages.append({"role": "assistant", "content": thought, "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
        yield messages


def recorded_runs(data: Data) -> Iterator[list[Message]]:
    """The same runs as they were recorded, with the output of each command as a user turn."""
    return (record["messages"] for record in data.records("mini_swe_agent")[: data.sample])


def customer_messages(data: Data, language: str) -> Iterator[tuple[str, bool]]:
    """Each as translated into English, and whether people labelled it upset."""
    for record in data.records("maia", f"{language}_*")[: data.sample]:
        for turn in record["turns"]:
            text = " ".join(turn["text_mt"]).strip()
            if text and turn["floor"] == "inbound":
                yield text, not _UPSET.isdisjoint(turn["Emotion"])
