"""When an annotator is checked, and evidence that they label differently from their team."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import comb
from random import Random
from typing import NamedTuple

from annotations.core.statistics.estimates import sign_test, wilson_bounds
from annotations.core.taxonomy import Outcome

STAGES = {each.value: (each if each.stage is None else each.stage).display for each in Outcome}
CHOICES = tuple(dict.fromkeys(STAGES.values()))
"""The stages by name, and Unjudgeable."""
UNJUDGEABLE = Outcome.UNJUDGEABLE.display
RECENT, STAGE_WINDOW = 50, 200
FALSE_ALARMS = {"cases": 0.025, "checks": 0.005} | dict.fromkeys(CHOICES, 0.02 / len(CHOICES))
"""For each test, the chance that it flags somebody in an honest team. Together they make 5%."""


class Compared(NamedTuple):
    """A blind label's stage, and the stages of the other blind labels on its case, by name."""

    case: int
    at: datetime
    stage: str
    partners: Mapping[str, str]
    again: bool = False
    """The case was sent back from an earlier round."""

    def share_of(self, stage: str) -> float:
        return [*self.partners.values()].count(stage) / len(self.partners)


Team = Mapping[str, Sequence[Compared]]
"""Each annotator's labels, the latest first."""


@dataclass(frozen=True)
class Concern:
    annotator: str
    test: str
    p: float
    sentence: str
    cases: list[int]

    def __str__(self) -> str:
        return self.sentence


def concerns(team: Team, checks: Team) -> list[Concern]:
    """A careless annotator makes their partners look bad, so the worst is left out in turn."""
    people = len({*team, *checks})
    tested = [*_test_rates(team, "cases", "their partner"), *_test_rates(checks, "checks", "gold")]
    strong = [c for c in (*tested, *_test_stages(team)) if c.p * people < FALSE_ALARMS[c.test]]
    if not strong:
        return []
    worst = min(strong, key=lambda each: each.p / FALSE_ALARMS[each.test]).annotator
    own = [each for each in strong if each.annotator == worst]
    return own + concerns(_without(team, worst), _without(checks, worst))


def _without(team: Team, left_out: str) -> Team:
    def rest(label: Compared) -> Compared:
        partners = {name: stage for name, stage in label.partners.items() if name != left_out}
        return label._replace(partners=partners)

    return {
        name: [label for label in map(rest, labels) if label.partners]
        for name, labels in team.items()
        if name != left_out
    }


def _test_rates(team: Team, test: str, partner: str) -> Iterator[Concern]:
    for name, labels in team.items():
        others = _without({other: own[: 2 * RECENT] for other, own in team.items()}, name)
        theirs = [each for own in others.values() for each in own]
        rest = list({each.case: each for each in theirs}.values())
        if (recent := labels[:RECENT]) and rest:
            sentence = (
                f"{name} chose the same stage as {partner} in {_rate(recent):.0%} of their last "
                f"{len(recent)} {test}. For the others, it is {_rate(theirs):.0%}."
            )
            yield Concern(name, test, _p_worse(recent, rest), sentence, _differing(recent))


def _test_stages(team: Team) -> Iterator[Concern]:
    """A case counts once, however many partners it has."""
    for name, labels in team.items():
        recent = labels[:STAGE_WINDOW]
        for stage in CHOICES:
            own = [each for each in recent if each.stage == stage and each.share_of(stage) < 1]
            theirs = [each for each in recent if each.stage != stage and each.share_of(stage)]
            heads = round(sum(1 - each.share_of(stage) for each in own))
            tails = round(sum(each.share_of(stage) for each in theirs))
            if heads <= tails:
                continue
            sentence = (
                f"{name} chose {stage} where a partner did not in {len(own)} of their last "
                f"{len(recent)} shared cases. The reverse happened in {len(theirs)}."
            )
            if len({partner for each in recent for partner in each.partners}) == 1:
                sentence += " They had only one partner, so either of the two may be right."
            yield Concern(name, stage, sign_test(heads, tails) / 2, sentence, _differing(own))


def _rate(labels: Sequence[Compared]) -> float:
    return sum(each.share_of(each.stage) for each in labels) / len(labels)


def _differing(labels: Sequence[Compared]) -> list[int]:
    return [each.case for each in labels if each.share_of(each.stage) < 1]


def _p_worse(own: Sequence[Compared], rest: Sequence[Compared]) -> float:
    """Fisher's exact test, one-sided, that the first labels agree less often."""
    size, cases = len(own), len(own) + len(rest)
    agreed = round(_rate(own) * size)
    total = agreed + round(_rate(rest) * len(rest))
    ways = sum(comb(total, n) * comb(cases - total, size - n) for n in range(agreed + 1))
    return ways / comb(cases, size)


def matches(cases: Iterable[tuple[str, Collection[str], int]]) -> dict[str, float | None]:
    """The share of pairs with the same stage, from a person's, the others' and how many cases."""
    count = total = size = 0
    for stage, others, n in cases:
        if stage != UNJUDGEABLE and (judged := [each for each in others if each != UNJUDGEABLE]):
            count, total, size = count + judged.count(stage) * n, total + len(judged) * n, size + n
    rate = count / total if total else None
    # The pairs of one case are not independent, so the interval rests on the number of cases.
    low, high = (None, None) if rate is None else wilson_bounds(rate, size)
    return {"count": count, "total": total, "rate": rate, "low": low, "high": high}


@dataclass(frozen=True)
class CheckSchedule:
    """One check at a random place in each stretch, so that the rate holds from the start."""

    seed: str
    percent: int

    def before(self, place: int) -> int:
        """How many of the first `place` cases are checks."""
        stretch = place * self.percent // 100
        start, end = (-(-n * 100 // self.percent) for n in (stretch, stretch + 1))
        return stretch + (Random(f"{self.seed}:{stretch}").randrange(start, end) < place)

    def is_due(self, place: int) -> bool:
        return self.before(place + 1) > self.before(place)

    def with_checks(self, done: int, left: int) -> int:
        """The cases left and the checks among them. A total that grew would give a check away."""
        mixed, had = left, self.before(done)
        while (more := left + self.before(done + mixed) - had) != mixed:
            mixed = more
        return mixed
