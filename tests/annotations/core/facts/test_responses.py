import pytest

from annotations.core.facts.responses import abstains, final_answer


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("An oboe.", "An oboe."),
        ("She once had a flute.\n\n**Answer:** an oboe", "an oboe"),
        ("The answer is: a flute? No. Final answer: an oboe\n\nShe sold the flute.", "an oboe"),
        ("An oboe.\n\n(She sold the flute.)", "An oboe."),
        ("1. oboe\n2. flute", "- oboe\n- flute"),
        ("An oboe is the answer:", "An oboe is the answer:"),
    ],
)
def test_it_cuts_a_response_to_its_final_answer(response, answer):
    assert final_answer(response) == answer


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I don’t know.",
        "None.",
        "There is no specific information on that.",
        "You haven't mentioned a cat.",
        "That cannot be determined.",
        "The notes do not say.",
        "You never told me about a cat.",
    ],
)
def test_it_knows_a_refusal(answer):
    assert abstains(answer)


@pytest.mark.parametrize(
    "answer", ["No.", "None of her brothers came.", "She did not sail.", "An unknown painter"]
)
def test_a_negative_answer_is_no_refusal(answer):
    assert not abstains(answer)
