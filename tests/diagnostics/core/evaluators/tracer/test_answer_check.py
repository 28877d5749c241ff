import pytest

from annotations.core.records import Expected
from diagnostics.core.evaluators.tracer.answer_check import check_answer
from tests.annotations.core.facts.cases import case, turn

RIGHT = [
    ("What does Ines play?", "a cello", "She plays the cello in a quartet."),
    ("What does Ines play?", "oboe, chess", "1. Chess\n2. Oboe\n3. Squash"),
    ("How many goats has Ines?", "3", "Three."),
    ("When did she sail?", "The Monday before 12 April 2024", "April 8, 2024"),
    ("When did she sail?", "The week before 12 April 2024", "5 to 11 April 2024"),
    ("Would Ines sail?", "Likely no, she fears water", "Probably not."),
    ("Would Ines sail?", "No, she fears water", "She fears the water."),
    ("Where would she go?", "The coast; she sails", "To the coast."),
    ("Is it a day trip or a night trip?", "night trip", "At night."),
    ("How long did it take?", "6 days. 7 days (with the last) is also acceptable.", "7 days"),
    ("Where does she work?", "World Health Organization (WHO)", "World Health Organization"),
    ("Where does she work?", "European Space Agency (ESA)", "At ESA."),
    ("Which novel?", "It", 'The novel "It".'),
]
WRONG = [
    ("What does Ines play?", "a cello", "Ines plays the oboe."),
    ("What does Ines play?", "oboe, chess, squash", "Oboe and chess."),
    ("What does Ines play?", "a cello", "A cello is mentioned for Oskar.\nAnswer: not mentioned"),
    ("How many goats has Ines?", "2", "1. Billy\n2. Nanny\n3. Kid"),
    ("How long did it take?", "four months", "Three months."),
    ("When did she sail?", "The week before 12 April 2024", "5 April 2024"),
    ("When did she sail?", "12 April 2024", "April 2024"),
    ("When did she sail?", "12 April 2024", "12 April 2023"),
    ("Would Ines sail?", "Likely no, she fears water", "Yes, though she fears water."),
    ("Is it a day trip or a night trip?", "night trip", "A day trip."),
    ("Where did she swim?", "Lake Como", "Lake Garda"),
    ("Which novel?", "It", "Dusk"),
    ("What does Ines play?", "a cello", ""),
]


@pytest.mark.parametrize("texts", RIGHT)
def test_it_accepts(texts):
    assert check_answer(case(*texts)).correct


@pytest.mark.parametrize("texts", WRONG)
def test_it_rejects(texts):
    assert not check_answer(case(*texts)).correct


def test_it_names_only_the_parts_that_are_missing():
    check = check_answer(case("What does Ines play?", "oboe, chess, squash", "Chess."))
    assert check.reasoning == "The response lacks “oboe” and “squash”."


def test_a_duration_counts_from_the_day_of_the_evidence():
    texts = ("How long has Ines sailed?", "Since 2019", "Five years.")
    assert check_answer(case(*texts, evidence=[turn("Five years now.")])).correct


@pytest.mark.parametrize(
    ("response", "right"),
    [("You never said.", True), ("You have no cat.", True), ("Miso, not Taro.", False)],
)
def test_where_the_dialogue_does_not_tell_only_abstaining_is_right(response, right):
    record = case("What is my cat called?", "", response, expected=Expected.ABSTENTION)
    assert check_answer(record).correct is right


@pytest.mark.parametrize(
    ("response", "right"), [("Try a rye sourdough loaf.", True), ("Try a sponge cake.", False)]
)
def test_a_rubric_is_met_by_what_it_asks_for_and_never_surely(response, right):
    rubric = "The user would prefer suggestions of rye sourdough. They would not want sponge cake."
    check = check_answer(case("What should I bake?", rubric, response, expected=Expected.RUBRIC))
    assert check.correct is right
    assert check.confidence < 0.6
