"""How far annotators' blind labels agree, in each round and for each annotator."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import ceil
from operator import itemgetter
from statistics import fmean, median
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum

from annotations.core.batches import batches
from annotations.core.labelling.agreement import BlindLabels, Pattern, StudyAgreement
from annotations.core.labelling.quality import CHOICES, STAGES, Compared, Concern, concerns, matches
from annotations.core.probes.marks import Factor
from annotations.core.statistics.agreement import Agreement, measure_agreement
from annotations.core.taxonomy import Outcome
from annotations.models import Check, Label, PatternCount, PracticeLabel, Role, Study, TraceSet
from annotations.selectors.cases import study_labels

OUTCOMES = {outcome.value: outcome for outcome in Outcome}
LATEST = 500
"""What is read label by label rests on so many of each person's latest."""
PERIODS, SHORTEST_PERIOD = 8, 25


@dataclass(frozen=True)
class Round:
    """A round's blind labels. Those of a closed one are as they were when it closed."""

    number: int
    name: str
    open: bool
    patterns: list[tuple[Pattern, int]]
    marks: list[list[tuple[str, str, list[str]]]]
    """Of each probe, the blind labels' outcomes, stances and factors."""

    @cached_property
    def blind(self) -> BlindLabels:
        ids = {annotator for pattern, _ in self.patterns for annotator, _ in pattern.labels}
        # A closed round outlasts the account that an undone import had made.
        names = {pk: f"account {pk}" for pk in ids}
        names.update(User.objects.filter(pk__in=ids).values_list("pk", "username"))
        blind = Counter[tuple[tuple[str, Outcome], ...]]()
        for pattern, cases in self.patterns:
            labels = sorted((names[pk], OUTCOMES[said]) for pk, said in pattern.labels)
            blind[tuple(labels)] += cases
        return blind

    @cached_property
    def agreement(self) -> StudyAgreement:
        return StudyAgreement.of(self.blind)

    @property
    def cases(self) -> int:
        return self.agreement.cases

    @property
    def kappa(self) -> float | None:
        return getattr(self.agreement.by_stage.fleiss, "value", None)

    @property
    def model_labels(self) -> int:
        return sum(pattern.by_model * cases for pattern, cases in self.patterns)


def rounds_of(study: Study, trace_set: TraceSet | None = None) -> list[Round]:
    """From the first to the open one."""
    closed = study.closed_rounds.filter(number__lt=study.round)
    rounds, only = [], trace_set and trace_set.pk
    for number, name, counts, marks in [
        *closed.values_list("number", "name", "patterns", "marks"),
        (study.round, study.round_name, *open_round_counts(study)),
    ]:
        patterns = [(Pattern(*each), n) for key, each, n in counts if only in (None, key)]
        views = [probe for key, probe in marks if only in (None, key)]
        rounds.append(Round(number, name, number == study.round, patterns, views))
    return rounds


def open_round_counts(study: Study) -> tuple[list[Any], list[Any]]:
    """What a `ClosedRound` keeps as its patterns and its marks."""
    counts = PatternCount.objects.filter(trace_set__in=study.trace_sets.all(), cases__gt=0)
    rows = counts.order_by("pattern").values_list("trace_set", "pattern", "cases")
    read = ((key, Pattern.read(text), cases) for key, text, cases in rows)
    probes = study.cases.exclude(biased_answer="") if study.has_probes else study.cases.none()
    labels = Label.objects.filter(case__in=probes, round=study.round, blind=True).order_by("case")
    views = labels.values_list(
        "case__trace_set", "case", "blind_outcome", "blind_stance", "blind_factors"
    )
    return (
        [row for row in read if row[1].round == study.round and row[1].labels],
        [(key, [row[2:] for row in own]) for (key, _), own in groupby(views, itemgetter(0, 1))],
    )


def round_agreements(study: Study, trace_set: TraceSet | None = None) -> dict[str, StudyAgreement]:
    """The rounds with cases to compare, the last first. A study's only round has no name."""
    rounds = rounds_of(study, trace_set)
    compared = [each for each in reversed(rounds) if each.cases] or rounds[-1:]
    return {_title(study, each) if len(rounds) > 1 else "": each.agreement for each in compared}


def _title(study: Study, of: Round) -> str:
    """Cases that were sent back are often the hardest, so their agreement is no study's."""
    labels = Label.of_all_rounds.filter(case__study=study, is_check=False)
    earlier = labels.filter(round__lt=of.number, sent_back=True).values("case")
    again = labels.filter(round=of.number, case__in=earlier).values("case").distinct().count()
    return f"{of.name} (cases sent back: {again:,})" if again else of.name


def label_counts(study: Study) -> Counter[int]:
    """The labels in force, by their annotator's id."""
    counts = PatternCount.objects.filter(trace_set__in=study.trace_sets.all(), cases__gt=0)
    totals = Counter[int]()
    for text, cases in counts.values_list("pattern").annotate(Sum("cases")):
        pattern = Pattern.read(text)
        totals.update(dict.fromkeys([*dict(pattern.labels), *pattern.others], cases))
    return totals


class MarkAgreement(NamedTuple):
    name: str
    cases: int
    marked: int | None
    """For a factor, the cases on which somebody marked it."""
    agreement: Agreement


def mark_agreements(of: Round) -> list[MarkAgreement]:
    """The stance, then each factor as a yes or no. A round without probes has none."""
    if not of.marks:
        return []
    stances = Counter(tuple(stance for _, stance, _ in rows if stance) for rows in of.marks)
    judged = [[row[2] for row in rows if row[0] != Outcome.UNJUDGEABLE] for rows in of.marks]
    shared = [case for case in judged if len(case) > 1]
    compared = sum(cases for given, cases in stances.items() if len(given) > 1)
    found = [MarkAgreement("Stance", compared, None, measure_agreement(stances))]
    for factor in Factor:
        said = [tuple(factor if factor in each else "" for each in case) for case in shared]
        agreement = measure_agreement(Counter(said))
        found.append(MarkAgreement(factor.full_name, len(said), sum(map(any, said)), agreement))
    return found


@dataclass(frozen=True)
class Evidence:
    study: Study

    def labels(self) -> QuerySet[Label]:
        return study_labels(self.study, Label.of_all_rounds).filter(set_aside=None, is_check=False)

    @cached_property
    def shared(self) -> dict[User, list[Compared]]:
        members = self.study.memberships.filter(role=Role.ANNOTATOR).values("user")
        labelled = Exists(self.labels().filter(annotator=OuterRef("pk")))
        people = User.objects.filter(Q(pk__in=members) | labelled).order_by("username")
        return {user: self._shared(user) for user in people}

    def _shared(self, user: User) -> list[Compared]:
        blind = self.labels().filter(blind=True)
        others = blind.exclude(annotator=user)
        paired = Exists(others.filter(case=OuterRef("case"), round=OuterRef("round")))
        latest = blind.filter(paired, annotator=user).order_by("-labelled_at", "-pk")[:LATEST]
        earlier = Label.of_all_rounds.filter(case=OuterRef("case"), round__lt=OuterRef("round"))
        again = Exists(earlier.filter(sent_back=True, is_check=False))
        own = list(latest.values_list("case", "round", "labelled_at", "blind_outcome", again))
        theirs = others.filter(case__in=[row[0] for row in own])
        partners: defaultdict[tuple[int, int], dict[str, str]] = defaultdict(dict)
        for row in theirs.values_list("case", "round", "annotator__username", "blind_outcome"):
            partners[row[:2]][row[2]] = STAGES[row[3]]
        found = (
            Compared(c, at, STAGES[said], partners[c, n], back) for c, n, at, said, back in own
        )
        return [each for each in found if each.partners]

    @cached_property
    def checks(self) -> dict[str, list[Compared]]:
        """Against today's gold, so that a corrected ruling corrects the result."""
        cases = Check.objects.filter(case__study=self.study, case__gold__isnull=False)
        labels = Label.with_checks.filter(is_check=True, case__in=cases.values("case"))
        found = defaultdict(list)
        for name, case, at, said, gold in labels.order_by("-labelled_at").values_list(
            "annotator__username", "case", "labelled_at", "blind_outcome", "case__gold__outcome"
        ):
            found[name].append(Compared(case, at, STAGES[said], {"": STAGES[gold]}))
        return dict(found)

    @cached_property
    def concerns(self) -> list[Concern]:
        """Cases that were sent back are the hard ones, so whoever got them would look careless."""
        team = {by.username: [c for c in own if not c.again] for by, own in self.shared.items()}
        return concerns(team, self.checks)


def annotator_figures(study: Study, rounds: list[Round]) -> Iterator[dict[str, object]]:
    evidence, cases, given = Evidence(study), defaultdict(list), label_counts(study)
    given.update(evidence.labels().filter(sent_back=True).values_list("annotator", flat=True))
    for labels, n in (pattern for each in rounds for pattern in each.blind.items()):
        for name, said in labels:
            cases[name].append((STAGES[said], [STAGES[o] for by, o in labels if by != name], n))
    for user, shared in evidence.shared.items():
        name, timed = user.username, evidence.labels().filter(annotator=user, seconds__gt=0)
        times = list(timed.order_by("-revision").values_list("seconds", flat=True)[:LATEST])
        attempts = PracticeLabel.objects.filter(user=user, case__study=study)
        right = Count("pk", filter=Q(outcome=F("gold_outcome")))
        periods = batches(shared, max(SHORTEST_PERIOD, ceil(len(shared) / PERIODS)))
        yield {
            "name": name,
            "labels": given[user.pk],
            "median_seconds": median(filter(None, times)) if times else None,
            "agreement": matches(cases[name]),
            "over_time": [{"until": each[0].at, **_matches(each)} for each in periods][::-1],
            "stages": {stage: _shares(stage, shared) for stage in CHOICES if shared},
            "checks": _matches(evidence.checks.get(name, [])),
            "practice": attempts.aggregate(count=right, total=Count("pk")),
            "flags": [each for each in evidence.concerns if each.annotator == name],
        }


def _matches(labels: list[Compared]) -> dict[str, float | None]:
    return matches((each.stage, each.partners.values(), 1) for each in labels)


def _shares(stage: str, labels: list[Compared]) -> dict[str, float]:
    own = fmean(each.stage == stage for each in labels)
    return {"own": own, "partners": fmean(each.share_of(stage) for each in labels)}
