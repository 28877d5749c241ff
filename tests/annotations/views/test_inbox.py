import re

from tests.builders import add_cases, label


def test_a_long_queue_says_that_it_was_not_counted_to_its_end(
    study, ann, bob, judy, client_of, monkeypatch
):
    monkeypatch.setattr("annotations.views.discussion.MOST_COUNTED", 2)
    for case, outcome in zip(add_cases(study, 5), ["3.1"] * 3 + ["1.2"] * 2, strict=True):
        label(ann, case, "1.1"), label(bob, case, outcome)
    page = client_of(judy).get("/studies/pets/inbox/").text
    assert re.findall(r'To decide: .*"badge">(.*?)<', page) == ["over 2", "2"]
    assert page.count("<a data-row") == 5
