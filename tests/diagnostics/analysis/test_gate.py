import json

import pytest
from django.core.management import CommandError

from tests.diagnostics.analysis.test_reading import RESULTS
from tests.diagnostics.reports import printed


def row(number, response="painting", correct=True, **more):
    asked = {"question_id": f"q{number}", "question": f"What was topic {number}?"}
    return asked | {"ground_truth": "painting", "prediction": response, "correct": correct} | more


def trap(number, response):
    asked = {"question": f"What is the name of Ann's horse {number}?", "reference_answer": ""}
    return asked | {
        "id": f"t{number}",
        "category": "adversarial",
        "expected": "abstention",
        "trap_answer": "Biscuit",
        "response": response,
        "trace": {},
    }


def answer(number, response):
    asked = {"id": f"q{number}", "question": f"What was topic {number}?"}
    return asked | {"reference_answer": "painting", "response": response, "trace": {}}


def without(name, rows):
    return [{key: value for key, value in each.items() if key != name} for each in rows]


RIGHT = [row(number) for number in range(200)]


@pytest.fixture
def gate(tmp_path):
    def run(before, after, *options):
        """The exit status, and what was said."""
        paths = tmp_path / "old.json", tmp_path / "new.json"
        for path, rows in zip(paths, (before, after), strict=True):
            path.write_text(json.dumps(rows))
        try:
            return 0, " ".join(printed("compare", *paths, "--gate", *options).split())
        except CommandError as error:
            return error.returncode, str(error)

    return run


def test_missing_questions_do_not_pass_unless_they_are_accepted(gate):
    status, said = gate(RIGHT, RIGHT[:1])
    assert (status, "new has 199 missing, which is more than 2%" in said) == (3, True)
    assert gate(RIGHT, RIGHT[:1], "--only", "shared")[0] == 0
    assert (gate(RIGHT, RIGHT[:196])[0], gate(RIGHT, RIGHT[:195])[0]) == (0, 3)


def test_lost_verdicts_do_not_pass(gate):
    status, said = gate(RIGHT, [*RIGHT[:10], *(row(n, "Paints", None) for n in range(10, 200))])
    assert (status, "190 newly unscored" in said) == (3, True)
    status, said = gate(RIGHT, without("correct", RIGHT))
    assert (status, "new has none of the judge's verdicts" in said) == (3, True)
    assert gate(RIGHT, without("correct", RIGHT), "--field", "before:judged_correct=")[0] == 0


def test_inventions_in_place_of_abstentions_fail(gate):
    answers = [answer(number, "painting") for number in range(50)]
    before = [*answers, *(trap(n, "That was never mentioned.") for n in range(10))]
    assert gate(before, [*answers, *(trap(n, "Biscuit") for n in range(10))])[0] == 4


def test_more_abstentions_do_not_pay_for_fewer_answers(gate):
    before = [*(answer(n, "painting") for n in range(20)), *(trap(n, "Biscuit") for n in range(20))]
    after = [each | {"response": "I do not know."} for each in before]
    assert gate(before, after)[0] == 4


def test_a_stricter_judge_changes_nothing(gate):
    strict = [row(number, correct=number >= 60) for number in range(200)]
    status, said = gate(RIGHT, strict)
    assert status == 0
    assert "No response changed, only the verdicts. 60 verdicts differed" in said
    assert "Accuracy 100.0% 100.0%" in said


def test_changed_responses_under_another_judge_do_not_pass(gate):
    lenient = [row(n, "Paints" if n < 30 else "painting") for n in range(200)]
    status, said = gate([row(n, correct=n < 140) for n in range(200)], lenient)
    assert (status, "One judge is stricter than the other." in said) == (3, True)


def test_a_few_flipped_verdicts_do_not_hide_a_fall_that_words_cannot_show(gate):
    before = [row(n, "Art on canvas") for n in range(200)]
    after = [row(n, "No idea" if n < 100 else "Art on canvas", n >= 108) for n in range(200)]
    assert gate(before, after)[0] == 4


def test_wrong_answers_where_the_earlier_judge_failed_do_not_pass(gate):
    before = [row(n, correct=None if n < 18 else True) for n in range(200)]
    status, said = gate(before, [row(n, "Madrid", False) for n in range(18)] + RIGHT[18:])
    assert (status, "18 of 200 responses were unscored, and may now be worse" in said) == (3, True)


def test_graded_files_give_their_means(gate):
    before, after = (
        without("correct", [row(n, response, llm_score=score) for n in range(10)])
        for response, score in (("Paints", 0.9), ("Draws", 0.6))
    )
    assert "The mean score went from 0.900 to 0.600" in gate(before, after)[1]


def test_a_field_can_address_one_side(gate):
    changed = [row(number, "Paints", second_opinion=False) for number in range(200)]
    assert gate(RIGHT, changed)[0] == 0
    assert gate(RIGHT, changed, "--field", "after:judged_correct=second_opinion")[0] == 4
    status, said = gate(RIGHT, changed, "--field", "later:judged_correct=second_opinion")
    assert (status, "is not NAME=PATH" in said) == (1, True)


@pytest.mark.parametrize(
    "crash",
    [
        {"prediction": None, "error": "Timeout"},
        {"prediction": "抱歉，服务暂时不可用，请稍后重试。"},
    ],
)
def test_crashes_fail(gate, crash):
    after = [*RIGHT[:10], *(each | crash | {"correct": False} for each in RIGHT[10:])]
    assert gate(RIGHT, after)[0] == 4
    assert gate(without("correct", RIGHT), without("correct", after))[0] in (3, 4)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("compare-before-score", "compare-after-llm-correct", "Accuracy 90.9% 90.9%"),
        ("rescored-lenient", "rescored-strict", "No response changed, only the verdicts."),
    ],
)
def test_another_spelling_or_judge_is_no_regression(gate, before, after, said):
    status, screen = gate(
        *(json.loads((RESULTS / f"{n}.json").read_text()) for n in (before, after))
    )
    assert (status, said in screen) == (0, True)


@pytest.mark.parametrize("size", [2, 200])
@pytest.mark.parametrize(
    "failure", [{"response": None, "error": "HTTP 429"}, {"response": "Error: rate limit reached"}]
)
def test_a_file_of_nothing_but_errors_fails_the_gate(gate, size, failure):
    crashed = [row(number, correct=None, **failure) for number in range(size)]
    for before in (RIGHT[:size], crashed):
        status, said = gate(before, crashed)
        assert (status, "The system failed on every question of new." in said) == (4, True)


def in_dialogues(count, right):
    """Forty questions each. `right` takes the dialogue and the question's place in it."""
    return [
        row(40 * d + n, "painting" if right(d, n) else "cooking", right(d, n), conv_id=f"c{d}")
        for d in range(count)
        for n in range(40)
    ]


@pytest.mark.parametrize("count", [1, 2, 4, 5, 10])
def test_a_broken_system_fails_however_few_the_dialogues(gate, count):
    before, after = (in_dialogues(count, lambda d, n, k=k: n < k) for k in (30, 20))
    assert gate(before, after)[0] == 4


@pytest.mark.parametrize("broken", [1, 2, 3])
def test_a_system_that_breaks_on_a_few_dialogues_of_ten_fails(gate, broken):
    before = in_dialogues(10, lambda d, n: n < 30)
    after = in_dialogues(10, lambda d, n: d >= broken and n < 30 + d % 3 - 1)
    status, said = gate(before, after)
    assert (status, "right answers are lost in dialogue c0" in said) == (4, True)


def test_dialogues_that_move_both_ways_are_no_regression(gate):
    moves = [-16, -12, -10, -8, -6, 0, 4, 6, 8, 10]
    before = in_dialogues(10, lambda d, n: n < 30)
    status, said = gate(before, in_dialogues(10, lambda d, n: n < 30 + moves[d]))
    assert (status, "these dialogues only" in said) == (0, False)


def test_losses_in_other_dialogues_do_not_excuse_a_broken_one(gate):
    before = in_dialogues(5, lambda d, n: n < 30)
    assert gate(before, in_dialogues(5, lambda d, n: n < [0, 0, 20, 30, 30][d]))[0] == 4
