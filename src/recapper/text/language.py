"""Each language is a folder: `cues/` (words to look for), `labels.toml` (words to write) and `prompts/`."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeAlias

Language: TypeAlias = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u30fa]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SAMPLE = 4000


def language_of(text: str) -> Language:
    """Chinese writers quote much English, and English writers little Chinese, so the scales lean to Chinese."""
    sample = text if len(text) <= 2 * _SAMPLE else text[:_SAMPLE] + text[-_SAMPLE:]
    if sample.isascii():
        return "en"
    han = len(_HAN.findall(sample))
    is_japanese = 10 * len(_KANA.findall(sample)) > han
    return "zh" if 2 * han > len(_LATIN_WORD.findall(sample)) and not is_japanese else "en"


def fill(template: str, **values: object) -> str:
    """Replace the named placeholders in one pass. Other braces, and braces in the values, stay as they are."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def label(language: Language, key: str, /, **values: object) -> str:
    text: str = _table(language, "labels.toml")[key]
    return fill(text, **values) if values else text


def labelled(language: Language, name: str, text: str) -> str:
    """One item of a list. Later lines are indented, so that quoted text cannot pass for another item."""
    return f"{name}{label(language, 'separator')}{hanging(text)}"


def hanging(text: str) -> str:
    return "\n  ".join(text.strip().splitlines())


def prompt(language: Language, name: str) -> str:
    return read_file(language, f"prompts/{name}.md").strip()


def cues(section: str) -> list[Any]:
    """One file of cues from every language, since people mix them."""
    return [_table(language, f"cues/{section}.toml") for language in LANGUAGES]


@cache
def cue(section: str, name: str) -> re.Pattern[str]:
    """Matches any of the patterns listed under this name, in any letter case, in any language that has such a list."""
    patterns = [with_parts(each, table.get("parts", {})) for table in cues(section) for each in table.get(name, ())]
    if not patterns:
        raise KeyError(f"No language has the cues {section}.{name}.")
    return any_of(patterns)


def with_parts(pattern: str, parts: Mapping[str, str]) -> str:
    """The pattern with each `{name}` replaced by that piece of its file's [parts]. One piece may use another."""
    return fill(fill(pattern, **parts), **parts)


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    # ASCII mode puts a word boundary between a Chinese character and a Latin letter.
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE | re.ASCII)


@cache
def _table(language: Language, name: str) -> dict[str, Any]:
    return tomllib.loads(read_file(language, name))


@cache
def read_file(language: Language, name: str) -> str:
    return (files(__package__) / "languages" / language / name).read_text(encoding="utf-8")
