import pytest

from recapper.text.numbers import dates, numbers


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,200", "1200"),
        ("120.50", "120.5"),
        ("05", "5"),
        ("0123", "0123"),
        ("62220212345678901234567890123456", "62220212345678901234567890123456"),
        ("two", "2"),
        ("Twenty-first", "21"),
        ("one hundred and five", "105"),
        ("two thousand three hundred forty", "2340"),
        ("twelve point three", "12.3"),
        ("1.5 million", "1500000"),
        ("5k", "5000"),
        ("十五", "15"),
        ("一百二十", "120"),
        ("一百二", "120"),
        ("一百零二", "102"),
        ("两万五", "25000"),
        ("三千五百万", "35000000"),
        ("1.2万", "12000"),
        ("3万5千", "35000"),
        ("四点五", "4.5"),
        ("二〇二四", "2024"),
        ("幺三八零零", "13800"),
    ],
)
def test_spellings_have_one_value(text, value):
    assert list(numbers(text)) == [(value, 0, len(text))]


def test_numbers_stop_at_words_and_list_commas():
    assert [number.value for number in numbers("someone often ran 5km, sizes 1,2,30")] == ["5", "1", "2", "30"]


@pytest.mark.parametrize(
    "text",
    ["2024-05-20", "2024/5/20", "May 20th", "the 20th of may", "May twentieth", "20.05.2024", "5月20日", "五月二十号"],
)
def test_spellings_of_a_date(text):
    assert {(date.month, date.day) for date in dates(text)} == {(5, 20)}


def test_an_ambiguous_date_is_read_both_ways():
    assert {(date.month, date.day) for date in dates("5/6/2024")} == {(5, 6), (6, 5)}


@pytest.mark.parametrize("text", ["May 2024", "2024-13-40", "the 3 may be late", "5月20元"])
def test_what_is_no_date(text):
    assert not list(dates(text))
