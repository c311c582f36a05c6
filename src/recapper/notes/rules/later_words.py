"""What a person says after a rule that ends it, or that may change it.

Wording seldom tells which of the two it is. So whatever bears on a rule is shown after it, for the chat model to judge.
"""

import re
from collections.abc import Sequence
from itertools import filterfalse, islice

from recapper.memo import memoized
from recapper.messages import Entry
from recapper.notes.facts.fact import Rule, Scope, said_in
from recapper.text.credentials import redact
from recapper.text.language import cue
from recapper.text.orders import is_order, is_request
from recapper.text.own_words import GAP, lasting_rules, own_words, surely_own, takes_back
from recapper.text.salience import says_nothing, telling_terms
from recapper.text.sentences import clauses, squeeze, whole_sentences
from recapper.text.terms import subject_of, terms

_LONGEST = 400  # characters of a sentence that is kept
_LONGEST_PASSAGE = 200  # characters of one that is kept with those after it
_MOST_MENTIONS = 3  # of a rule's subject. After so many, it is everyday talk, and only words of change are kept.
_BRIEF, _VERY_BRIEF = 8, 4  # words, where two Chinese characters count as one
_WORD = re.compile(r"[A-Za-z\d'’]+|[^\W\d_A-Za-z]{1,2}")
_LANGUAGE = re.compile(r"\b[A-Z][a-z]{2,}(?:[dkln]ish|ese|[ime]an|nch)\b|[中英日韩法德俄繁简][文语体]", re.ASCII)
_DETAIL = re.compile(r"\d|\b(?:i|my|we|our)\b|(?<![叫给帮])我", re.IGNORECASE)  # it stays in its own conversation


def taken_back(entry: Entry, in_force: Sequence[Rule], last_turn: Entry | None) -> list[Rule]:
    """The notes that end a rule of this speaker, or follow it. `in_force` is what held before this message."""
    own = [rule for rule in in_force if rule.name == entry.parsed.name and not rule.amends]
    given = lasting_rules(entry.persons_text)
    if not own and not given:
        return []
    text = redact(entry.persons_text)
    said, sure = list(map(squeeze, whole_sentences(own_words(text)))), set(map(squeeze, surely_own(text)))
    sure.update(islice(filterfalse(says_nothing, said), 1))  # A greeting on its own line opens no quotation.
    just_given = lasting_rules(last_turn.persons_text) if last_turn else []

    found: list[Rule] = []
    follows_rule = False
    for number, sentence in enumerate(said):
        if sentence.lstrip("-*• ") in given:
            follows_rule = True
        elif ended := [rule for rule in own if _ends(sentence, rule.value)]:
            found += [Rule(key=rule.key, value="", quote=sentence, scope="always", **said_in(entry)) for rule in ended]
        elif len(sentence) <= _LONGEST and not any(sentence in note.value for note in found):
            is_sure = sentence in sure
            scopes = {rule.scope for rule in own if _bears_on(sentence, rule, in_force, just_given, is_sure=is_sure)}
            if follows_rule and takes_back(sentence):
                scopes.add("always")
            if scopes:
                rest = [each for each in said[number + 1 :] if each in sure and each not in given]
                scope: Scope = "always" if "always" in scopes else "conversation"
                found.append(Rule(value=_with_rest(sentence, rest), scope=scope, amends=True, **said_in(entry)))
    return found


def _with_rest(sentence: str, rest: Sequence[str]) -> str:
    """With what follows it in a short message, since "DHL lost my box" may go on "Use UPS"."""
    passage = " ".join([sentence, *rest])
    return passage if len(passage) <= _LONGEST_PASSAGE else sentence


def _bears_on(sentence: str, rule: Rule, in_force: Sequence[Rule], just_given: Sequence[str], *, is_sure: bool) -> bool:
    """Where the sentence may be somebody else's, it must plainly take something back."""
    if not (is_sure or takes_back(sentence)):
        return False
    if _changes(sentence, rule.value, is_next=rule.value in just_given):
        return True
    return is_sure and _mentions(sentence, rule.value) and not _is_everyday(rule, in_force)


def _ends(sentence: str, rule: str) -> bool:
    """Whether it plainly allows the very thing that the rule is about."""
    if not cue("facts", "revocation").search(sentence):
        return False
    is_plain = not (cue("facts", "denial").search(sentence) or cue("facts", "question").search(sentence))
    subject = subject_of(_bare(rule))
    return is_plain and bool(subject) and subject <= set(terms(sentence))


def _changes(sentence: str, rule: str, *, is_next: bool) -> bool:
    """Whether it has words of change, and names the rule's subject, points back, or comes straight after the rule."""
    is_about_it, length = _shares_subject(sentence, rule), _length(sentence)
    if takes_back(sentence) and (is_next or is_about_it):
        return True
    if length > (2 * _BRIEF if is_about_it or is_next else _BRIEF):
        return False
    if cue("facts", "revocation").search(sentence):
        return True
    if _only_asks(sentence) or says_nothing(sentence):
        return False
    has_change = any(cue("facts", name).search(sentence) for name in ("change", "order"))
    if cue("facts", "reverts").search(sentence):
        return True
    if is_about_it or cue("facts", "looks_back").search(sentence):
        return has_change or (is_about_it and length <= _BRIEF and bool(cue("facts", "denial").search(sentence)))
    if not is_next or GAP in sentence or _DETAIL.search(sentence):
        return False
    is_remark = length <= _VERY_BRIEF and not cue("facts", "request").search(sentence)
    return is_remark or bool(cue("facts", "change").search(sentence))


def _mentions(sentence: str, rule: str) -> bool:
    """Whether it speaks of the rule's subject, or briefly gives something else in its place."""
    if _only_asks(sentence) or says_nothing(sentence):
        return False
    is_other_language = _length(sentence) <= _BRIEF and _LANGUAGE.search(sentence) and _LANGUAGE.search(rule)
    if is_other_language or _shares_subject(sentence, rule):
        return True
    return any(_orders_anew(clause, rule) for clause in clauses(sentence))


def _orders_anew(clause: str, rule: str) -> bool:
    """Whether it is a brief order with the rule's verb, as "Send them to my flat" is."""
    verb = cue("facts", "verb").search(clause)
    if verb is None or says_nothing(verb[0]) or _length(clause) > _BRIEF:
        return False
    return set(terms(verb[0])) <= set(terms(rule)) and is_order(clause)


def _is_everyday(rule: Rule, in_force: Sequence[Rule]) -> bool:
    later = [each for each in in_force[in_force.index(rule) :] if each.amends]
    return sum(_mentions(each.value, rule.value) for each in later) >= _MOST_MENTIONS


def _shares_subject(sentence: str, rule: str) -> bool:
    return not _subject(rule).isdisjoint(subject_of(sentence))


@memoized
def _subject(rule: str) -> set[str]:
    """Verbs such as "use" and "send" go with any subject, so they count only where the rule has little else."""
    bare = _bare(rule)
    return telling_terms(cue("facts", "verb").sub(" ", bare)) or telling_terms(bare)


def _bare(rule: str) -> str:
    return cue("facts", "rule_hint").sub(" ", rule)


def _only_asks(sentence: str) -> bool:
    """Whether it is a question, and no request in the form of one."""
    return bool(cue("facts", "question").search(sentence)) and not is_request(sentence)


def _length(text: str) -> int:
    return len(_WORD.findall(text))
