"""What is lost at a stage: the traits whose facts are lost there far more often than others.

A set of cases is an integer with a bit for each, because thousands of groups are tried.
"""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, reduce
from heapq import nlargest
from importlib.resources import files
from itertools import accumulate, compress
from math import log
from operator import or_
from statistics import NormalDist, fmean
from sys import intern
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field

from annotations.core.batches import Item, by_key
from annotations.core.taxonomy import Stage
from annotations.core.trace import Documented
from diagnostics.core.evaluators.tracer.traits import SEPARATOR, UNCAPTIONED, value_of
from diagnostics.core.report.rows import (
    CORRECT,
    FAILURE_STAGES,
    STAGE_OF,
    UNDETERMINED,
    Facts,
    NamedCase,
    Outcomes,
    ReportCase,
    Rows,
    is_right,
)
from diagnostics.core.report.statistics.intervals import Share, compare_paired, count_rows

FEWEST = 5
"""Of a group's losses, and of the other cases."""
SMALLEST_GAP = 0.05
"""In a large set, a smaller difference in the share lost can be significant, and is of no use."""
_RAREST = 500
"""A word or a name that fewer than one case in so many has is not tested."""
FALSE_ALARMS = 0.05
MOST_PATTERNS = 8
FEWEST_POINTS = 0.5
MANY_DIALOGUES = MANY_QUESTIONS = 20
ECHO = 3
SURVIVAL = "fact survival"
_ORDER = (UNDETERMINED, *FAILURE_STAGES, CORRECT)
_WHERE = {str(stage): stage.name.lower() for stage in Stage} | {UNDETERMINED: "an unknown stage"}


class Group(NamedTuple):
    """An entry of `traits.toml`, which explains the fields, with its values and their cases."""

    kind: str
    trait: str
    subject: str
    advice: dict[str, str]
    test: str = "each"
    values: tuple[str, ...] = ()
    members: int = 0

    def joined(self, other: "Group") -> "Group":
        return self._replace(
            values=self.values + other.values, members=self.members | other.members
        )

    def worded(self, template: str) -> str:
        *first, last = self.values
        return template.format(f"{', '.join(first)} or {last}" if first else last)


def as_bits(places: Iterable[int], size: int) -> int:
    digits, one = bytearray(b"0" * size), ord("1")
    for place in places:
        digits[place] = one
    return int(digits or b"0", 2)


def among(items: Sequence[Item], members: int) -> Iterator[Item]:
    digits = f"{members:0{len(items)}b}" if members else ""
    return compress(items, digits.encode().translate(bytes.maketrans(b"0", b"\0")))


def groups_of(traits: Sequence[str]) -> Iterator[Group]:
    """From the traits of each case."""
    size, values = len(traits), defaultdict[str, dict[str, list[int]]](dict)
    places = defaultdict[str, list[int]](list)
    for place, own in enumerate(traits):
        for trait in own.split(SEPARATOR):
            places[trait].append(place)
    for trait, cases in places.items():
        name, _, value = trait.partition(" ")
        values[name][value] = cases
    for group in _catalogue():
        found, downwards = values[group.trait], group.test == "from"
        if downwards or group.test == "upto":
            names = sorted(found, key=int, reverse=downwards)
            sets = list(accumulate((as_bits(found[name], size) for name in names), or_))
        else:
            names = sorted(name for name, cases in found.items() if len(cases) > size / _RAREST)
            sets = [as_bits(found[name], size) for name in names]
        for name, members in zip(names, sets, strict=True):
            if FEWEST <= members.bit_count() <= size - FEWEST:
                yield group._replace(values=(name,), members=members)


@cache
def _catalogue() -> list[Group]:
    text = files(__package__).joinpath("traits.toml").read_text(encoding="utf-8")
    return [Group(**each) for each in tomllib.loads(text)["group"]]


class Pool:
    """The cases among which many groups are tested, and those of them that were lost."""

    def __init__(self, cases: int, lost: int) -> None:
        self.cases, self.lost = cases, lost & cases
        self.size, self.losses = cases.bit_count(), self.lost.bit_count()

    def likelihood_ratio(self, members: int) -> float:
        """The G-test's statistic. It is 0 unless the members are lost clearly more often."""
        if (own := (members & self.lost).bit_count()) < FEWEST:
            return 0
        size = (members & self.cases).bit_count()
        rest, others = self.size - size, self.losses - own
        if rest < FEWEST or own / size - others / rest < SMALLEST_GAP:
            return 0
        apart = _likelihood(own, size) + _likelihood(others, rest)
        return 2 * (apart - _likelihood(self.losses, self.size))


def _likelihood(count: int, total: int) -> float:
    rest = total - count
    return count * log(count / total) + rest * log(rest / total) if count and rest else 0


class Strata:
    """A pool by stratum."""

    def __init__(self, strata: Sequence[str], lost: int, pool: int) -> None:
        self.strata, self.lost, self.pool = strata, lost & pool, pool

    @cached_property
    def _totals(self) -> list[Counter[str]]:
        return [Counter(among(self.strata, each)) for each in (self.pool, self.lost)]

    def mantel_haenszel(self, members: int) -> float:
        """The statistic for an excess of losses among them, with the continuity correction."""
        excess, variance = (members & self.lost).bit_count() - 0.5, 0.0
        for stratum, count in Counter(among(self.strata, members & self.pool)).items():
            sizes, losses = self._totals
            size, rate = sizes[stratum], losses[stratum] / sizes[stratum]
            excess -= count * rate
            variance += count * rate * (1 - rate) * (size - count) / max(size - 1, 1)
        return excess**2 / variance if excess > 0 and variance else 0


class LossPattern(Documented):
    """A trait whose facts are lost at a stage more often than the other facts that reach it."""

    model_config = ConfigDict(serialize_by_alias=True)

    kind: str
    stage: str
    with_trait: Share = Field(serialization_alias="with")
    without: Share
    """Both leave out the cases that have the trait of a stronger pattern at this stage."""
    points: float
    """The losses beyond the others' rate, in points of accuracy, or else of fact survival."""
    sentence: str
    advice: str
    cases: list[str]
    """The source keys of the cases that have the trait and were lost."""
    subject: str = Field(exclude=True)
    lost: tuple[int, ...] = Field(exclude=True)
    sides: list[list[int]] = Field(exclude=True)
    """The cases of `with_trait`, and those of `without`."""
    examples: list[NamedCase] = Field(exclude=True)


def stages_of_loss(cases: Sequence[ReportCase], outcomes: Outcomes, facts: Facts) -> dict[int, str]:
    """Without outcomes, by fact survival. If most losses have no stage, none is given one."""
    stages, rated = {}, any(case.id in outcomes for case in cases)
    for pk, fate in ((case.id, facts[case.id]) for case in cases if not case.failed):
        if outcome := outcomes.get(pk):
            stages[pk] = CORRECT if is_right(outcome) else STAGE_OF.get(outcome, UNDETERMINED)
        elif not rated and fate.followed and fate.retrieved is not None:
            kept = {False: "2", True: "3", None: UNDETERMINED}[fate.kept]
            missed = "1" if fate.stored is False else kept
            stages[pk] = CORRECT if fate.retrieved else missed
        if stages.get(pk) == UNDETERMINED and UNCAPTIONED in fate.traits:
            stages[pk] = str(Stage.EXTRACTION)
    counts = Counter(stages.values())
    if 2 * counts[UNDETERMINED] > counts.total() - counts[CORRECT]:
        return {pk: stage if stage == CORRECT else UNDETERMINED for pk, stage in stages.items()}
    return {pk: stage for pk, stage in stages.items() if stage != UNDETERMINED}


def _with_dated_sessions(cases: Sequence[ReportCase], facts: Facts) -> list[str]:
    """Where no turn names its session, the days of a dialogue's evidence are numbered instead."""
    traits = [facts[case.id].traits for case in cases]
    if any(value_of("session", own) for own in traits):
        return traits
    days = [{day for day, _ in facts[case.id].retrieval.sessions if day} for case in cases]
    for dialogue, own in by_key((case.dialogue, n) for n, case in enumerate(cases)).items():
        if dialogue and len(own) >= MANY_QUESTIONS:
            numbers = {day: k for k, day in enumerate(sorted({d for n in own for d in days[n]}), 1)}
            for n in own:
                traits[n] += "".join(f"{SEPARATOR}session {numbers[day]}" for day in days[n])
    return traits


def _is_echo(later: LossPattern, earlier: LossPattern) -> bool:
    """Word matching places a few of a large pattern's losses too late, with the wrong advice."""
    same = later.kind == earlier.kind and later.stage > earlier.stage
    shared = len(set(later.lost).intersection(earlier.sides[0]))
    return same and earlier.points > ECHO * later.points and 2 * shared > len(later.lost)


class PatternSearch:
    """Among the cases of one set."""

    def __init__(
        self, cases: Sequence[ReportCase], outcomes: Outcomes, facts: Facts, sampled: bool = False
    ) -> None:
        self._sampled = " in a sample" if sampled else ""
        self._lost_at = stages_of_loss(cases, outcomes, facts)
        self._cases = cases = [case for case in cases if case.id in self._lost_at]
        traits = _with_dated_sessions(cases, facts)
        self._groups = list(groups_of(traits))
        self._dialogues = [case.dialogue for case in cases]
        # Equal values are one object, which makes them several times as quick to count.
        self._alike = [intern(c.dialogue + value_of("turns", facts[c.id].traits)) for c in cases]
        turns = cache(lambda name, texts: frozenset(name + turn for turn in texts.split() if name))
        self._evidence = [turns(c.dialogue, value_of("texts", facts[c.id].traits)) for c in cases]
        last = {name: place for place, name in enumerate(self._dialogues)}.values()
        self._one_each = as_bits(last, len(cases)) if len(last) >= MANY_DIALOGUES else 0
        stages = set(self._lost_at.values()) - {CORRECT}
        tests = len(self._groups) * len(stages) * (2 if self._one_each else 1)
        self._threshold = NormalDist().inv_cdf(FALSE_ALARMS / max(tests, 1)) ** 2

    def patterns(self, basis: str, rows: Rows) -> list[LossPattern]:
        """At each stage it takes the trait that fits best, sets its cases aside and tries again."""
        found, size = [], len(self._cases)
        reaching = 2**size - 1
        for stage in _ORDER[:-1]:
            places = (n for n, case in enumerate(self._cases) if self._lost_at[case.id] == stage)
            lost, pool = as_bits(places, size), reaching
            groups = [g for g in self._groups if lost and g.advice.keys() & {stage, "other"}]
            while group := self._best(groups, lost, pool):
                found.append(self._pattern(group, stage, pool, basis, rows))
                pool &= ~group.members
            reaching &= ~lost
        if basis == "run":
            found = [each for each in found if not any(_is_echo(each, other) for other in found)]
        costly = (each for each in found if each.points >= FEWEST_POINTS)
        return nlargest(MOST_PATTERNS, costly, key=lambda each: each.points)

    def _best(self, groups: list[Group], lost: int, pool: int) -> Group | None:
        ratio = Pool(pool, lost).likelihood_ratio

        def fit(group: Group) -> float:
            """Each value that is joined to the first must earn its place."""
            return ratio(group.members) - self._threshold * (len(group.values) - 1)

        likely = [group for group in groups if fit(group) > self._threshold]
        for trait in sorted({group.trait for group in likely if group.test == "any"}):
            kin = [group for group in groups if (group.trait, group.test) == (trait, "any")]
            joined = kin[0]._replace(values=(), members=0)
            more = list(self._significant(kin, lost, pool))
            # Those that have just failed would fail again below.
            likely = [g for g in likely if (g.trait, g.test) != (trait, "any") or g in more]
            while more:
                joined = reduce(Group.joined, more, joined)
                more = list(self._significant(kin, lost, pool & ~joined.members))
            likely.append(joined)
        return next(self._significant(sorted(likely, key=fit, reverse=True), lost, pool), None)

    def _significant(self, groups: list[Group], lost: int, pool: int) -> Iterator[Group]:
        """Overall, and also within dialogues or on one question of each, as dialogues differ."""
        blank = [""] * len(self._cases)
        designs = (self._dialogues, pool), (self._alike, pool), (blank, pool & self._one_each)
        by_dialogue, alike, one_each = (Strata(strata, lost, own) for strata, own in designs)
        ratio = Pool(pool, lost).likelihood_ratio
        for group in groups:
            if ratio(group.members) <= self._threshold:
                continue
            # A question that needs more turns has more to lose, so it is compared with its like.
            within = by_dialogue if group.kind == "several_sessions" else alike
            test = max(each.mantel_haenszel(group.members) for each in (within, one_each))
            if test > self._threshold and test / self._repeats(group, pool) > self._threshold:
                yield group

    def _repeats(self, group: Group, pool: int) -> float:
        """One lost turn fails every question about it, and is still only one sign of a pattern."""
        if group.kind in ("category", "field"):
            return 1
        evidence, asked = Counter(among(self._evidence, pool & group.members)), Counter[str]()
        for turns, questions in evidence.items():
            for turn in turns:
                asked[turn] += questions
        most = [max(map(asked.__getitem__, turns), default=1) for turns in evidence]
        return fmean(most, evidence.values())

    def _pattern(self, group: Group, stage: str, pool: int, basis: str, rows: Rows) -> LossPattern:
        sides = [list(among(self._cases, pool & side)) for side in (group.members, ~group.members)]
        own, others = (
            Share.among(count_rows((c.dialogue, self._lost_at[c.id]) for c in side), stage)
            for side in sides
        )
        rate, subject = others.count / others.total, group.worded(group.subject)
        points = 100 * (own.count - own.total * rate) / len(self._cases)
        lost = tuple(case.id for case in sides[0] if self._lost_at[case.id] == stage)
        shown = rows.named([pk for pk in lost if pk not in rows.hidden()])
        return LossPattern(
            kind=group.kind,
            stage=stage,
            with_trait=own,
            without=others,
            points=points,
            sentence=f"{subject} are lost at {_WHERE[stage]}: {own.count:,} of {own.total:,}"
            f"{self._sampled}, against {rate:.0%} of the others, which costs {points:.1f} "
            f"points of {basis if basis == SURVIVAL else 'accuracy'}.",
            advice=group.worded(group.advice.get(stage) or group.advice["other"]),
            cases=sorted(case.source_key for case in shown),
            subject=subject,
            lost=lost,
            sides=[[case.id for case in side] for side in sides],
            examples=shown[:3],
        )


def pattern_change(pattern: LossPattern, after: Outcomes) -> dict[str, Any]:
    """What became of a pattern, on its questions that reach the stage both before and after.

    `after` has the later stage of loss, by the id that each question had before.
    """
    stage, (members, others), lost = pattern.stage, pattern.sides, set(pattern.lost)
    reaching = _ORDER[_ORDER.index(stage) :]
    losing = reaching[:-1] if stage == UNDETERMINED else [stage]
    again = {pk: own in losing for pk, own in after.items() if own in reaching}
    pairs = count_rows(("", (pk in lost, again[pk])) for pk in members if pk in again)
    change, usual = compare_paired(pairs), fmean([again[pk] for pk in others if pk in again] or [0])
    old, new = change.first, change.second
    fell = new.count < old.count and (change.p or 0) < FALSE_ALARMS
    gone: bool | None = fell and (new.low or 0) <= usual + SMALLEST_GAP
    state = "Gone" if gone else "Smaller, but still there" if fell else "Still there"
    counts = f"{new.count:,} of {new.total:,} now, and {old.count:,} before"
    if 2 * new.total < len(members):
        gone, state, counts = None, "Cannot tell", "too few are seen to reach that stage now"
    said = f"{state}. {pattern.subject} were lost at {_WHERE[stage]}: {counts}."
    return {"kind": pattern.kind, "stage": stage, "gone": gone, "sentence": said}
