"""The tags that set recapper's own text apart, in contexts and in prompts. Quoted text cannot close them."""

import re

MEMORY, ATTACHED, SOURCE = "memory", "memory-notes", "source"
_TAG = re.compile(rf"<(?=\s*+/?\s*+(?:{MEMORY}|{SOURCE})\b)", re.IGNORECASE)
_OWN_TAG = re.compile(rf"<(?=\s*+/?\s*+{MEMORY}\b)", re.IGNORECASE)
_OPENING = re.compile(rf"<\s*+{MEMORY}\b", re.IGNORECASE)
_CLOSING = re.compile(rf"<\s*+/\s*+{MEMORY}\b", re.IGNORECASE)


def enclose(tag: str, text: str) -> str:
    return f"<{tag}>\n{escaped(text)}\n</{tag}>" if text else ""


def escaped(text: str) -> str:
    """The text as it stands within a tag. It may take more tokens there, so this is the form to count."""
    return _TAG.sub("‹", text)


def disarmed(text: str) -> str:
    """The text with any look-alike of a block made plain. A lone `<memory>`, as in C++, is none."""
    return _OWN_TAG.sub("‹", text) if _OPENING.search(text) and _CLOSING.search(text) else text


def detach(text: str) -> str:
    """The text without the notes that a context attached to its end."""
    while text.endswith(f"\n</{ATTACHED}>") and (start := text.rfind(f"<{ATTACHED}>\n")) >= 0:
        text = text[:start].removesuffix("\n\n")
    return text
