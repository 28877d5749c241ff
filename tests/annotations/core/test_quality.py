"""Seeded studies of five annotators with 100 labels each, whose honest labels are 85% right."""

from collections import Counter
from datetime import UTC, datetime
from itertools import combinations
from random import Random

import pytest
from scipy.stats import fisher_exact

from annotations.core.labelling.quality import CHOICES, Compared, concerns, matches

NAMES = ("ann", "bob", "cat", "dan", "eve")
STAGES, MIX = CHOICES[:5], (40, 20, 8, 17, 15)
AT = datetime(2024, 1, 1, tzinfo=UTC)
STUDIES = 100


def honest(random, truth, place):
    return truth if random.random() < 0.85 else random.choice([s for s in STAGES if s != truth])


def always_extraction(random, truth, place):
    return "Correct" if honest(random, truth, place) == "Correct" else "Extraction"


def random_from_half_way(random, truth, place):
    careless = place >= 50 and random.random() < 0.7
    return random.choice(STAGES) if careless else honest(random, truth, place)


def flagged(seed, eve=honest, labels_per_case=2):
    random, team = Random(seed), {name: [] for name in NAMES}
    groups = list(combinations(NAMES, labels_per_case))
    groups *= 500 // labels_per_case // len(groups)
    random.shuffle(groups)
    for case, group in enumerate(groups):
        [truth] = random.choices(STAGES, MIX)
        said = {n: (eve if n == "eve" else honest)(random, truth, len(team[n])) for n in group}
        for name in group:
            partners = {other: said[other] for other in group if other != name}
            team[name].insert(0, Compared(case, AT, said[name], partners))
    return {each.annotator for each in concerns(team, {})}


@pytest.mark.parametrize("careless", [always_extraction, random_from_half_way])
def test_a_careless_annotator_is_caught_and_their_partners_are_spared(careless):
    studies = [flagged(seed, careless) for seed in range(STUDIES)]
    assert Counter("eve" in each for each in studies)[True] >= 0.9 * STUDIES
    assert sum(bool(each - {"eve"}) for each in studies) <= 0.05 * STUDIES


@pytest.mark.parametrize("labels_per_case", [2, 5])
def test_an_honest_team_is_seldom_flagged(labels_per_case):
    alarms = sum(bool(flagged(seed, honest, labels_per_case)) for seed in range(STUDIES))
    assert alarms <= 0.05 * STUDIES


def test_checks_flag_somebody_who_has_no_partners():
    def results(right, wrong):
        stages = ["Update"] * right + ["Correct"] * wrong
        return [Compared(n, AT, stage, {"": "Update"}) for n, stage in enumerate(stages)]

    [flag] = concerns({}, {"ann": results(27, 3), "bob": results(5, 15)})
    assert flag.sentence == (
        "bob chose the same stage as gold in 25% of their last 20 checks. "
        "For the others, it is 90%."
    )
    assert flag.cases == list(range(5, 20))
    assert flag.p == pytest.approx(fisher_exact([[5, 15], [27, 3]], "less").pvalue)


def test_the_interval_rests_on_cases_and_leaves_the_unjudgeable_out():
    found = matches(
        [("Update", ["Update", "Correct", "Unjudgeable"], 10), ("Unjudgeable", ["Update"], 4)]
    )
    expected = {"count": 10, "total": 20, "rate": 0.5, "low": 0.2366, "high": 0.7634}
    assert found == pytest.approx(expected, abs=1e-4)
    assert matches([]) == {"count": 0, "total": 0, "rate": None, "low": None, "high": None}


def test_the_others_figure_counts_each_of_their_checks():
    def results(right):
        return [
            Compared(n, AT, "Update" if n < right else "Correct", {"": "Update"}) for n in range(20)
        ]

    [flag] = concerns({}, {"ann": results(16), "bob": results(4), "cat": results(20)})
    assert flag.sentence.endswith("For the others, it is 90%.")
