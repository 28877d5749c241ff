"""The files of `diagnose` and `compare`, which have no script."""

import re

import pytest

from diagnostics.analysis import compare, diagnose
from tests.builders import record

HIT = {"text": "Ann adopted a greyhound", "rank": 1}
FOUND = {"trace": record().trace.model_dump() | {"retrieved": [HIT]}, "response": "A greyhound"}
BEFORE = [record("a", category="temporal"), record("b"), record("c", **FOUND)]
AFTER = [record("a", category="temporal", **FOUND), *BEFORE[1:]]


def listed_by(page, figure):
    """The keys in the list that the first link with these words leads to."""
    target = re.search(rf'href="#([^"]+)">{re.escape(figure)}<', page)[1]
    cases = re.search(rf'id="{target}">.*?<ul>(.*?)</ul>', page, re.DOTALL)[1]
    return re.findall(r'">(\w+) ', cases)


@pytest.mark.parametrize("result", [lambda: diagnose(BEFORE), lambda: compare(BEFORE, AFTER)])
def test_every_link_leads_somewhere_and_no_button_needs_a_script(result):
    page = result().html()
    ids = re.findall(r' id="([^"]+)"', page)
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(ids)
    assert len(ids) == len(set(ids))
    assert all(" hidden" in button for button in re.findall(r"<button[^>]*>", page))


def test_a_figure_lists_its_own_cases():
    page = diagnose(BEFORE).html()
    assert (listed_by(page, "66.7%"), listed_by(page, "100.0%")) == (["a", "b"], ["a"])


def test_a_comparison_names_its_sides_and_points_out_the_differing_memory():
    page = compare(BEFORE, AFTER).html()
    assert listed_by(page, "+33.3") == ["a"]
    assert re.findall(r"<h3>(Before|After): (\S+?)[ <]", page) == [
        ("Before", "2.1"),
        ("After", "Correct"),
    ]
    assert re.findall(r'pointed">(.*?)<', page) == ["Only before", "Only after"]


def test_accuracy_and_survival_figures_list_the_wrong_answers_behind_them():
    cases = [
        record("a", category="temporal", dialogue_id="one"),
        record("b", dialogue_id="two"),
        *(record(key, dialogue_id=name, **FOUND) for key, name in (("c", "one"), ("d", "two"))),
    ]
    lists = re.findall(
        r"<h2>([^<]*)</h2>\s*<p[^>]*>.*?<ul>(.*?)</ul>", diagnose(cases).html(), re.S
    )
    listed = {title.rpartition(" · ")[2]: re.findall(r'">(\w+) ', own) for title, own in lists}
    assert (listed["Dialogue one"], listed["Dialogue two"]) == (["a"], ["b"])
    assert listed["A fact was not retrieved"] == ["a", "b"]


@pytest.mark.parametrize("comparing", [False, True])
def test_a_full_page_keeps_each_class_and_names_what_it_leaves_out(monkeypatch, comparing):
    monkeypatch.setattr("diagnostics.analysis.results.PAGE_BYTES", 60_000)
    ignored = FOUND | {"response": "A cat"}
    keys = [f"k{n}" for n in range(61)]
    after = [record(key, question=f"Which dog did Ann adopt? {key}") for key in keys[:-1]]
    after.append(record("k60", **FOUND if comparing else ignored))
    before = [record(each.id, question=each.question, **FOUND) for each in after[:-1]]
    page = (compare([*before, record("k60")], after) if comparing else diagnose(after)).html()
    held = re.findall(r"<small>(k\d+) · ", page)
    left_out = re.findall(r"k\d+", "".join(re.findall(r"left out.</summary>.*?</p>", page, re.S)))
    assert "k60" in held
    assert left_out
    assert sorted(held + left_out) == sorted(keys)
    assert f"this page has {len(held) - 1} of these 60 cases" in page
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]+)"', page))


def test_a_full_comparison_keeps_a_share_of_a_class_that_comes_last(monkeypatch):
    monkeypatch.setattr("diagnostics.analysis.results.PAGE_BYTES", 200_000)
    asked = {f"k{n}": f"Which dog did Ann adopt? k{n}" for n in range(200)}
    before = [record(key, question=text, **FOUND) for key, text in asked.items()]
    after = [record(key, question=text) for key, text in asked.items()]
    after[-6:] = [each.model_copy(update={"response": "A cat"}) for each in before[-6:]]
    held = re.findall(r"<small>(k\d+) · ", compare(before, after).html())
    assert len(held) < 100
    assert held[-6:] == ["k194", "k195", "k196", "k197", "k198", "k199"]
