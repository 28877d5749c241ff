import pytest

from annotations.core.facts.reference import MOST_FACTS, read_reference
from annotations.core.records import Expected
from tests.annotations.core.facts.cases import case


def texts(facts):
    return [fact.text for fact in facts]


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("rowing, chess and the oboe.", ["rowing", "chess", "the oboe"]),
        ("rowing; chess; oboe", ["rowing", "chess", "oboe"]),
        ('"Salt, Tar and Rope", "Dusk"', ['"Salt, Tar and Rope"', '"Dusk"']),
        ("April 12, 2024", ["April 12, 2024"]),
        ("1,200 stamps", ["1,200 stamps"]),
        ("Ines and her oboe", ["her oboe"]),
        ("chess, Chess", ["chess"]),
        ("", []),
    ],
)
def test_it_splits_a_reference_into_its_facts(reference, parts):
    assert texts(read_reference(case("What does Ines like?", reference)).facts) == parts


def test_a_ground_is_not_required_of_a_response():
    reference = read_reference(case("Where would Ines go?", "The coast, because she sails"))
    assert (texts(reference.facts), texts(reference.reasons)) == (["The coast"], ["she sails"])


def test_a_yes_or_no_is_no_fact():
    reference = read_reference(case("Does Ines swim?", "Likely no; she fears water"))
    assert (reference.polarity, reference.facts) == (False, ())
    assert texts(reference.reasons) == ["she fears water"]


def test_no_is_only_a_word_where_the_question_is_open():
    assert read_reference(case("What was on the sign?", "No parking")).polarity is None


def test_an_abstention_has_no_facts():
    record = case("What is her cat called?", "She has a dog.", expected=Expected.ABSTENTION)
    assert read_reference(record).facts == ()


def test_a_rubric_gives_what_is_wanted_and_not_what_is_unwanted():
    rubric = "The user would prefer responses about sourdough. They would not want cake recipes."
    [fact] = read_reference(case("Any ideas?", rubric, expected=Expected.RUBRIC)).facts
    assert fact.stems == {"sourdough"}


def test_an_endless_list_is_cut():
    reference = ", ".join(f"{n} goats" for n in range(500))
    assert len(read_reference(case("What?", reference)).facts) == MOST_FACTS
