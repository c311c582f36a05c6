"""How much the newest user message needs from outside the context.

The need of a sentence that asks for something is the share of its words, by their rarity, that one earlier message has
and the last few messages lack. So a request for something new needs little, and so does a question about the matter in
hand. Wording that points to the past adds to it. Any short message has a slight need if it mentions something rare.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from recapper.memo import memoized
from recapper.messages import Entry
from recapper.policy import Policy
from recapper.recall.mentions import is_of_own_past, mentions_in, naming_words, taken_as_known
from recapper.recall.periods import periods_named
from recapper.recall.ranking import Postings, Query, best_share, weighed
from recapper.store.index import Filter, Index
from recapper.store.schema import LOG
from recapper.text.language import cue
from recapper.text.own_words import own_words
from recapper.text.salience import says_nothing
from recapper.text.sentences import sentences
from recapper.text.terms import terms

_MOST_SENTENCES = 4
_LAST_MESSAGES = 4
_READ = 2000  # characters of each of them
# Each word is followed back through so many records, so that a long log costs no more. Many words share the total.
_MOST_DEPTH, _LEAST_DEPTH, _TOTAL_DEPTH = 200, 40, 1200


@dataclass(frozen=True)
class Need:
    """What to recall for one message."""

    score: float = 0
    tokens: int = 0
    text: str = ""  # the sentences to search with
    elsewhere: bool = False  # whether to search the user's other conversations
    looks_back: bool = False  # it points to the past in so many words, so it may share no word with its answer
    is_pressing: bool = False  # it is worth a compaction. Any other need is met only where there is room to spare
    postings: Sequence[Postings] = ()  # of its words, so that the search need not look them up again
    mentioned: tuple[str, ...] = ()  # rare words of the whole message, which are searched for too

    @property
    def reserved(self) -> int:
        """The tokens that must be free for it."""
        return self.tokens if self.is_pressing else 0


@memoized
def asking_sentences(text: str) -> list[str]:
    """The questions and the requests in a message."""
    cues = [cue("facts", name) for name in ("question", "request")]
    said = (sentence.strip() for sentence in sentences(own_words(text)) if any(each.search(sentence) for each in cues))
    telling = [each for each in said if not says_nothing(each) or cue("facts", "looks_back").search(each)]
    return telling[-_MOST_SENTENCES:]


def depth_for(words: Collection[str]) -> int:
    """How many records each word of a query is followed back through."""
    return max(min(_TOTAL_DEPTH // max(len(words), 1), _MOST_DEPTH), _LEAST_DEPTH)


def need_of(
    index: Index, asked: Entry, before: Sequence[Entry], through: int, has_others: bool, policy: Policy
) -> Need:
    """`before` are the messages before the asked one, and the entries up to `through` are not sent whole."""
    if not (through or has_others):
        return Need()
    speakers = set(terms(" ".join(filter(None, {entry.parsed.name for entry in before}))))
    at_hand = {term for entry in before[-_LAST_MESSAGES:] for term in terms(entry.parsed.full_text[:_READ])}
    need = _asked_for(index, asked, through, has_others, speakers, at_hand, policy)

    text = own_words(asked.parsed.text)
    naming = naming_words(text, asking_sentences(asked.parsed.text)) - speakers - at_hand
    here = naming if through else set()
    anywhere = naming.intersection(taken_as_known(text)) if has_others and naming else set()
    for words, elsewhere in ((here, False), (anywhere, True)):
        if mentioned := mentions_in(text, words, index, Filter([LOG], through=through, elsewhere=elsewhere), policy):
            tokens = max(need.tokens, policy.small_recall_tokens)
            if elsewhere and not need.elsewhere:  # its postings are of this conversation alone
                need = replace(need, elsewhere=True, postings=())
            return replace(need, tokens=tokens, mentioned=mentioned)
    return need


def _asked_for(
    index: Index, asked: Entry, through: int, has_others: bool, speakers: set[str], at_hand: set[str], policy: Policy
) -> Need:
    """The need of the sentences that ask for something."""
    asking = asking_sentences(asked.parsed.text)
    looks_back = any(map(cue("facts", "looks_back").search, asking))
    now = asked.time or datetime.now().astimezone()
    elsewhere = has_others and any(is_of_own_past(each) or _names_day_of_talk(each, now, index) for each in asking)
    if not asking or not (through or elsewhere):
        return Need()

    words = [word for word in Query(" ".join(asking)).words if word not in speakers]
    among = Filter([LOG], through=through, elsewhere=elsewhere)
    matches = {each.word: each for each in weighed(index, words, among, depth_for(words))}
    wording = {each: _by_wording(each, speakers.intersection(terms(each)), now, policy) for each in asking}

    def need(sentence: str) -> float:
        own = [matches[word] for word in dict.fromkeys(terms(sentence)) if word in matches]
        return best_share(index, [each for each in own if each.word not in at_hand], own) + wording[sentence]

    needs = {sentence: need(sentence) for sentence in asking}
    greatest = max(needs.values())
    tokens = policy.small_recall_tokens if greatest >= policy.small_need else 0
    tokens = policy.large_recall_tokens if greatest >= policy.large_need else tokens

    # A plain request mostly begins something new, and its words match only an earlier request of the same sort.
    about_the_past = (each for each in asking if wording[each] > 0 or cue("facts", "question").search(each))
    is_pressing = any(needs[each] >= policy.small_need for each in about_the_past)
    return Need(greatest, tokens, " ".join(asking), elsewhere, looks_back, is_pressing, list(matches.values()))


def _names_day_of_talk(sentence: str, now: datetime, index: Index) -> bool:
    """Whether it names a period in which something was said, in any conversation within reach."""
    return any(index.latest(period.within(Filter([LOG])), 1) for period in periods_named(sentence, now))


def _by_wording(sentence: str, named: Collection[str], now: datetime, policy: Policy) -> float:
    """What the form of a sentence adds to its need, or takes off."""
    if cue("facts", "looks_back").search(sentence) or periods_named(sentence, now):
        return policy.looks_back_bonus
    if cue("facts", "of_the_listener").search(sentence):
        return -policy.listener_penalty
    if named or cue("facts", "of_the_speaker").search(sentence):
        return policy.about_someone_bonus
    return -policy.nearby_penalty if cue("facts", "points_nearby").search(sentence) else 0
