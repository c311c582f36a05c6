"""What may be done with a tool's results: the program's `tool_policy`, or a default by what the call is."""

import re
from collections.abc import Mapping

from recapper.messages import Call
from recapper.notes.calls import words_of
from recapper.notes.files.access import paths_read
from recapper.settings import ToolRule

_ASKS = frozenset({"ask", "question", "questions", "clarify", "clarification", "human", "approval", "elicit"})
_DELEGATES = frozenset({"agent", "agents", "subagent", "delegate", "coworker", "handoff", "researcher"})
_WHOLE_NAME = re.compile(r"(?:new_|run_)?(?:sub_?)?task(?:_?output)?|(?:\w+_)?user_(?:input|feedback|response)", re.I)
_RULES_FILE = re.compile(
    r"(?:^|/)(?:(?:AGENTS?|CLAUDE|GEMINI|QWEN|SKILL|CONVENTIONS|CONTRIBUTING)[\w.]*\.md|[\w.-]*instructions\.md)$"
    r"|(?:^|/)\.\w+(?:rules\b|/rules/)",
    re.IGNORECASE,
)


def rule_for(call: Call, tool_policy: Mapping[str, ToolRule]) -> ToolRule | None:
    """By default, the user's answers, other agents' reports and rules files are kept."""
    if call.name in tool_policy:
        return tool_policy[call.name]
    words = words_of(call.name)
    is_said = not (_ASKS.isdisjoint(words) and _DELEGATES.isdisjoint(words)) or _WHOLE_NAME.fullmatch(call.name)
    return "keep" if is_said or any(map(_RULES_FILE.search, paths_read(call))) else None
