"""A model's answer, and whether it can be used."""

import json
import re
from dataclasses import dataclass

from recapper.errors import BadReplyError, ModelOverflowError

_WINDOW_FULL = {"model_context_window_exceeded", "model_length"}
# Each provider has its own finish reasons, such as "max_tokens", "time_limit" and "schema_enforcement_failed".
_CUT_OFF = re.compile(r"length|max_|limit|deadline|timeout|incomplete|insufficient|pause|abort|cancel|error|fail")
_REFUSED = {
    "refusal",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "safety",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
    "language",
    "sensitive",
}
# A tag between backticks is being talked about.
_TAG = re.compile(r"(?<!`)</?think(?:ing)?>|</?think(?:ing)?>(?!`)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    stop: str = ""  # the provider's finish reason, in lower case
    usage: object = None
    reasoned: bool = False  # the provider reported reasoning apart from the text

    @property
    def starved(self) -> bool:
        """Whether reasoning used up the tokens meant for the answer."""
        out_of_tokens = self.stop in ("length", "max_tokens")
        return out_of_tokens and (self.reasoned or not self.text.strip() or bool(_TAG.search(self.text)))

    def answer(self, name: str) -> str:
        if self.stop in _WINDOW_FULL:
            raise ModelOverflowError(f"The prompt left {name} no room to finish its reply.")
        if self.stop in _REFUSED:
            raise BadReplyError(f"{name} refused to answer ({self.stop}).")
        if _CUT_OFF.search(self.stop):
            raise BadReplyError(f"The reply of {name} was cut off ({self.stop}).", "The reply was cut off: be shorter.")
        if not (text := strip_reasoning(self.text)):
            raise BadReplyError(f"The reply of {name} was blank.")
        return encodable(text)


def strip_reasoning(text: str) -> str:
    """A block may lack its opening tag, which some chat templates put in the prompt, or its closing one."""
    if not _TAG.search(text) or _is_json(text):
        return text.strip()
    kept: list[str] = []
    start, opening = 0, None
    for tag in _TAG.finditer(text):
        if not tag[0].startswith("</"):
            opening = opening or tag
            continue
        if opening:
            kept.append(text[start : opening.start()])
        else:
            kept.clear()
        start, opening = tag.end(), None
    # Inside a line, a tag that never closes is a word of the answer.
    unfinished = opening and not text[start : opening.start()].rpartition("\n")[2].strip()
    return "".join([*kept, text[start : opening.start() if opening and unfinished else None]]).strip()


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
