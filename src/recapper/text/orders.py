"""Telling an order from a statement by grammar, so that its verb need not be on a list.

An order has no subject but the listener, and no verb that tells what is or will be.
"""

import re

from recapper.text.chinese import is_whole
from recapper.text.language import cue, language_of
from recapper.text.terms import forms_of, terms

_REQUEST = re.compile(r"\bplease\b|^(?:\w+,? )?(?:can|could) (?:you|we)\b|能不能|可不可以", re.IGNORECASE)
_CONDITION = re.compile(r"(?:if|when|whenever|for|before|after) [^,]+, ", re.IGNORECASE)
_LINKING = re.compile(r"(?:(?:and|also|so|just|only),? )*", re.IGNORECASE)
_ASKING = re.compile(
    r"""(?: (?: please | do\ not | don\W?t | never | always
              | you\ (?:must|should) | (?:can|could|should)\ you | i\S*\ \w+\ you\ to )
            ,?\ (?:(?:just|only|ever)\ )? )*""",
    re.IGNORECASE | re.VERBOSE,
)
_SUBCLAUSE = re.compile(r"[,;:(]| (?:that|if|wh(?:at|en|ere|ich|o)\w*|how|unless|before|after|sure|so|as|because) ")
_AUXILIARY = r"(?:is|are|was|were|ha[sd]|will|can|[cw]ould|should|may|might|must|says|\w+n['’]t)\b"
_OBJECT = r"(?:an?|the|my|your|our|all|any|each|me|us|it|them)\b"
_PREPOSITION = r"(?:to|in|into|on|with|without|by|for|from|over|under)\b"
_FINITE = re.compile(rf"\b(?:{_AUXILIARY}|(?:i|we|they|s?he)\b)")
_VERB_AS_NOUN = re.compile(rf"\S+ (?:of\b|\w+ed\W*$|(?!{_OBJECT})(?:\S+ ){{0,2}}{_AUXILIARY})")  # "store hours are"
# A word with an ending, or a pronoun such as "everyone". "Bring", "reply" and "address" have no ending.
_NO_VERB = re.compile(r"\w*(?:[^su]s|[^e]ed|[aeiouy]\w*ing|[^p]ly|nna|tta|thing|body|[^h]one)|.*[^a-z-].*")
_HAS_OBJECT = re.compile(rf"\S+ (?:{_OBJECT}|every \w+ {_PREPOSITION})")
# What may follow an unknown verb: "prices to euros" or "emojis", but not "wants weekly reports" or "and Ann run it".
_HAS_COMPLEMENT = re.compile(rf"\S+ (?:(?!and )\S*(?:[^s ]|ss) ){{0,3}}(?:(?:\S+s )?{_PREPOSITION}|\S+s$)")
_WITHOUT_VERB = re.compile(r"(?:no(?: (?!more\b|idea\b|one\b)\S+){1,3}|(?:\S+ ){1,4}please)\W*")
_REQUIRED = re.compile(r"(?:(?:all|every|your) )?(\w+?)s? (?:must|should) ")
_OWN_PLAN = re.compile(r"\bi(?:['’]ll| will)\b", re.IGNORECASE)

_ZH_CLAUSE_END = re.compile("[，,。！]")
_ZH_ASKING = re.compile("(?:请(?![假客多])|麻烦|记得|务必|一律)(?=..)|(?:不要|不许|别(?![人想的怪]))(?=....)")
_ZH_FOR_ME = re.compile("[你们您就都]*(?:[帮给]|[叫称]呼?)我.")
_ZH_ALL = re.compile("[都只](?![不没可要得在])(?=...)")
_ZH_STATING = re.compile("[会想能是有很太越再就也]")
_ZH_PERSON = re.compile("[我他她咱谁人爸妈孩哥姐弟妹]|[儿女]子|女儿|老[公婆板]")
_ZH_FINAL = re.compile("[了吧啦呢]$")
_NO_TOPIC = ("r", "t", "nr")  # jieba's tags for pronouns, times and people's names
_LONGEST_TOPIC = 8  # characters


def is_order(words: str, *, is_mid_sentence: bool = False) -> bool:
    """Whether these words tell the listener what to do.

    In mid-sentence, as after "from now on", a capital marks a name, and "no emojis" is an order too.
    """
    if language_of(words) == "zh":
        return _is_chinese_order(_ZH_CLAUSE_END.split(words, maxsplit=1)[0])
    words = _after(_LINKING, _after(_CONDITION, words))
    rest = _after(_ASKING, words)
    clause = _first_clause(rest)
    if required := _REQUIRED.match(clause):  # "replies must be short"
        return bool(cue("facts", "verb").fullmatch(re.sub("ie$", "y", required[1])))
    if cue("facts", "verb").match(rest):
        return not is_statement(words)
    if _OWN_PLAN.search(words):
        return False
    if is_mid_sentence and _WITHOUT_VERB.fullmatch(words.lower()) and not _FINITE.search(clause):
        return not re.search(r"\bm[ey]\b", clause)
    is_name = is_mid_sentence and rest[:2].istitle() and not _HAS_OBJECT.match(clause)
    return not is_name and _opens_with_verb(clause, is_asked=rest != words)


def is_statement(words: str) -> bool:
    """Whether what looks like its verb is the subject of another, as in "Never email is bad advice"."""
    return bool(_VERB_AS_NOUN.match(_first_clause(_after(_ASKING, words))))


def is_request(words: str) -> bool:
    """Whether it asks for something to be done, even if it has the form of a question."""
    return bool(_REQUEST.search(words))


def _after(opening: re.Pattern[str], words: str) -> str:
    found = opening.match(words)
    return words[found.end() :] if found else words


def _first_clause(words: str) -> str:
    return _SUBCLAUSE.split(words.lower(), maxsplit=1)[0].rstrip(".!? ")


def _opens_with_verb(clause: str, *, is_asked: bool) -> bool:
    first, _, rest = clause.partition(" ")
    if first in ("be", "do"):
        return bool(rest)
    if _NO_VERB.fullmatch(first) or not (found := terms(first)):
        return False
    forms = forms_of(found[0])
    if forms[0] != found[0]:  # a past tense
        return False
    if is_asked or _HAS_OBJECT.match(clause):
        return True
    if _FINITE.search(clause):
        return False
    if len(forms) > 1:  # the irregular verbs are known
        return not rest.startswith("of ")
    has_verb_next = any(len(forms_of(term)) > 1 for term in terms(rest.partition(" ")[0]))  # "life goes on"
    return not has_verb_next and bool(_HAS_COMPLEMENT.match(clause))


def _is_chinese_order(clause: str) -> bool:
    """Chinese leaves out "I" as freely as "you". So an order needs a word that asks, or a thing as its topic."""
    if _ZH_FOR_ME.match(clause):
        return not clause.endswith("了")
    if _ZH_FINAL.search(clause):
        return False
    if asking := _word_in(clause, _ZH_ASKING):
        return _is_topic(clause[: asking.start()])
    if every := _word_in(clause, _ZH_ALL):
        topic = clause[: every.start()]
        return bool(topic) and _is_topic(topic) and not _ZH_STATING.match(clause, every.end())
    verb = next((found for found in cue("facts", "verb").finditer(clause) if is_whole(clause, *found.span())), None)
    if verb is None or _ZH_PERSON.search(verb[0]):
        return False
    rest = clause[verb.end() :]
    return len(rest) > 1 and not _ZH_STATING.search(rest) and _is_topic(clause[: verb.start()].lstrip("就"))


def _word_in(clause: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    """The first match that does not begin inside a word, as 都 does in 成都."""
    return next((found for found in pattern.finditer(clause) if is_whole(clause, found.start(), len(clause))), None)


def _is_topic(words: str) -> bool:
    """Whether what stands before a verb is a thing that the order is about, or the listener, or nothing."""
    import rjieba  # Loading its dictionary takes a fifth of a second.

    words = re.sub("所有|每次|我的|[你您]们?|都$", "", words)
    if len(words) > _LONGEST_TOPIC or _ZH_PERSON.search(words):
        return False
    return not any(tag in _NO_TOPIC or _ZH_STATING.fullmatch(word) for word, tag in rjieba.tag(words))
