"""What a model would be asked, found without asking it."""

import json as jsonlib
import re
from collections.abc import Sequence

from recapper.evaluation.case import Case
from recapper.evaluation.judging import MOST_POINTS
from recapper.flow import Flow, wait
from recapper.messages import Message
from recapper.models import Meter, Model
from recapper.notes.batch import HANDLES
from recapper.notes.summaries.quoting import Said, quote_summary, said_in_text
from recapper.text.markup import MEMORY, SOURCE
from recapper.text.tokens import estimate

_SOURCE = re.compile(f"<{SOURCE}>\n(.*?)\n</{SOURCE}>", re.DOTALL)
_ASKED = re.compile(r"^## (State|Log|Older)$", re.MULTILINE)  # the sections that fill most of a reply
_OLDER = re.compile(f"^Older:\n(.*?)\n</{MEMORY}>", re.DOTALL | re.MULTILINE)
_FILLED = 0.7  # of the length that a summary is allowed
_SHORTER = 4  # a section is at least this many times shorter than what it is written from
_JSON_TOKENS = 300  # of a typical reply
_EPISODE_TOKENS = 30
_CHECK_TOKENS = 20  # of a typical reply to the follow-up
_JUDGE_PROMPT, _POINT = 300, 30  # tokens


class Understudy(Model):
    """Meters each prompt at the real model's price, and answers with quotations that usually pass the checks."""

    def __init__(self, real: Model) -> None:
        super().__init__(str, window=real.window)
        self._real = real

    def complete(self, messages: list[Message], *, max_tokens: int, meter: Meter, json: bool = False) -> Flow[str]:
        prompt = "\n".join(message["content"] for message in messages)
        written = min(max_tokens, _JSON_TOKENS) if json else round(max_tokens * _FILLED)
        _charge(meter, self._real, estimate(prompt), written)
        source = max(_SOURCE.findall(prompt), key=len, default="")
        tokens = min(_EPISODE_TOKENS if json else written, estimate(source) // 2)
        text = yield from wait(lambda: _quoted(source, tokens))
        # One object that both the check of a summary and the writer of episodes accept.
        fields = {"claims": [], "summary": " ".join(text.split()), "result": "open"}
        return jsonlib.dumps(fields) if json else text

    def write(self, messages: list[Message], *, max_tokens: int, meter: Meter) -> Flow[tuple[str, bool]]:
        """The call for notes, or the follow-up that checks them."""
        prompt, is_follow_up = "\n".join(message["content"] for message in messages), len(messages) > 1
        written = _CHECK_TOKENS if is_follow_up else round(max_tokens * _FILLED)
        _charge(meter, self._real, estimate(prompt), written)
        return "OK" if is_follow_up else (yield from wait(lambda: _notes(prompt, written))), True


def _notes(prompt: str, tokens: int) -> str:
    """A reply of about this size, with quotations under each heading."""
    headings = _ASKED.findall(prompt.rpartition(f"</{SOURCE}>")[2])
    sections = []
    for heading in headings:
        source = "\n".join((_OLDER if heading == "Older" else _SOURCE).findall(prompt))
        unnumbered = "\n".join(line.lstrip() for line in HANDLES.sub("", source).splitlines())
        room = min(tokens // len(headings), estimate(source) // _SHORTER)
        sections.append(f"## {heading}\n{_quoted(unnumbered, room)}")
    return "\n".join(sections) or "none"


def _quoted(source: str, tokens: int) -> str:
    unlabelled = (Said("", said.text) for said in said_in_text(source))  # a copied transcript fails the check
    return quote_summary(unlabelled, tokens, estimate)


def judging_cost(model: Model, cases: Sequence[Case], summaries: Sequence[str]) -> Meter:
    meter, points = Meter(), MOST_POINTS * _POINT
    for case in cases:
        parts = -(-estimate(case.text) // (model.window * 3 // 4))
        for read in [estimate(case.text) // parts] * parts + [parts * points] * (parts > 1):
            _charge(meter, model, _JUDGE_PROMPT + read, points)
    for summary in summaries:
        _charge(meter, model, _JUDGE_PROMPT + points + estimate(summary), _JSON_TOKENS)
    return meter


def _charge(meter: Meter, model: Model, read: int, written: int) -> None:
    meter.add(calls=1, input_tokens=read, output_tokens=written, cost=model.price(read, written))
