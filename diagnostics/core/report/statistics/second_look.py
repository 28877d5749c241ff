"""How often gold is wrong. Suspects and other cases are strata, each weighted by its size."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from math import hypot
from random import Random

from annotations.core.statistics.estimates import Estimate, Statistic, Undefined, wilson_bounds
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.intervals import Figure, Match
from diagnostics.core.report.statistics.rows import LABELS, STAGE_OF, Look, Outcomes, ReportCase
from diagnostics.core.report.statistics.scoring import stage_match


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
