from datetime import date

import pytest

from annotations.core.facts.dates import dates_in, parse_timestamp, relative_dates
from tests.annotations.core.facts.cases import DAY


@pytest.mark.parametrize(
    "text",
    [
        "2:10 pm on 12 April, 2024",
        "2024/04/12 (Fri) 09:00",
        "2024-04-12",
        "2024-04-12T23:10:00+02:00",
        "202404121410",
        "Apr 12th, 2024",
    ],
)
def test_it_reads_each_style_of_timestamp(text):
    assert parse_timestamp(text) == date(2024, 4, 12)


@pytest.mark.parametrize("text", ["", "soon", "April 2024", "12 April", "2024-02-31", "9" * 5000])
def test_a_timestamp_that_names_no_day_is_none(text):
    assert parse_timestamp(text) is None


@pytest.mark.parametrize(
    ("phrase", "meaning"),
    [
        ("yesterday", "11 April 2024"),
        ("day before yesterday", "10 April 2024"),
        ("tonight", "12 April 2024"),
        ("last week", "5–11 April 2024"),
        ("this week", "8–14 April 2024"),
        ("next week", "13–19 April 2024"),
        ("two weeks ago", "29 March – 4 April 2024"),
        ("this past weekend", "6–7 April 2024"),
        ("this weekend", "13–14 April 2024"),
        ("Last Friday", "5 April 2024"),
        ("last Tues", "9 April 2024"),
        ("next Monday", "15 April 2024"),
        ("a few days ago", "8–10 April 2024"),
        ("next month", "May 2024"),
        ("last summer", "June–August 2023"),
        ("last winter", "December 2023 – February 2024"),
        ("3 years ago", "2021"),
    ],
)
def test_it_resolves_a_relative_date_and_says_where_it_stands(phrase, meaning):
    text = f"İ sailed {phrase}, alone."
    [found] = relative_dates(text, DAY)
    assert (text[found.start : found.end], found.display) == (phrase, meaning)


def test_on_a_sunday_last_weekend_is_not_the_one_under_way():
    [found] = relative_dates("last weekend", "14 April 2024")
    assert found.display == "6–7 April 2024"


def test_nothing_resolves_without_a_timestamp():
    assert relative_dates("yesterday", "") == ()


def test_the_last_week_of_a_month_is_not_relative():
    assert relative_dates("in the last week of March", DAY) == ()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("the week before 12 April 2024", "5–11 April 2024"),
        ("the Monday after April 12, 2024", "15 April 2024"),
        ("two weekends before 12April, 2024", "30–31 March 2024"),
        ("3-5 May 2024", "3–5 May 2024"),
        ("between 28 April and 2 May 2024", "28 April – 2 May 2024"),
        ("late February 2024", "21–29 February 2024"),
        ("summer of 2021", "June–August 2021"),
    ],
)
def test_it_reads_a_written_date(text, meaning):
    assert [mention.period.display for mention in dates_in(text)] == [meaning]


def test_verbs_are_not_months():
    assert dates_in("May I say that they may march on?") == ()


def test_an_offset_that_leaves_the_calendar_is_ignored():
    [mention] = dates_in("900 years before 3 May")
    assert mention.anchor is None
