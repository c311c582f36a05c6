from datetime import UTC, datetime

import pytest

from recapper.recall.periods import periods_named, without_periods

WEDNESDAY = datetime(2024, 5, 8, 9, tzinfo=UTC)


def named(question):
    spans = ({f"{moment:%y-%m-%d}" for moment in period} for period in periods_named(question, WEDNESDAY))
    return ["/".join(sorted(span)) for span in spans]


@pytest.mark.parametrize(
    ("questions", "periods"),
    [
        (["What did I say yesterday?", "And last night?", "我昨天说了什么", "昨晚呢"], ["24-05-07"]),
        (["the day before yesterday", "two days ago", "前天", "两天前", "on Monday", "周一", "这周一"], ["24-05-06"]),
        (["上周一", "上個禮拜一", "上星期一"], ["24-05-06", "24-04-29"]),
        (["last Friday", "Friday last week", "上周五"], ["24-05-03"]),
        (["last week", "a week ago", "上周", "上个星期"], ["24-04-29/24-05-05"]),
        (["上上周"], ["24-04-22/24-04-28"]),
        (["last weekend", "over the weekend", "上周末"], ["24-05-04/24-05-05"]),
        (["last month", "上个月", "in April 2024", "今年4月"], ["24-04-01/24-04-30"]),
        (["上个月5号", "the 5th of last month", "5 April 2024", "2024/4/5"], ["24-04-05"]),
        (["on the 20th?", "20号那天"], ["24-04-20"]),
        (
            ["3月2号", "三月二日", "March 2nd", "3月2號", "３月２日", "3.2那天"],
            ["24-03-02", "23-03-02", "22-03-02", "21-03-02"],
        ),
        (["去年3月2号", "2 March last year"], ["23-03-02"]),
        (["on 4/25", "on 25/4"], ["24-04-25", "23-04-25", "22-04-25", "21-04-25"]),
        (["on tues", "on Tue"], ["24-05-07"]),
        (["8 May"], ["23-05-08", "22-05-08", "21-05-08"]),
        (["29 February"], ["24-02-29"]),
        (["today", "this week", "tomorrow", "next Friday", "下周一", "for three days", "last year"], []),
        (
            [
                "坐5号线",
                "之前天气很好",
                "马上周末了",
                "the 3rd option",
                "I sat in the sun",
                "February 31",
                "3/4 cup",
                "thus",
            ],
            [],
        ),
    ],
)
def test_the_periods_that_a_question_names(questions, periods):
    assert {question: named(question) for question in questions} == dict.fromkeys(questions, periods)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("上周五我们聊了什么", "我们聊了什么"),
        ("上週五的火锅", "的火锅"),
        ("3月2号的火锅", "的火锅"),
        ("Which hotel did I book last Friday or on March 2nd?", "Which hotel did I book or on ?"),
        ("坐5号线上班", "坐5号线上班"),
    ],
)
def test_a_text_without_its_periods(text, left):
    assert without_periods(text).split() == left.split()
