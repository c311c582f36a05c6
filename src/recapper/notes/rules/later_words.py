"""What a person says after a rule that ends it, or that may change it.

Wording seldom tells which of the two it is. So the sentence is shown after the rule, for the chat model to judge. It
then opens the user's other conversations too, so a sentence that merely speaks of the rule's subject does not count.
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

_LONGEST = 200  # characters of a sentence that is kept
_MOST_ORDERS = 3  # like a rule's own. After so many, they are everyday work, and only words of change are kept.
_BRIEF, _VERY_BRIEF = 8, 4  # words, where two Chinese characters count as one
_WORD = re.compile(r"[A-Za-z\d'’]+|[^\W\d_A-Za-z]{1,2}")
_NAME = re.compile(r"(?<= )[A-Z]\w+")
_LANGUAGE = re.compile(r"\b[A-Z][a-z]{2,}(?:[dkln]ish|ese|[ime]an|nch)\b|[中英日韩法德俄繁简][文语体]", re.ASCII)
_DETAIL = re.compile(r"\d|\b(?:i|my|we|our)\b|(?<![叫给帮])我", re.IGNORECASE)  # it stays in its own conversation
_PRONOUN = re.compile(r"\bthem\b|\bcall me\b|叫我")  # it may stand for the object of a rule
_SUGGESTION = re.compile(r"(?:吧|就[行好])\W*$")


def taken_back(entry: Entry, conversation: str, in_force: Sequence[Rule], last_turn: Entry | None) -> list[Rule]:
    """The notes that end a rule of this speaker, or follow it. `in_force` is what held before this message."""
    own = [rule for rule in in_force if rule.name == entry.parsed.name and not rule.amends]
    given = lasting_rules(entry.persons_text)
    if not own and not given:
        return []
    text = redact(entry.persons_text)
    said, sure = list(map(squeeze, whole_sentences(own_words(text)))), set(map(squeeze, surely_own(text)))
    sure.update(islice(filterfalse(says_nothing, said), 1))  # A greeting on its own line opens no quotation.
    just_given = lasting_rules(last_turn.persons_text) if last_turn else []

    def bears_on(sentence: str, rule: Rule) -> bool:
        """Where the sentence may be somebody else's, it must plainly take something back."""
        if not (sentence in sure or takes_back(sentence)):
            return False
        if _changes(sentence, rule.value) or (rule.value in just_given and _responds(sentence)):
            return True
        if _points_back(sentence, is_same_conversation=rule.conversation in ("", conversation)):
            return True
        return sentence in sure and _orders_anew(sentence, rule.value) and _orders_after(rule, in_force) < _MOST_ORDERS

    found: list[Rule] = []
    follows_rule = False
    for sentence in said:
        if sentence.lstrip("-*• ") in given:
            follows_rule = True
        # A rule with words after it stays, or they would seem to be about the rule before it.
        elif ended := [rule for rule in own if _ends(sentence, rule.value) and not _words_after(rule, in_force)]:
            found += [Rule(key=rule.key, value="", quote=sentence, scope="always", **said_in(entry)) for rule in ended]
        elif len(sentence) <= _LONGEST:
            scopes = {rule.scope for rule in own if bears_on(sentence, rule)}
            if follows_rule and takes_back(sentence):
                scopes.add("always")
            if scopes:
                scope: Scope = "always" if "always" in scopes else "conversation"
                found.append(Rule(value=sentence, scope=scope, amends=True, **said_in(entry)))
    return found


def _words_after(rule: Rule, in_force: Sequence[Rule]) -> list[Rule]:
    return [each for each in in_force[in_force.index(rule) :] if each.amends]


def _orders_after(rule: Rule, in_force: Sequence[Rule]) -> int:
    return sum(_orders_anew(each.value, rule.value) for each in _words_after(rule, in_force))


def _ends(sentence: str, rule: str) -> bool:
    """Whether it plainly allows the very thing that the rule is about, and sets no limit such as "just this once"."""
    if not cue("facts", "revocation").search(sentence):
        return False
    if cue("facts", "denial").search(sentence) or cue("facts", "question").search(sentence):
        return False
    subject, telling = subject_of(_bare(rule)), list(filterfalse(says_nothing, clauses(sentence)))
    return bool(subject and telling) and subject <= set(terms(telling[-1]))


def _changes(sentence: str, rule: str) -> bool:
    """Whether one of its clauses has words of change and the rule's subject."""

    def changes(clause: str) -> bool:
        has_change = any(cue("facts", name).search(clause) for name in ("change", "order", "reverts", "revocation"))
        if not (has_change or takes_back(clause)):
            return False
        is_impersonal = not _DETAIL.search(clause) and not _subject(rule).isdisjoint(subject_of(clause))
        return is_impersonal or _is_about(clause, rule)

    is_brief = _length(sentence) <= 2 * _BRIEF and not _only_asks(sentence)
    if takes_back(sentence) and _is_about(sentence, rule):
        return True
    return is_brief and any(map(changes, clauses(sentence)))


def _responds(sentence: str) -> bool:
    """Whether it may take back a rule that was given in the message before, as "Just kidding" does."""
    if takes_back(sentence):
        return True
    if _only_asks(sentence) or says_nothing(sentence) or GAP in sentence or _DETAIL.search(sentence):
        return False
    return _length(sentence) <= _BRIEF and bool(cue("facts", "change").search(sentence))


def _points_back(sentence: str, *, is_same_conversation: bool) -> bool:
    """Whether it briefly speaks of a rule or of going back. "Forget what I said" means its own conversation."""
    if _length(sentence) > _BRIEF or _only_asks(sentence):
        return False
    if cue("facts", "reverts").search(sentence):
        return True
    undoes_earlier = cue("facts", "looks_back").search(sentence) and cue("facts", "change").search(sentence)
    return is_same_conversation and bool(undoes_earlier or cue("facts", "revocation").search(sentence))


def _orders_anew(sentence: str, rule: str) -> bool:
    """Whether it briefly asks for something else in the rule's place, as "Send them to my flat" does."""

    def orders(clause: str) -> bool:
        if _length(clause) > _BRIEF or not (is_order(clause) or is_request(clause) or _SUGGESTION.search(clause)):
            return False
        verb = cue("facts", "verb").search(clause)
        has_rules_verb = verb is not None and bool(terms(verb[0])) and set(terms(verb[0])) <= set(terms(rule))
        has_its_object = not _subject(rule).isdisjoint(subject_of(sentence)) or bool(_PRONOUN.search(clause))
        return (has_rules_verb and has_its_object) or _is_about(sentence, rule)

    if _only_asks(sentence) or says_nothing(sentence) or _length(sentence) > 2 * _BRIEF:
        return False
    names_language = _LANGUAGE.search(rule) and _LANGUAGE.search(sentence) and _length(sentence) <= _VERY_BRIEF
    return bool(names_language) or any(map(orders, clauses(sentence)))


def _is_about(text: str, rule: str) -> bool:
    """Whether it has most of the rule's subject, or a name that is in the rule."""
    shared = _subject(rule) & subject_of(text)
    return 2 * len(shared) > len(_subject(rule)) or not shared.isdisjoint(terms(" ".join(_NAME.findall(rule))))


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
