import random
import re
from pydoc_data.topics import topics

import pytest
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from recapper import InputError
from recapper.evaluation import rouge
from recapper.evaluation.porter import stem

NAMES = ["rouge1", "rouge2", "rougeL"]
THEIRS = RougeScorer(NAMES, use_stemmer=True)
PROSE = " ".join(topics.values())  # Python's language reference: some 60,000 words of English
SUFFIXES = (
    "s ss sses ies ied eed ed ing y ly alli ally ational tional enci ancy izer bly ently ely ously ization ation ator "
    "alism iveness fulness ousness ality ivity bility fully logy icate ative alize icity ical ful ness al ance ence er "
    "ic able ible ant ement ment ent sion tion ion ou ism ate ity ous ive ize e ll"
)


def assert_same(ours, theirs):
    assert {name: tuple(ours[name]) for name in NAMES} == {name: pytest.approx(tuple(theirs[name])) for name in NAMES}


def test_stems_agree_on_real_and_made_up_words():
    draw, suffixes = random.Random(0), SUFFIXES.split()
    made_up = (
        "".join([*draw.choices("aeiouybltszwx1", k=draw.randint(0, 5)), *draw.choices(suffixes, k=draw.randint(1, 2))])
        for _ in range(15_000)
    )
    odd = "skies dying lying tying news innings outings cannings howe proceed exceed succeed ties died owed"
    words = sorted(w for w in {*re.findall("[a-z0-9]+", f"{PROSE} {odd}".lower()), *made_up} if len(w) > 3)
    assert len(words) > 10_000
    assert [stem(word) for word in words] == DefaultTokenizer(use_stemmer=True).tokenize(" ".join(words))


def test_scores_agree_on_passages_of_english():
    draw = random.Random(1)
    for _ in range(120):
        start = draw.randrange(len(PROSE) - 2000)
        candidate, reference = (PROSE[start + draw.randrange(400) :][: draw.randrange(900)] for _ in range(2))
        assert_same(rouge(candidate, reference), THEIRS.score(reference, candidate))


@pytest.mark.parametrize(
    ("candidate", "reference"),
    [
        ("", "something"),
        ("...", "!!!"),
        ("word", "word"),
        ("A naïve café owner’s résumé — 3.5 μm, x², ﬁne 😀", "the naive cafe owner's resume is 3,5 m fine"),
        ("snake_case and e-mail\nline two", "Snake case, email; line\ttwo"),
    ],
)
def test_scores_agree_at_the_edges(candidate, reference):
    assert_same(rouge(candidate, reference), THEIRS.score(reference, candidate))


def test_several_references_give_the_best_of_each_score():
    references = ["mat the on sat cat the", "the cat sat down"]
    assert_same(rouge("the cat sat on the mat", references), THEIRS.score_multi(references, "the cat sat on the mat"))


@pytest.mark.parametrize("text", ["我的订单还没到。", "注文はまだです", "주문이 아직", "заказ не пришёл", "𠮷野家"])
def test_the_same_text_scores_one_where_rouge_score_gives_zero(text):
    assert THEIRS.score(text, text)["rouge1"].fmeasure == 0
    assert {score.f1 for score in rouge(text, text).values()} == {1}


def test_chinese_is_counted_by_characters_and_mixed_text_by_both():
    scores = rouge("订单没到", "我的订单还没到。")
    assert scores["rouge1"][:2] == scores["rougeL"][:2] == (1, 4 / 7)
    assert scores["rouge2"][:2] == (2 / 3, 2 / 6)
    assert rouge("退款Orders，１２３", "退 款，order 123")["rouge2"].f1 == 1


@pytest.mark.parametrize("arguments", [(None, "a"), ("a", None), ("a", []), ("a", ["b", 1]), (["a"], "a")])
def test_what_is_not_text_is_refused(arguments):
    with pytest.raises(InputError, match="takes a text"):
        rouge(*arguments)
