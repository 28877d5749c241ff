import random
from functools import cache
from types import SimpleNamespace

import pytest

from annotations.core.records import ADVERSARIAL, CaseRecord
from benchmarks import planted
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.evaluators.tracer import survival_in
from diagnostics.core.report.rows import ReportCase, Rows
from diagnostics.core.report.statistics.loss_patterns import PatternSearch
from diagnostics.core.report.statistics.set_findings import SetFindings
from tests import real_data

NO_NAMES = SimpleNamespace(named=lambda ids: [], hidden=set)
FAULTS = ("1.1", "2.1", "3.1", "4.1")


def found(*cases):
    """Each case is its dialogue, its traits and its outcome."""
    rows = [ReportCase(pk, "set", "", "", dialogue=case[0]) for pk, case in enumerate(cases)]
    facts = {pk: FactSurvival(traits=case[1]) for pk, case in enumerate(cases)}
    outcomes = {pk: case[2] for pk, case in enumerate(cases)}
    return PatternSearch(rows, outcomes, facts).patterns("gold", NO_NAMES)


def some(traits, dialogue="", **outcomes):
    labels = {"right": "correct", "missing": "1.1", "unfound": "3.1", "wrong": "wrong"}
    return [(dialogue, traits, labels[name]) for name, n in outcomes.items() for _ in range(n)]


def test_a_pattern_counts_only_the_facts_that_reached_its_stage():
    [pattern] = found(
        *some("name", missing=10, unfound=30, right=10),
        *some("", missing=30, unfound=12, right=108),
    )

    # 30 lost where 10% of 40 were expected: 26 of 200 questions.
    assert pattern.sentence == (
        "Facts with a name are lost at retrieval: 30 of 40, against 10% of the others, which "
        "costs 13.0 points of accuracy."
    )


def test_a_trait_that_only_overlaps_the_cause_is_not_named():
    patterns = found(
        *some("photo\tname", missing=30),
        *some("photo", missing=10),
        *some("name", missing=2, right=18),
        *some("", missing=14, right=126),
    )
    assert [each.kind for each in patterns] == ["photo"]


def test_the_speakers_who_are_lost_in_several_dialogues_are_one_pattern():
    [pattern] = found(
        *some("speaker Ann", "a", missing=30),
        *some("speaker Bob", "a", right=30),
        *some("speaker Cy", "b", missing=15, right=15),
        *some("speaker Di", "b", right=30),
    )
    assert pattern.subject == "Facts that Ann or Cy said"


def test_a_bad_dialogue_does_not_blame_its_speakers():
    bad = [*some("speaker Ann", "a", missing=27, right=3), *some("speaker Bob", "a", missing=27)]
    assert found(*bad, *some("speaker Cy", "b", missing=6, right=54)) == []


def test_a_trait_of_whole_dialogues_is_found_among_many():
    cases = [(f"d{n}", f"field plan = {n % 2}", "1.1" if n % 2 else "correct") for n in range(40)]
    assert [each.subject for each in found(*cases)] == ["Facts of cases with plan = 1"]


def test_wrong_answers_without_a_stage_have_patterns_too():
    [pattern] = found(*some("date", wrong=30), *some("", wrong=5, missing=2, right=63))
    assert (pattern.stage, pattern.without.count) == ("undetermined", 7)


def test_a_very_large_set_is_searched_in_a_sample():
    cases = [ReportCase(pk, "set", "", "correct" if pk % 10 else "1.1") for pk in range(30_000)]
    facts = {pk: FactSurvival(traits="" if pk % 10 else "date") for pk in range(30_000)}
    rows = Rows(cases, {}, None, list, dict, named=lambda ids: [], facts=lambda *_: facts)
    own = SetFindings(cases, rows)

    [pattern] = own.full_profile(own.profiles[0]).patterns

    assert pattern.with_trait.total + pattern.without.total == 10_000
    assert "in a sample" in pattern.sentence
    assert pattern.points == pytest.approx(10, abs=0.7)


@cache
def locomo():
    real_data.real_file(real_data.LOCOMO)
    return planted.dialogues(10)


@pytest.mark.parametrize(
    "name",
    ["no I or my", "no captions", "forgets 6 sessions", "finds one speaker", "gives no date"],
)
def test_the_first_pattern_names_a_planted_fault(name):
    fault = planted.FAULTS[name]
    first = planted.patterns_of(fault, locomo()[:2])[0]
    assert (first["kind"], first["stage"]) == (fault.kind, fault.stage)


@cache
def questions():
    """Each with its dialogue, its traits and its turns."""
    return [
        (sample.key, survival_in(record).traits, [turn.id for turn in turns])
        for sample in locomo()
        for asked in sample.questions
        if asked.known.category != ADVERSARIAL and (turns := list(filter(None, asked.evidence)))
        for record in [
            CaseRecord(
                id="q",
                question=asked.question,
                reference_answer=asked.known.answer,
                response="",
                category=asked.known.category,
                trace={"evidence": turns},
            )
        ]
    ]


def false_alarms(studies, size, spread, by_turn=False):
    """`spread` is how far the dialogues' rates of loss differ. Or else whole turns are lost."""
    draw, alarms = random.Random(size), 0
    for _ in range(studies):
        rates = {sample.key: 0.45 + draw.uniform(-spread, spread) for sample in locomo()}
        dropped = cache(lambda dialogue, turn: draw.random() < 0.25)
        cases = []
        for dialogue, traits, turns in questions()[:size]:
            outcome = draw.choice(FAULTS) if draw.random() < rates[dialogue] else "correct"
            if by_turn:
                outcome = "1.1" if any(dropped(dialogue, each) for each in turns) else "correct"
            cases.append((dialogue, traits, outcome))
        alarms += bool(found(*cases))
    return alarms


@pytest.mark.parametrize("study", [(150, 0), (1540, 0), (1540, 0.4), (1540, 0, True)])
def test_random_losses_show_a_pattern_in_at_most_one_study_in_twenty(study):
    assert false_alarms(60, *study) <= 3
