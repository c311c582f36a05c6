"""Masking phone numbers, ID numbers, emails and payment cards, in English and Chinese text."""

import re
from collections.abc import Iterator

from recapper.text.credentials import is_reference
from recapper.text.escapes import Span, replace_decoded
from recapper.text.language import cue

_NARROW = str.maketrans("０１２３４５６７８９＋－（）＠．　\u00a0", "0123456789+-()@.  ")
_EMAIL = re.compile(
    r"""(?<![\w.+%/-])(?!git@)[\w.+%-]{1,64}@(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24}(?![\w-]|:[\w/~])""",
    re.ASCII,
)
# Numbers that are known by their shape alone. Where two fit, the first is meant.
_SHAPES = {
    "id": r"""
          [1-8]\d{5}\ ?(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d\ ?\d{3}[\dXx]  # China
        | \d{3}-\d\d-\d{4}  # United States
        | [A-Z]{2}\ \d\d\ \d\d\ \d\d\ [A-D]  # United Kingdom
    """,
    "card": r"[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?(?![ -]\d{4})|3[47]\d\d[ -]\d{6}[ -]\d{5}",
    "checked_card": r"[2-6]\d{14,18}",
    "phone": r"""
          (?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}  # China, mobile
        | \(?0\d{2,3}(?:\)\ ?|[ -])\d{3,4}[ -]?\d{4} | 07\d{3}\ \d{6}  # with a leading zero
        | (?:\+?1[ .-]?)?(?:\([2-9]\d\d\)\ ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}  # North America
        | \+[1-9](?:[ ()-]{0,2}\d){8,14}
    """,
}
_ANY_SHAPE = "|".join(f"(?P<{kind}>{shape})" for kind, shape in _SHAPES.items())
_NUMBER = re.compile(
    rf"(?<![\w#+])(?<!\w[.-])(?<!\d{{4}}\ (?=\d{{4}}\ ))(?:{_ANY_SHAPE})(?!\w|[.-]\d)", re.ASCII | re.VERBOSE
)
# Numbers that are known by the words before them.
_NAMED = {
    "phone": re.compile(r"\+?\(?(?!\d{4}-\d\d-\d\d)\d(?:[ ().-]{0,2}\d){6,14}(?!\w)", re.ASCII),
    "id": re.compile(r"[A-Z]{0,3}\d(?:[ -]?\d){5,17}[A-Z]?(?:\(\w\))?(?!\w)", re.ASCII),
    "card": re.compile(r"\d(?:[ -]?\d){12,18}(?!\w)", re.ASCII),
}
_FILLER = re.compile(r"[^\d\n.,;!?。，；！？]{0,20}?(?<![A-Za-z_#-])(?=[+(]{0,2}[A-Z]{0,3}\d)")


def mask_personal_data(text: str) -> str:
    """The text with `[phone]`, `[id]`, `[email]` and `[card]` in place of such data.

    Order numbers, amounts, dates and code are left alone. Names and addresses are not found.
    """
    return replace_decoded(text, lambda decoded: _personal_data(decoded.translate(_NARROW)))


def _personal_data(text: str) -> Iterator[tuple[Span, str]]:
    if "@" in text:
        yield from ((email.span(), "[email]") for email in _EMAIL.finditer(text) if not _is_login(text, email.start()))
    numbers = dict(_by_name(text))
    numbers.update(_by_shape(text))
    yield from ((span, f"[{kind}]") for span, kind in numbers.items() if not is_reference(text, span[0]))


def _by_shape(text: str) -> Iterator[tuple[Span, str]]:
    for number in _NUMBER.finditer(text):
        kind = number.lastgroup or ""
        if kind != "checked_card" or _passes_luhn(number[0]):
            yield number.span(), kind.removeprefix("checked_")


def _by_name(text: str) -> Iterator[tuple[Span, str]]:
    for kind, shape in _NAMED.items():
        for name in cue("personal_data", kind).finditer(text):
            if (filler := _FILLER.match(text, name.end())) and (number := shape.match(text, filler.end())):
                yield number.span(), kind


def _is_login(text: str, start: int) -> bool:
    """Whether this is the `password@host` of a URL."""
    return bool(re.search(r"://[^\s/]*$", text[max(0, start - 100) : start]))


def _passes_luhn(digits: str) -> bool:
    """Whether the last digit is the check digit of a payment card."""
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in weighted) % 10 == 0
