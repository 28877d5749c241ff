from typing import NamedTuple

import pytest

from annotations.core.same_question import Clues, closest, number_questions, question_key


class Asked(NamedTuple):
    name: str
    clues: Clues


REPEATS = [
    Asked("first", Clues("a", "0_1", 1, "temporal", "may")),
    Asked("second", Clues("b", "0_7", 7, "temporal", "june")),
    Asked("trap", Clues("c", "1_7", 7, "adversarial", "june")),
]


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (Clues.of_key("0_7"), ["second"]),
        (Clues.of_key("0_7", "a"), ["first"]),
        (Clues.of_key("9_7"), ["second", "trap"]),
        (Clues(category="temporal", reference_wording="june"), ["second"]),
        (Clues(category="other", reference_wording="may"), ["first"]),
        (Clues.of_key("other"), ["first", "second", "trap"]),
    ],
)
def test_the_surest_clue_that_fits_decides(wanted, names):
    assert [each.name for each in closest(wanted, REPEATS)] == names


def test_spacing_and_letter_case_make_no_other_question():
    assert question_key("Who is  Rex? ") == question_key("who is rex?") != question_key("Who?")


def test_repeats_are_paired_in_the_order_of_their_keys():
    cases = [("a", "Who?", "Ann", "10", 1), ("a", "Who?", "Ann", "9", 2)]
    cases += [("b", "who? ", "Ann", "x", 3), ("b", "Who?", "Bo", "y", 4)]
    assert number_questions(cases) == {"a": {0: 2, 1: 1}, "b": {0: 3, 2: 4}}
