"""Counting tokens: by default with OpenAI's o200k tokenizer plus a margin, or with an exact tokenizer by name.

The o200k vocabulary ships with recapper, so the default count needs no network.
"""

import binascii
import gzip
import math
import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import TypeAlias

import tiktoken

from recapper.errors import SettingsError

CountTokens: TypeAlias = Callable[[str], int]

_MARGIN_PERCENT = 10  # for the tokenizers of other providers
_SLICE = 20_000  # tiktoken overflows its stack on a very long run of one character

# How o200k splits text into pieces, before it looks them up. This is a part of the encoding's definition.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_BEFORE_WORD, _AFTER_WORD = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K_PIECES = (
    f"{_BEFORE_WORD}{_UPPER}*{_LOWER}+{_AFTER_WORD}",
    f"{_BEFORE_WORD}{_UPPER}+{_LOWER}*{_AFTER_WORD}",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    r"\s*[\r\n]+",
    r"\s+(?!\S)",
    r"\s+",
)
_LOADING = threading.Lock()


def estimate(text: str) -> int:
    """The default count, which errs on the high side."""
    return math.ceil(_in_slices(_count_o200k, text) * (100 + _MARGIN_PERCENT) / 100)


def counting_function(source: CountTokens | str | None) -> CountTokens:
    """The counter for the `token_counter` setting."""
    if source is None:
        return estimate
    if callable(source):
        return source
    if not isinstance(source, str):
        raise SettingsError(f"token_counter must be a function from text to a count, or a name, not {source!r}.")
    is_hugging_face = "/" in source or source.endswith(".json")
    return partial(_in_slices, _hugging_face(source) if is_hugging_face else _tiktoken(source))


def _in_slices(count: CountTokens, text: str) -> int:
    text = text.encode(errors="replace").decode()  # tokenizers refuse lone surrogates
    return sum(count(text[start : start + _SLICE]) for start in range(0, len(text), _SLICE))


def _count_o200k(text: str) -> int:
    with _LOADING:  # threads that start together would each load a copy
        encoding = _load_o200k()
    return len(encoding.encode_ordinary(text))


@cache
def _load_o200k() -> tiktoken.Encoding:
    packed = files("recapper.text").joinpath("vocabulary/o200k_base.tiktoken.gz").read_bytes()
    rows = map(bytes.split, gzip.decompress(packed).splitlines())
    ranks = {binascii.a2b_base64(token): int(rank) for token, rank in rows}
    return tiktoken.Encoding("o200k_base", pat_str="|".join(_O200K_PIECES), mergeable_ranks=ranks, special_tokens={})


def _tiktoken(name: str) -> CountTokens:
    try:
        encoding_name = name if name in tiktoken.list_encoding_names() else tiktoken.encoding_name_for_model(name)
    except KeyError:
        raise SettingsError(
            f"token_counter={name!r} is unknown. Give a tiktoken encoding or model such as 'o200k_base', "
            "a Hugging Face name such as 'Qwen/Qwen3-8B', or the path of a tokenizer.json."
        ) from None
    if encoding_name == "o200k_base":
        return _count_o200k
    try:
        encoding = tiktoken.get_encoding(encoding_name)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"tiktoken could not download {name!r}. Set TIKTOKEN_CACHE_DIR to a folder that holds it, "
            "or leave token_counter out to use the default count."
        ) from error
    return lambda text: len(encoding.encode_ordinary(text))


def _hugging_face(name: str) -> CountTokens:
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise SettingsError(f"token_counter={name!r} needs an extra: pip install 'recapper[tokenizers]'") from error

    try:
        is_file = name.endswith(".json")
        tokenizer = Tokenizer.from_file(str(Path(name).expanduser())) if is_file else Tokenizer.from_pretrained(name)
    except Exception as error:  # the library raises nothing narrower
        cause = str(error).partition("\n")[0]
        raise SettingsError(
            f"token_counter={name!r} could not be loaded ({cause}). "
            "Give a Hugging Face name such as 'Qwen/Qwen3-8B', or the path of a tokenizer.json."
        ) from error
    # A saved tokenizer may cut or pad every text to its model's window.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))
