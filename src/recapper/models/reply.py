"""A model's answer, and whether it can be used."""

import re
from dataclasses import dataclass

from recapper.errors import BadReplyError, ModelOverflowError

_CUT_OFF = {
    "length",
    "max_tokens",
    "max_output_tokens",
    "reasoning_deadline_exceeded",
    "incomplete",
    "insufficient_system_resource",
    "pause_turn",
    "schema_enforcement_failed",
    "abort",
    "error",
}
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
# A tag in quotes or backticks is being talked about.
_TAG = re.compile(r"""(?<![`"'“])<(/?)think(?:ing)?>|<(/?)think(?:ing)?>(?![`"'”])""", re.IGNORECASE)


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
        if self.stop == "model_context_window_exceeded":
            raise ModelOverflowError(f"The prompt left {name} no room to finish its reply.")
        if self.stop in _REFUSED:
            raise BadReplyError(f"{name} refused to answer ({self.stop}).")
        if self.stop in _CUT_OFF:
            raise BadReplyError(f"The reply of {name} was cut off ({self.stop}).")
        if not (text := strip_reasoning(self.text)):
            raise BadReplyError(f"The reply of {name} was blank.")
        return encodable(text)


def strip_reasoning(text: str) -> str:
    """A block may lack its opening tag, which some chat templates put in the prompt, or its closing one."""
    kept: list[str] = []
    start, depth = 0, 0
    for tag in _TAG.finditer(text):
        if not tag[0].startswith("</"):
            if depth == 0:
                kept.append(text[start : tag.start()])
            depth = 1
        elif depth:
            depth = 0
        else:
            kept.clear()
        start = tag.end()
    return "".join(kept if depth else [*kept, text[start:]]).strip()


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
