import pytest

from annotations.core.facts.reference import split_facts
from tests.annotations.core.facts.cases import DAY


def fact(text):
    [only] = split_facts(text, frozenset())
    return only


def marked(reference, text):
    return [text[start:end] for start, end in fact(reference).spans(text, DAY)]


@pytest.mark.parametrize(
    ("reference", "text", "words"),
    [
        ("sailing boats", "She sailed the boat's length", ["sailed", "boat's"]),
        ("bought three goats", "Is buying 3 goats", ["buying", "3", "goats"]),
        ("1,200 euros", "paid 1200 euros", ["1200", "euros"]),
        ("crème brûlée", "Made creme brulee", ["creme", "brulee"]),
        ("sand castle", "a sandcastle", ["sandcastle"]),
        ("teapot", "a tea pot", ["tea", "pot"]),
        ("harpsichord", "plays the harpsihcord", ["harpsihcord"]),
        ("violin", "is a violinist", ["violinist"]),
        ("cart", "a car", []),
        ("11 April 2024", "Sailed yesterday, and last year", ["yesterday"]),
        ("since 2019", "has sailed for five years", ["five years"]),
    ],
)
def test_it_marks_the_words_that_match(reference, text, words):
    assert marked(reference, text) == words


@pytest.mark.parametrize(
    ("reference", "text"), [("four months", "three months"), ("Lake Como", "at Lake Garda")]
)
def test_another_number_or_name_is_less_than_half_the_fact(reference, text):
    assert fact(reference).share(text) < 0.5


def test_a_surname_alone_is_half_the_name():
    assert fact("Ada Brandt").share("met Brandt") == 0.5


def test_a_memory_may_be_more_exact_than_the_reference_and_an_answer_may_not():
    week = fact("the week before 12 April 2024")
    assert week.share("Sailed on 9 April 2024") == 1
    assert 0 < week.stated("9 April 2024") < 0.5
    assert week.stated("5-11 April 2024") == 1


def test_a_memory_without_a_date_speaks_of_the_day_of_its_timestamp():
    assert fact("April 2024").share("Bought a boat", DAY) == 1
    assert fact("April 2024").share("Bought a boat last year", DAY) < 0.5


def test_a_date_without_a_year_matches_any_year():
    assert fact("11 April").stated("April 11, 2024") == 1
