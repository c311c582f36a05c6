"""Counting tokens: an estimate that needs no vocabulary, or an exact tokenizer by name.

A byte-pair tokenizer cuts text into words, groups of digits, punctuation and gaps, each at least one token, and cuts
a word further the less familiar it looks. The estimate counts those pieces and the signs of unfamiliarity. Its
weights are fitted to stay above o200k on passages of a few hundred tokens; `benchmarks/tokens.py` measures them.
"""

import math
import re
import string
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from recapper.errors import SettingsError

CountTokens: TypeAlias = Callable[[str], int]

_MARK = r"[!-/:-@\[-`{-~]"
_RULE = r"[-=*#_.^~]"  # marks that draw lines, and merge well
_PIECES = [
    (re.compile(pattern), cost)
    for pattern, cost in {
        r"[A-Za-z](?:(?<=[A-Z])[A-Z]*)?[a-z]*": 1.0,  # a word, or one hump of camelCase
        r"[0-9]{1,3}": 1.03,
        rf"{_MARK}(?:{_MARK}+|(?![A-Za-z])|(?<= .))": 1.09,  # punctuation on its own
        rf"{_MARK}(?=[A-Za-z])(?<! .)(?<!{_MARK}.)": 0.64,  # one mark often merges with the word after it
        rf"{_MARK}(?<={_MARK}.)(?={_MARK})(?<!{_RULE}{{2}})": 0.68,  # the inside of longer punctuation
        rf"{_RULE}{{8}}": 1.0,
        rf"[\r\n](?<!{_MARK}.)\n{{0,7}}|[ \t](?: {{1,63}}|(?<=\t)\t{{0,7}}|(?=[0-9]))": 1.1,  # a gap that joins nothing
        r" [\u3000-\u9fff]": 0.5,
        r"[a-z]{5}": 0.05,
        r"[a-z]{9}": 0.62,
        r"[a-z]{14}": 2.5,
        r"[A-Z]{2}": 0.22,
        r"[aiou](?![a-z])(?<=[a-z]{3})(?<!you)": 0.62,  # an ending that is rare in English and common elsewhere
        r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]": 1.0,
    }.items()
]

# After each letter, the letters that usually stay in its token. Other pairs mark names, other languages and base64.
_JOINS = """
    a:bcdfghijklmnoprstuvwxyz b:aejloruy c:aehiklorstuy d:adeiosuy e:abcdefgiklmnopqrstvwxy f:aefilortuy g:ehilorsuy
    h:aeimnortuy i:abcdefgjklmnoprstuvxyz j:eosu k:aeginstuw l:adefilopstuy m:abeimopsuy n:acdefgiknostuvy
    o:bcdefghijklmnoprstuvwxy p:aehloprstuy q:lqu r:acdegikmnorstuvy s:acefhikmopstuy t:aehioprstuy
    u:bcdefghiklmnprstvwxz v:aegio w:aehijnorswy x:acptx y:adeimnoprstu z:eiy
"""
_ODD_PAIR = re.compile(
    "|".join(
        f"{first}(?=[{''.join(c for c in string.ascii_lowercase if c not in joins)}])"
        for first, joins in (entry.split(":") for entry in _JOINS.split())
    )
)
_ODD_PAIR_COST = 0.9

_ASCII = re.compile(r"[\0-\x7f]+")
_COMMON_MARKS = "，。、：；！？（）【】《》「」“”‘’—–…·•→\xa0\u3000"
# The Chinese characters that most often share a token with a neighbour.
_FREQUENT_HAN = (
    "的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后作里用道行所然"
    "家种事成方多经么去法学如都同现当没动面起看定天分还进好小部其些主样理心她本前开但因只从想实日者意无力它与长把机"
    "十民第公此已工使情明性知全三又关点正业外将两高间由问很最重并物手应向头文体美相见被利什二等产或新己制身果加月话"
    "合回特代内信表化老给世位次度门任常先通教原东声提立及比员解水名真论处走义各入几口认条平系气题活更别打女变四总何"
    "电数安少报才结反受目太量再感建务做接必场件计管期市直资指许统区保至形社便空决治展科司五基书非则听却界达放强像难"
    "且思完设式路记品住告类求据程张该交规万取格望觉术领共确传师观清今切院让识候带导运步改收根造联持组每济车服快办议"
    "证近失转准始存未单具请技际需价示专费号您谢吗呢吧"
)
_SCRIPTS = [
    (0x00C0, 0x00FF, 0.9),  # accented Latin, whose larger cost is that it cuts its word in two
    (0x0100, 0x017F, 0.8),
    (0x0370, 0x03FF, 0.52),  # Greek
    (0x0410, 0x044F, 0.44),  # Cyrillic
    (0x0450, 0x045F, 1.0),
    (0x0530, 0x058F, 0.45),  # Armenian
    (0x05D0, 0x05EA, 0.65),  # Hebrew
    (0x0600, 0x066F, 0.52),  # Arabic
    (0x0670, 0x06FF, 0.9),
    (0x0900, 0x09FF, 0.52),  # Devanagari, Bengali
    (0x0A00, 0x0AFF, 0.8),  # Gurmukhi, Gujarati
    (0x0B80, 0x0D7F, 0.55),  # Tamil, Telugu, Kannada, Malayalam
    (0x0E00, 0x0E7F, 0.52),  # Thai
    (0x10D0, 0x10FF, 0.48),  # Georgian
    (0x1EA0, 0x1EFF, 0.3),  # Vietnamese
    (0x3040, 0x30FF, 0.7),  # kana
    (0xAC00, 0xD7A3, 0.9),  # Hangul
]

_SLICE = 20_000  # tiktoken overflows its stack on a very long run of one character


def estimate(text: str) -> int:
    """A count that errs on the high side, in any script."""
    total = sum(cost * len(piece.findall(text)) for piece, cost in _PIECES)
    total += _ODD_PAIR_COST * len(_ODD_PAIR.findall(text.lower()))
    if not text.isascii():
        total += sum(map(_character_cost, _ASCII.sub("", text)))
    return max(math.ceil(total), 1) if text else 0


def counting_function(source: CountTokens | str | None) -> CountTokens:
    """The counter for the `token_counter` setting."""
    if source is None:
        return estimate
    if callable(source):
        return source
    if not isinstance(source, str):
        raise SettingsError(f"token_counter must be a function from text to a count, or a name, not {source!r}.")
    try:
        count = _hugging_face(source) if "/" in source or source.endswith(".json") else _tiktoken(source)
    except ImportError as error:
        raise SettingsError(f"token_counter={source!r} needs an extra: pip install 'recapper[tokenizers]'") from error

    def count_in_slices(text: str) -> int:
        text = text.encode(errors="replace").decode()  # tokenizers refuse lone surrogates
        return sum(count(text[start : start + _SLICE]) for start in range(0, len(text), _SLICE))

    return count_in_slices


@lru_cache(maxsize=16_384)
def _character_cost(char: str) -> float:
    if char in _COMMON_MARKS:
        return 1.05
    if "\u4e00" <= char <= "\u9fff":
        return _han_cost(char)
    point = ord(char)
    one_per_byte = len(char.encode(errors="surrogatepass"))  # the most that any character can take
    return next((cost for first, last, cost in _SCRIPTS if first <= point <= last), one_per_byte)


def _han_cost(char: str) -> float:
    """GB 2312 and Big5 each put their everyday characters first, so the codecs serve as frequency lists."""
    if char in _FREQUENT_HAN:
        return 0.7
    if simplified := char.encode("gb2312", "ignore"):
        return 1.2 if simplified < b"\xd8" else 2.2
    return 1.5 if b"\xa4" <= char.encode("big5", "ignore") < b"\xc7" else 2.5


def _tiktoken(name: str) -> CountTokens:
    import tiktoken

    try:
        known = name in tiktoken.list_encoding_names()
        encoding = tiktoken.get_encoding(name) if known else tiktoken.encoding_for_model(name)
    except KeyError:
        raise SettingsError(
            f"token_counter={name!r} is unknown. Give a tiktoken encoding or model such as 'o200k_base', "
            "a Hugging Face name such as 'Qwen/Qwen3-8B', or the path of a tokenizer.json."
        ) from None
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"tiktoken could not download {name!r}. Set TIKTOKEN_CACHE_DIR to a folder that holds it, "
            "or leave token_counter out to use the estimate."
        ) from error
    return lambda text: len(encoding.encode_ordinary(text))


def _hugging_face(name: str) -> CountTokens:
    from tokenizers import Tokenizer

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
