"""How often gold is wrong. Suspects and other cases are strata, each weighted by its size."""

from collections.abc import Iterable, Mapping, Sequence, Set
from math import hypot
from random import Random

from annotations.core.statistics.estimates import Estimate, Statistic, Undefined, wilson_bounds
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.intervals import Figure, Match, unpaired_difference
from diagnostics.core.report.statistics.rows import LABELS, STAGE_OF, Look, Outcomes, ReportCase
from diagnostics.core.report.statistics.scoring import pair_up, share_matched, stage_pairs


class Stratum(Documented):
    cases: int
    reviewed: int
    changed: int


class Rescore(Documented):
    before: Match
    after: Match
    change: Figure
    """Estimated, had every case been reviewed."""


class LookFindings(Documented):
    name: str
    runs: list[str]
    strata: dict[str, Stratum]
    wrong_gold: Figure
    stage_match: dict[str, Rescore]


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
    before = [case._replace(gold=look.gold[case.id]) for case in cases if case.id in look.gold]
    strata = _strata(look, before, {pk for pk, new in look.results.items() if new != look.gold[pk]})
    scores = {name: _rescore(look, before, verdicts) for name, verdicts in runs.items()}
    return LookFindings(
        name=look.name,
        runs=look.runs,
        strata=strata,
        wrong_gold=_share_changed(strata),
        stage_match={name: each for name, each in scores.items() if each.before.total},
    )


def _strata(look: Look, cases: Sequence[ReportCase], changed: Set[int]) -> dict[str, Stratum]:
    keys, reviewed = {case.id for case in cases}, look.results.keys()
    return {
        name: Stratum(cases=len(own), reviewed=len(own & reviewed), changed=len(own & changed))
        for name, own in (("suspects", keys & look.suspects), ("others", keys - look.suspects))
        if own
    }


def _share_changed(strata: Mapping[str, Stratum]) -> Statistic:
    """Wilson's interval in each stratum, corrected for its finite size, squared and added."""
    if not (strata and all(each.reviewed for each in strata.values())):
        return Undefined("too few cases reviewed")
    value, down, up, total = 0.0, 0.0, 0.0, sum(each.cases for each in strata.values())
    for each in strata.values():
        share, weight = each.changed / each.reviewed, each.cases / total
        value += weight * share
        if unseen := each.cases - each.reviewed:
            low, high = wilson_bounds(share, each.reviewed * (each.cases - 1) / unseen)
            down, up = hypot(down, weight * (share - low)), hypot(up, weight * (high - share))
    return Estimate(value, value - down, value + up, sum(each.reviewed for each in strata.values()))


def _rescore(look: Look, cases: Sequence[ReportCase], verdicts: Outcomes) -> Rescore:
    before = [case for case in cases if verdicts.get(case.id) in STAGE_OF]
    after = [case._replace(gold=look.results.get(case.id, case.gold)) for case in before]
    old, new = (
        {case.id for case in own if STAGE_OF.get(case.gold) == STAGE_OF[verdicts[case.id]]}
        for own in (before, after)
    )
    lost, gained = (_share_changed(_strata(look, before, own)) for own in (old - new, new - old))
    return Rescore(
        before=share_matched(stage_pairs(pair_up(before, verdicts))),
        after=share_matched(stage_pairs(pair_up(after, verdicts))),
        change=unpaired_difference(lost, gained) if lost.defined else lost,
    )
