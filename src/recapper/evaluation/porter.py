"""Porter's stemmer, in the variant that published ROUGE scores use (NLTK's). Search uses Snowball, which differs."""

import re
from collections.abc import Mapping
from functools import lru_cache


def _table(policy: str) -> dict[str, str]:
    return {old: new for old, _, new in (rule.partition(">") for rule in policy.split())}


_IRREGULAR = _table(
    "skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing outing>outing "
    "cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"
)
# Of each table, only the first suffix that matches is tried.
_PLURALS = _table("sses>ss ies>i ss>ss s")
_DOUBLE_SUFFIXES = _table(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e ousli>ous ization>ize ation>ate "
    "ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"
)
_DERIVATIONS = _table("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_ENDINGS = _table("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """`word` is lower-case ASCII, of four characters or more."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    word = word[:-1] if len(word) == 4 and word.endswith("ies") else _swap(word, _PLURALS, 0)
    word = _without_tense(word)
    if word.endswith("y") and len(word) > 2 and _shape(word[:-1]).endswith("c"):
        word = word[:-1] + "i"
    word = _swap(_swap(word, {"alli": "al"}, 1), _DOUBLE_SUFFIXES, 1)
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _swap(word, _DERIVATIONS, 1)
    word = _swap(word, {"ion": ""} if word.endswith(("sion", "tion")) else _ENDINGS, 2)
    if word.endswith("e") and _measure(word[:-1]) > _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def _without_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return _swap(word, {"eed": "ee"}, 1)
    root = re.sub(r"(?:ed|ing)$", "", word)
    if root == word or "v" not in _shape(root):
        return word
    if root[-2:] == 2 * root[-1] and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" * (root.endswith(("at", "bl", "iz")) or (_measure(root) == 1 and _is_short(root)))


def _swap(word: str, policy: Mapping[str, str], least_measure: int) -> str:
    for old, new in policy.items():
        if word.endswith(old):
            root = word.removesuffix(old)
            return root + new if _measure(root) >= least_measure else word
    return word


def _shape(word: str) -> str:
    """`v` for each vowel and `c` for each consonant. A y after a consonant is a vowel."""
    shape: list[str] = []
    for letter in word:
        shape.append("v" if letter in "aeiou" or (letter == "y" and shape[-1:] == ["c"]) else "c")
    return "".join(shape)


def _measure(root: str) -> int:
    return _shape(root).count("vc")


def _is_short(root: str) -> bool:
    return _shape(root) == "vc" or (_shape(root).endswith("cvc") and root[-1] not in "wxy")
