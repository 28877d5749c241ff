"""Which cases need an expert most, and what Stage Match becomes as experts take them over."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from math import inf

from annotations.core.trace import Documented
from diagnostics.core.report.statistics.comparisons import change_between
from diagnostics.core.report.statistics.correction import MAX_DISPUTED, MIN_SAMPLE
from diagnostics.core.report.statistics.intervals import count_rows
from diagnostics.core.report.statistics.rows import STAGE_OF, UNSCORED, Outcomes, ReportCase
from diagnostics.core.report.statistics.scoring import Matches, score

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
    differing = sum(case.id in disagreements for case in cases)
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
