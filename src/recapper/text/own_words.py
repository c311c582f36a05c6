"""Telling the words that a person wrote from what they pasted, and the words that plainly make a lasting rule.

Where these rules cannot be sure, they claim less. What they pass over is still stored, and can be recalled.
"""

import re
from itertools import accumulate

from recapper.authors import PERSONS_TAGS
from recapper.memo import memoized
from recapper.text.clip import utf8_size
from recapper.text.credentials import has_credential
from recapper.text.language import cue
from recapper.text.orders import is_order, is_request, is_statement
from recapper.text.sentences import squeeze, whole_sentences

GAP = "…"
SHORT_MESSAGE = 400  # bytes of UTF-8, which is about 90 tokens in English or Chinese
_ENDS = 2000  # characters that are read at each end of a long message
_LONGEST_RULE = 400
_PERSONS_TAG = re.compile(f"</?(?:{PERSONS_TAGS})>")
_SET_APART = re.compile(
    r"""  ```.*?(?:```|\Z) | \"\"\".*?(?:\"\"\"|\Z)
        | <([A-Za-z][\w-]{1,40})(?:\ [^<>\n]{0,200})?>.*?(?:</\1>|(?<=>)\n.*\Z)
        | ^(?:>|\ {4}|\t)[^\n]*
        | ^(?:-{3,}|={3,}|(?:From|To|Subject|发件人|主题)[:：]).*\Z
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_COLON = re.compile(r"：|:(?=\s)|\n")
_OPENS_BLOCK = re.compile(r"[:：\n][ \t\r]*\n")
# What may open somebody else's words: a colon, a quotation mark, a new paragraph, or a letter's greeting.
_MAY_QUOTE = re.compile(r"[：\"“「『]|:\s|\n\s*\n|[,，]\s*\n")
# Without "please", "Always lose my keys" has the same form, so there the verb must be a known one.
_PLEASE_ALWAYS = re.compile(r"please,? (?:always|never) ", re.IGNORECASE)


@memoized
def own_words(text: str) -> str:
    """The text with a gap in place of code, tagged or quoted blocks, and material that it hands over."""
    own = _without_blocks(text)
    found = whole_sentences(own)
    for number, sentence in enumerate(found):
        if handing := cue("facts", "hands_over").search(sentence) or cue("facts", "reports").search(sentence):
            colon = _COLON.search(sentence, handing.start())
            lead = sentence[: colon.end()] if colon else sentence
            if colon or number < len(found) - 1:
                return "".join([*found[:number], lead, f" {GAP}"])
            return f"{GAP} {lead}" if number else lead  # the material came first
    return own


@memoized
def typed_words(text: str) -> str:
    """As `own_words`, for quoting: a short message stays whole unless it plainly presents a text.

    Whole, it shows by itself who said what. A customer often reports what an agent said, and then goes on.
    """
    if utf8_size(text) > SHORT_MESSAGE or _OPENS_BLOCK.search(text):
        return own_words(text)
    return own_words(text) if any(map(_presents, whole_sentences(text))) else _without_blocks(text)


def lasting_rules(text: str) -> list[str]:
    """The sentences in which a person plainly says what the assistant is to do from now on."""
    if not cue("facts", "rule_hint").search(text, 0, _ENDS):
        return []
    found = (squeeze(each).lstrip("-*• ") for each in surely_own(text) if not _quotes_before_rule(each))
    return list(filter(_is_rule, found))


def surely_own(text: str) -> list[str]:
    """The sentences of `own_words` that begin before anything that may open somebody else's words."""
    own = own_words(text)
    openings = filter(None, (_MAY_QUOTE.search(own), cue("facts", "may_quote").search(own)))
    unsure = min(map(re.Match.start, openings), default=len(own))
    found = whole_sentences(own)
    starts = accumulate(map(len, found), initial=0)
    return [sentence for sentence, start in zip(found, starts, strict=False) if start < unsure]


@memoized
def takes_back(text: str) -> bool:
    """Whether it corrects, withdraws or releases something that was said before."""
    return any(cue("facts", name).search(text, 0, 2 * _ENDS) for name in ("correction", "revocation"))


def _without_blocks(text: str) -> str:
    if len(text) > 2 * _ENDS:  # the middle of a long message is pasted, and its end may be
        text = "".join(whole_sentences(text[:_ENDS])[:-1]) + f"\n\n{GAP}"
    return _SET_APART.sub(f"\n\n{GAP}\n\n", _PERSONS_TAG.sub("", text))


def _presents(sentence: str) -> bool:
    handing = cue("facts", "hands_over").search(sentence)
    return bool(handing and (_COLON.search(sentence, handing.start()) or cue("facts", "at_hand").search(sentence)))


def _is_rule(sentence: str) -> bool:
    if len(sentence) > _LONGEST_RULE or not cue("facts", "rule_hint").search(sentence) or has_credential(sentence):
        return False
    if cue("facts", "complaint").search(sentence):
        return False
    is_question = bool(cue("facts", "question").search(sentence))
    if cue("facts", "rule").match(sentence):
        return not (is_question or is_statement(sentence))
    if not (lasting := cue("facts", "lasting").search(sentence)):
        return bool(_PLEASE_ALWAYS.match(sentence)) and not is_question and is_order(sentence)
    comes_first = lasting.start() == 0
    words = sentence[lasting.end() :] if comes_first else sentence[: lasting.start()]
    if is_question and not is_request(words):
        return False
    # Many a remark ends with "in the future", so there the order needs another sign.
    is_loose = not comes_first and "now" not in lasting[0].lower()
    if is_loose and not (is_request(words) or cue("facts", "verb").search(words)):
        return False
    return is_order(words, is_mid_sentence=comes_first)


def _quotes_before_rule(sentence: str) -> bool:
    quoting = _MAY_QUOTE.search(sentence)
    return bool(quoting) and not cue("facts", "rule_hint").search(sentence, 0, quoting.start() if quoting else 0)
