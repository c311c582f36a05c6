"""Every turn's context, in little more room than the originals take.

A message that was sent as it came is named by its position, so a window is one run of numbers. Any other is a list of
numbered lines: memory blocks and recalled excerpts repeat most of theirs.
"""

from bisect import bisect_right
from typing import Any, NamedTuple

from recapper.evaluation.replay import Script, Step
from recapper.formats import read
from recapper.formats.values import as_json
from recapper.inspector.reasoning import readable_reasoning
from recapper.messages import Call, Message, ParsedMessage, is_event
from recapper.text.credentials import redact
from recapper.text.language import Language, label
from recapper.view.report import runs_of


class Shown(NamedTuple):
    role: str
    name: str
    text: str


class Turns:
    def __init__(self, script: Script, language: Language) -> None:
        self._language = language
        self.originals = [self._shown(entry.body, entry.parsed) for entry in script.entries]
        self.turns: list[dict[str, Any]] = []
        self.lines: dict[str, int] = {}
        self.rewritten: dict[tuple[str, str, tuple[int, ...]], int] = {}  # numbered on from the last original
        self.blocks: list[dict[str, Any]] = []  # the memory block, each time that it changed
        self._block = ""
        self._sent: list[int] = []
        self._positions: dict[Shown, list[int]] = {}
        for position, entry in enumerate(script.entries, 1):
            if not is_event(entry.body):
                self._positions.setdefault(self.originals[position - 1], []).append(position)

    def watch(self, step: Step) -> None:
        newest, changed = step.position, []
        for n in reversed(range(step.unchanged, len(step.parsed_messages))):
            shown = self._shown(step.context.messages[n], step.parsed_messages[n])
            changed.append(number := self._number(shown, newest))
            newest = min(newest, number) - 1
        self._sent[step.unchanged :] = reversed(changed)
        report, beside = step.context.report, step.context.system
        system = {"role": "system", "content": beside}
        prompt = [self._number(self._shown(system, read(system)), 0)] if beside else []
        handles = (handle.rpartition("#")[2] for handle in report.recalled)
        self.turns.append(
            {
                "at": step.position,
                "tokens": step.context.tokens,
                "whole": report.history_tokens,
                "sent": runs_of([*prompt, *self._sent]),
                "parts": [[part.kind, part.tokens, runs_of(part.positions)] for part in report.parts],
                "recalled": runs_of(sorted(int(handle) for handle in handles if handle.isdecimal())),
                "compacted": report.compacted,
                "reasons": sorted(reason.name.lower() for reason in report.reasons),
            }
        )
        if report.memory != self._block:
            self._block = report.memory
            self.blocks.append({"at": step.position, "lines": self.numbered(redact(report.memory))})

    def numbered(self, text: str) -> tuple[int, ...]:
        return tuple(self.lines.setdefault(line, len(self.lines)) for line in text.split("\n"))

    def _number(self, message: Shown, newest: int) -> int:
        positions = self._positions.get(message, [])
        if earlier := bisect_right(positions, newest):
            return positions[earlier - 1]
        key = message.role, message.name, self.numbered(message.text)
        return self.rewritten.setdefault(key, len(self.originals) + len(self.rewritten) + 1)

    def _shown(self, message: Message, parsed: ParsedMessage) -> Shown:
        reasoning = readable_reasoning(message, parsed, self._language)
        parts = [reasoning and f"({reasoning})", *(result.text for result in parsed.results)]
        parts += [parsed.text, label(self._language, "media") if parsed.media else "", parsed.attached]
        parts += [f"→ {call.name} {_readable(call)}" for call in parsed.calls]
        return Shown(parsed.role, parsed.name or "", redact("\n".join(filter(None, parts))))


def _readable(call: Call) -> str:
    """Its arguments, with Chinese text as it is and not as escapes."""
    return data if isinstance(data := call.data, str) else as_json(data)
