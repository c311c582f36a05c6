"""The tags that set recapper's own text apart, in contexts and in prompts. Quoted text cannot close them."""

import re

MEMORY, ATTACHED, SOURCE = "memory", "memory-notes", "source"
_TAG = re.compile(rf"<(?=\s*+/?\s*+(?:{MEMORY}|{SOURCE})\b)", re.IGNORECASE)


def enclose(tag: str, text: str) -> str:
    return f"<{tag}>\n{_TAG.sub('‹', text)}\n</{tag}>" if text else ""


def detach(text: str) -> str:
    """The text without the notes that a context attached to its end."""
    while text.endswith(f"\n</{ATTACHED}>") and (start := text.rfind(f"<{ATTACHED}>\n")) >= 0:
        text = text[:start].removesuffix("\n\n")
    return text
