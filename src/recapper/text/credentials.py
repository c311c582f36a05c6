"""Finding passwords and keys, which stay in the log but are kept out of notes and excerpts."""

import re
from functools import cache

from recapper.text.language import HAN, cue, cues

# Part of every shape, in lower case.
_SHAPE_HINTS = r"k[-_]|gh.[-_]|_pat|hf[-_]|glpat|xox|a[ks]ia|aiza|eyj|bearer|://|-----|[ -]\d{4}[ -]| -[up]|--user"
_KEY_SHAPES = r"""
      \b(?:sk|pk|rk)[-_][\w-]{16,} | \b(?:gh[pousr]|github_pat|hf|glpat|xox[abp])[-_][\w-]{16,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bAIza[\w-]{30,} | \beyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]+
    | (?<=Bearer\ )[\w.~+/=-]{12,} | (?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)
    | (?<![\d-])[3-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?(?![ -]?\d)  # a payment card, as it is printed
    | (?:(?<=\ -u\ )|(?<=--user\ ))[^\s:]{1,100}:\S+ | (?<=\ -p)(?=\S{0,40}[A-Za-z])(?=\S{0,40}\d)[^\s:=]{6,}
    | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY-----[^-]*
"""
_SHAPES = re.compile(_KEY_SHAPES, re.VERBOSE | re.ASCII)


def redact(text: str) -> str:
    return _named().sub(r"\g<name>***", _SHAPES.sub("***", text)) if _may_hold_one(text) else text


def has_credential(text: str) -> bool:
    return _may_hold_one(text) and bool(_SHAPES.search(text) or _named().search(text))


def names_credential(key: str) -> bool:
    return bool(cue("secrets", "secret").search(re.sub(r"[._-]", " ", key) + ":"))


def _may_hold_one(text: str) -> bool:
    """Most text has no hint of one, and this look is many times quicker than the patterns."""
    return bool(_hints().search(text.lower()))


@cache
def _hints() -> re.Pattern[str]:
    return re.compile("|".join([_SHAPE_HINTS, *(table["secret_hint"] for table in cues("secrets"))]))


@cache
def _named() -> re.Pattern[str]:
    """A word such as "password" with a value after it: said to be so, or holding a digit. A call in code is none."""
    name, link, card, other = (cue("secrets", key).pattern for key in ("secret", "secret_link", "card", "not_a_secret"))
    said = rf"""(?:(?: for [\w ]{{1,30}}?)?["'\s]{{0,3}}(?:[:=：]|{link})){{1,2}}+["'\s“]{{0,3}}+"""
    value = rf"(?!{other}|[\w.]{{1,60}}[(\[])(?:[{HAN}]{{1,6}}(?=[!-~]{{0,9}}\d))?[!#-&(-~]{{3,}}(?: \d{{3,}})*"
    named = rf"(?:{name})(?:{said}|\s{{0,3}}(?=[!-~]{{0,40}}\d))(?={value})"
    carded = rf"(?:{card})(?:{said}|\s{{0,3}})(?=[3-6]\d{{14,18}}(?!\d))"
    return re.compile(rf"(?P<name>{named}|{carded}){value}", re.IGNORECASE | re.ASCII)
