from datetime import UTC, datetime

import pytest

from recapper.recall.periods import periods_named

WEDNESDAY = datetime(2024, 5, 8, 9, tzinfo=UTC)
MID_JUNE = datetime(2025, 6, 18, 12, tzinfo=UTC)  # also a Wednesday


def named(question, now=WEDNESDAY):
    spans = ({f"{moment:%y-%m-%d}" for moment in period} for period in periods_named(question, now))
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
        (["this week", "这周"], ["24-05-06/24-05-07"]),
        (["last May"], ["23-05-01/23-05-31", "22-05-01/22-05-31", "21-05-01/21-05-31"]),
        (["in March two years ago", "in March the year before last", "前年3月"], ["22-03-01/22-03-31"]),
        (["from March 2023 to March 2024"], ["23-03-01/24-03-31"]),
        (["today", "tomorrow", "next Friday", "下周一", "for three days", "last year"], []),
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


def in_the_last_year(question):
    return [period for period in named(question, MID_JUNE) if period >= "24-07"]


@pytest.mark.parametrize(
    ("questions", "periods"),
    [
        (["the Tuesday before last"], ["25-06-10", "25-06-03"]),
        (["three Mondays ago"], ["25-06-02"]),
        (["the month before last"], ["25-04-01/25-04-30"]),
        (["the weekend before last", "上上个周末"], ["25-06-07/25-06-08"]),
        (["the night before last"], ["25-06-16"]),
        (["two Sundays back"], ["25-06-08"]),
        (["3 weekends ago"], ["25-05-31/25-06-01"]),
        (["two fortnights ago"], ["25-05-19/25-05-25"]),
        (["half a month ago", "半个月前"], ["25-05-31/25-06-06"]),
        (["from April 2 to April 9", "4月2号到9号"], ["25-04-02/25-04-09"]),
        (["between 10 and 14 February"], ["25-02-10/25-02-14"]),
        (["May 5-9", "5月5日至5月9日"], ["25-05-05/25-05-09"]),
        (["3rd to 6th of April"], ["25-04-03/25-04-06"]),
        (["from Jan 28 through Feb 3", "从1月28号到2月3号"], ["25-01-28/25-02-03"]),
        (["Dec 28 until Jan 2", "12月28日~1月2日"], ["24-12-28/25-01-02"]),
        (["between March and May", "3月到5月"], ["25-03-01/25-05-31"]),
        (["from February to April", "2到4月份"], ["25-02-01/25-04-30"]),
        (["from last Monday to last Thursday"], ["25-06-09/25-06-12"]),
        (["between 2025-04-01 and 2025-04-04"], ["25-04-01/25-04-04"]),
        (["on March 3 and March 7", "3月3号和3月7号", "moved from March 7 to March 3"], ["25-03-07", "25-03-03"]),
        (["on April 2 or April 9"], ["25-04-09", "25-04-02"]),
        (
            ["what did I say 4/22/25?", "on 22/04/25", "4/22我说了什么", "25/4/22聊了什么", "4.22号说的那个"],
            ["25-04-22"],
        ),
        (["on 4/5/25"], ["25-05-04", "25-04-05"]),
        (["notes of 05.03.25"], ["25-05-03", "25-03-05"]),
        (["what did I order 5/21?", "5/21的会议说了啥"], ["25-05-21"]),
        (["since 6/13", "in the past 5 days"], ["25-06-13/25-06-17"]),
        (
            ["this week", "earlier in the week", "前天到昨天", "这周", "earlier this week", "这周我们聊了什么"],
            ["25-06-16/25-06-17"],
        ),
        (
            ["so far this month", "in June 2025", "这个月早些时候", "本月", "6月份", "What did I do in June?"],
            ["25-06-01/25-06-17"],
        ),
        (["over the last two weeks", "过去两周"], ["25-06-04/25-06-17"]),
        (["in late April", "4月下旬"], ["25-04-21/25-04-30"]),
        (["at the beginning of May", "五月初"], ["25-05-01/25-05-10"]),
        (["in the middle of last month", "上个月中旬"], ["25-05-11/25-05-20"]),
        (["at the end of last year", "去年底", "去年年底"], ["24-10-01/24-12-31"]),
        (["early last week", "上周初", "last week from Monday to Wednesday"], ["25-06-09/25-06-11"]),
        (["at the start of this year", "今年年初"], ["25-01-01/25-03-31"]),
        (["in mid-February"], ["25-02-11/25-02-20"]),
        (["in the second week of May"], ["25-05-08/25-05-14"]),
        (["三月十号到十五号"], ["25-03-10/25-03-15"]),
        (["4月10-12日"], ["25-04-10/25-04-12"]),
        (["上周二到周四"], ["25-06-10/25-06-12"]),
        (["上个月3号到6号"], ["25-05-03/25-05-06"]),
        (["上上上周"], ["25-05-26/25-06-01"]),
        (["两个礼拜前", "the week before last", "a fortnight ago"], ["25-06-02/25-06-08"]),
        (["一个半月前"], ["25-05-01/25-05-07"]),
        (["半年前"], ["24-12-01/24-12-31"]),
        (["三个月前"], ["25-03-01/25-03-31"]),
        (["24年12月5号"], ["24-12-05"]),
        (["2025/5/6那次"], ["25-05-06"]),
        (["最近三天"], ["25-06-15/25-06-17"]),
        (["上月末"], ["25-05-21/25-05-31"]),
        (["去年12月底"], ["24-12-21/24-12-31"]),
        (["the Friday before last", "two Fridays ago", "Friday two weeks ago", "两个周五前"], ["25-06-06"]),
        (["March 3 to March 7"], ["25-03-03/25-03-07"]),
        (["3月3号到5号"], ["25-03-03/25-03-05"]),
        (["3/14/25", "14/03/25", "3/14我们聊了什么"], ["25-03-14"]),
        (["5月9日（周五）"], ["25-05-09"]),
        (["In March, what came on the 5th?"], ["25-03-05"]),
        (["last week on Tuesday"], ["25-06-10"]),
        (["earlier this year"], ["25-01-01/25-06-17"]),
        (["the week of March 3"], ["25-03-03/25-03-09"]),
        (["the last week of March"], ["25-03-25/25-03-31"]),
        (["5月底到6月初"], ["25-05-21/25-06-10"]),
        (
            ["the day before last Friday", "上周五的前一天", "上周五前一天", "the night before Friday, 13 June"],
            ["25-06-12"],
        ),
        (["two days after last Friday", "2 days after 6/13", "上周五的两天后"], ["25-06-15"]),
        (["the day after March 3", "a day after the 3rd of March", "3月3号的后一天", "3月3号的第二天"], ["25-03-04"]),
        (["three days before Monday", "周一的三天前", "the working day before Monday"], ["25-06-13"]),
        (["the two days before March 3", "3月3号之前的两天"], ["25-03-01/25-03-02"]),
        (["the days after March 3", "a few days after March 3", "3月3号之后几天"], ["25-03-04/25-03-08"]),
        (["the week before last Friday", "上周五的前一周"], ["25-06-02/25-06-08"]),
        (["the Friday before March 3", "the day before March 2025"], ["25-02-28"]),
        (["上周五之后的第二天"], ["25-06-14/25-06-15"]),  # People differ on whether Friday is the first day.
        (["what did I say on 21/5 around noon?", "what did the mail on 21/5 say?"], ["25-05-21"]),
        (["the weekend after March 3"], ["25-03-08/25-03-09"]),
        (["a month after March 3"], ["25-04-01/25-04-30"]),
        (["3月的前三天"], ["25-03-01/25-03-03"]),
        (["since the day before last Friday"], ["25-06-12/25-06-17"]),
        (
            ["on 21/5 we met", "the order on 21/5 arrived", "what came on 21/5 morning", "on 21/5 Ann came"],
            ["25-05-21"],
        ),
        (["the parcel on 21/5 went missing", "the 5/21 meeting", "the 21/05 meeting", "21/5那天"], ["25-05-21"]),
        (["March 3 to 5 people", "March 3 to 10:30", "3月3号到5号楼", "3月3号到五台山"], ["25-03-03"]),
    ],
)
def test_ranges_counts_figures_and_parts_of_periods(questions, periods):
    assert {question: in_the_last_year(question) for question in questions} == dict.fromkeys(questions, periods)


@pytest.mark.parametrize(
    "text",
    [
        "add 1/2 cup of milk",
        "we won 3-1 at home",
        "upgrade to version 3.10.12",
        "I rated it 8/10",
        "is Python 3.11.4 out?",
        "about 2/3 of the users",
        "it is open 24/7",
        "at the end of the day it works",
        "the page before last",
        "on 3/4 of the servers",
        "加1/2勺盐",
        "比分是3-1",
        "升级到3.10.12版本",
        "2/3的用户",
        "坐3号线到5号线",
        "孩子上初中了",
        "买点月饼",
        "这个月饼好吃吗",
        "3到5个人",
        "我给它打8/10分",
        "What should I cook this week?",
        "这周吃什么",
        "3/15 tests passed",
        "on 3-15 servers",
        "10.0.12.25",
        "the last day of my trip",
        "the 3rd to 5th floors",
        "Thus it is",
        "a 16/9 screen",
        "is it a 4/3?",
        "the 21/9 monitor",
        "what did I say on 3/4 inch pipes?",
        "we spoke on 3/4-inch plywood",
        "did we agree on 24/7 support?",
        "我买了16/9的屏幕",
        "the day before the launch",
        "two days after tomorrow",
    ],
)
def test_what_names_no_period(text):
    assert named(text, MID_JUNE) == []


def test_a_count_that_leaves_the_calendar_names_no_period():
    assert named("two days before 0001-01-01", MID_JUNE) == []


def test_a_range_at_the_edge_of_the_calendar_gives_the_end_that_exists():
    assert [period.since.year for period in periods_named("29 to 0001-01-01", MID_JUNE)] == [1]


@pytest.mark.parametrize("year", [1, 9999])
def test_a_message_with_no_real_time_names_no_period(year):
    assert named("What did I say in March, or last week?", datetime(year, 1, 1, tzinfo=UTC)) == []
