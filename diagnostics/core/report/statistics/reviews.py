"""Experts on the cases that runs doubt: the review queue, and a second look at gold."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import combinations
from math import hypot, inf
from random import Random

from annotations.core.statistics.estimates import Estimate, Statistic, Undefined, wilson_bounds
from annotations.core.trace import Documented
from diagnostics.core.report.rows import LABELS, STAGE_OF, UNSCORED, Look, Outcomes, ReportCase
from diagnostics.core.report.statistics.comparisons import change_between
from diagnostics.core.report.statistics.correction import MAX_DISPUTED, MIN_SAMPLE
from diagnostics.core.report.statistics.intervals import Figure, Match, count_rows
from diagnostics.core.report.statistics.scoring import Matches, score, stage_match

HARD_CATEGORIES = ("multi-hop", "open-domain")
UNNAMED = "the model of run "
SHARES_SENT = (0, 0.05, 0.1, 0.2, 0.3, 0.5)


def count_disagreements(
    runs: Iterable[tuple[frozenset[str], Outcomes]], chosen: frozenset[str] | None = None
) -> Counter[int]:
    """By case, the pairs of independent evaluators that name different stages.

    Each run comes with the models in it. Of runs by the same models, the last one counts.
    A pair with the chosen run outweighs all others, unless the two may be one unnamed model.
    """
    said: defaultdict[frozenset[str], dict[int, str]] = defaultdict(dict)
    for evaluators, outcomes in runs:
        said[evaluators] |= {case: each for case, each in outcomes.items() if each != UNSCORED}
    found: Counter[int] = Counter()
    for one, other in combinations(said, 2):
        is_named = not all(name.startswith(UNNAMED) for name in one | other)
        weight = len(said) ** 2 if is_named and chosen in (one, other) else 1
        for case in said[one].keys() & said[other].keys() if one.isdisjoint(other) else ():
            if change_between(said[one][case], said[other][case]):
                found[case] += weight
    return found


def doubtful_first(
    shuffled: Iterable[ReportCase],
    disagreements: Counter[int],
    doubts: Mapping[int, tuple[bool, float]],
) -> list[ReportCase]:
    """The review queue's order. Cases that raise no doubt are left out."""

    def rank(case: ReportCase) -> tuple[int, bool, bool, float]:
        easy = case.category not in HARD_CATEGORIES
        return -disagreements.get(case.id, 0), easy, *doubts.get(case.id, (True, inf))

    return sorted((c for c in shuffled if c.id in disagreements or c.id in doubts), key=rank)


class ExpertsCurve(Documented):
    """On the random sample, with gold in place of the verdicts at the front of the queue."""

    cases: int
    disagreements: int = 0
    by_cases_sent: dict[int, Matches] = {}
    withheld: str | None = None


def experts_curve(
    sample: Sequence[ReportCase], verdicts: Outcomes, disagreements: Counter[int]
) -> ExpertsCurve:
    """The sample is in the order in which experts would get it."""
    cases = [case for case in sample if case.gold in STAGE_OF and verdicts.get(case.id) in STAGE_OF]
    if (size := len(cases)) < MIN_SAMPLE:
        lack = f"the random sample has {size} of the {MIN_SAMPLE} scored cases that it needs"
        return ExpertsCurve(cases=size, withheld=lack)
    if sum(case.disputed for case in sample) > MAX_DISPUTED * len(sample):
        return ExpertsCurve(cases=size, withheld="too much of the random sample is in dispute")
    differing = sum(case.id in disagreements for case in cases) if disagreements else 0
    steps = sorted({differing, *(round(share * size) for share in SHARES_SENT)})
    found = count_rows(
        (case.dialogue, (bisect(steps, place), case.gold, verdicts[case.id]))
        for place, case in enumerate(cases)
    )

    def matches(step: int) -> Matches:
        pairs = found.by(lambda key: (key[1], key[1] if key[0] <= step else key[2]))
        return Matches(**dict(score(pairs)))

    points = {sent: matches(step) for step, sent in enumerate(steps)}
    return ExpertsCurve(cases=size, disagreements=differing, by_cases_sent=points)


class Stratum(Documented):
    cases: int
    reviewed: int
    changed: int


class LookFindings(Documented):
    name: str
    runs: list[str]
    strata: dict[str, Stratum]
    wrong_gold: Figure
    stage_match: dict[str, dict[str, Match]]
    """By run: `before` and `after`."""


def is_suspect(gold: str, verdicts: Sequence[str]) -> bool:
    """Where several runs have judged the case, at least two must name the other stage."""
    stages = [STAGE_OF[each] for each in verdicts if each in LABELS]
    agreed = len(set(stages)) == 1 and len(stages) >= min(len(verdicts), 2)
    return agreed and stages[0] != STAGE_OF[gold]


def draw(cases: Iterable[int], suspects: Set[int], random: Random) -> list[int]:
    others = [case for case in cases if case not in suspects]
    drawn = [*suspects, *random.sample(others, min(len(suspects), len(others)))]
    return random.sample(drawn, len(drawn))


def look_findings(
    look: Look, cases: Sequence[ReportCase], runs: Mapping[str, Outcomes]
) -> LookFindings:
    """How often gold is wrong. Suspects and other cases are strata, each weighted by its size."""
    before = [replace(case, gold=look.gold[case.id]) for case in cases if case.id in look.gold]
    after = [replace(case, gold=look.results.get(case.id, case.gold)) for case in before]
    keys, reviewed = {case.id for case in before}, look.results.keys()
    changed = {pk for pk in reviewed if look.results[pk] != look.gold[pk]}
    strata = {
        name: Stratum(cases=len(own), reviewed=len(own & reviewed), changed=len(own & changed))
        for name, own in (("suspects", keys & look.suspects), ("others", keys - look.suspects))
    }
    wrong = _share_changed([each for each in strata.values() if each.cases])
    if keys & look.undecided:
        # A choice that matches gold counts at once, so the estimate would be too low.
        wrong = Undefined("the reviewer has yet to keep or change gold that they chose against")
    return LookFindings(
        name=look.name,
        runs=look.runs,
        strata=strata,
        wrong_gold=wrong,
        stage_match={
            name: {"before": stage_match(before, verdicts), "after": stage_match(after, verdicts)}
            for name, verdicts in runs.items()
        },
    )


def _share_changed(strata: Sequence[Stratum]) -> Statistic:
    """Wilson's interval in each stratum, corrected for its finite size, squared and added."""
    if not (strata and all(each.reviewed for each in strata)):
        return Undefined("too few cases reviewed")
    value, down, up, total = 0.0, 0.0, 0.0, sum(each.cases for each in strata)
    for each in strata:
        share, weight = each.changed / each.reviewed, each.cases / total
        value += weight * share
        if unseen := each.cases - each.reviewed:
            low, high = wilson_bounds(share, each.reviewed * (each.cases - 1) / unseen)
            down, up = hypot(down, weight * (share - low)), hypot(up, weight * (high - share))
    return Estimate(value, value - down, value + up, sum(each.reviewed for each in strata))
