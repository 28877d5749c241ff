"""Each annotator's figures, from the blind labels of all rounds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from django.contrib.auth.models import User
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from annotations.core.batches import batches
from annotations.core.labelling.quality import (
    CHOICES,
    STAGES,
    Compared,
    Concern,
    Matches,
    concerns,
    matches,
)
from annotations.models import Case, Check, Label, PracticeLabel, Role, Study
from annotations.selectors.agreement import Round, label_counts

LATEST = 500
"""What is read label by label rests on so many of each person's latest."""
PERIODS, SHORTEST_PERIOD = 8, 25


@dataclass(frozen=True)
class Evidence:
    study: Study

    def labels(self) -> QuerySet[Label]:
        in_study = Exists(Case.with_hidden.filter(study=self.study, pk=OuterRef("case")))
        return Label.of_all_rounds.filter(in_study, set_aside=None, is_check=False)

    @cached_property
    def people(self) -> list[User]:
        members = self.study.memberships.filter(role=Role.ANNOTATOR).values("user")
        labelled = Exists(self.labels().filter(annotator=OuterRef("pk")))
        return list(User.objects.filter(Q(pk__in=members) | labelled).order_by("username"))

    @cached_property
    def shared(self) -> dict[str, list[Compared]]:
        return {user.username: self._shared(user) for user in self.people}

    def _shared(self, user: User) -> list[Compared]:
        blind = self.labels().filter(blind=True)
        others = blind.exclude(annotator=user)
        paired = Exists(others.filter(case=OuterRef("case"), round=OuterRef("round")))
        latest = blind.filter(paired, annotator=user).order_by("-labelled_at", "-pk")[:LATEST]
        own = list(latest.values_list("case", "round", "labelled_at", "blind_outcome"))
        theirs = others.filter(case__in=[row[0] for row in own])
        partners: defaultdict[tuple[int, int], dict[str, str]] = defaultdict(dict)
        for row in theirs.values_list("case", "round", "annotator__username", "blind_outcome"):
            partners[row[:2]][row[2]] = STAGES[row[3]]
        found = (Compared(case, at, STAGES[said], partners[case, n]) for case, n, at, said in own)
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
        return concerns(self.shared, self.checks)


@dataclass(frozen=True)
class AnnotatorRecord:
    name: str
    labels: int
    median_seconds: float | None
    agreement: Matches
    checks: Matches
    practice: dict[str, int]
    flags: list[Concern]
    shared: list[Compared]

    def periods(self) -> list[tuple[list[Compared], Matches]]:
        """The earliest first. Only that one may be short."""
        size = max(SHORTEST_PERIOD, -(-len(self.shared) // PERIODS))
        return [(each, _matches(each)) for each in batches(self.shared, size)][::-1]

    def stages(self) -> list[tuple[str, float, float]]:
        """The percentage of the shared cases that they put in each stage, and that partners did."""
        own, each_case = [each.stage for each in self.shared], 100 / len(self.shared)
        theirs = {stage: sum(each.share_of(stage) for each in self.shared) for stage in CHOICES}
        return [(stage, own.count(stage) * each_case, n * each_case) for stage, n in theirs.items()]


def annotator_records(study: Study, rounds: list[Round]) -> list[AnnotatorRecord]:
    evidence, cases = Evidence(study), defaultdict(list)
    for labels, n in (pattern for each in rounds for pattern in each.blind.items()):
        for name, said in labels:
            cases[name].append((STAGES[said], [STAGES[o] for by, o in labels if by != name], n))
    records, given = [], label_counts(study)
    given.update(evidence.labels().filter(sent_back=True).values_list("annotator", flat=True))
    for user in evidence.people:
        name, timed = user.username, evidence.labels().filter(annotator=user, seconds__gt=0)
        times = list(timed.order_by("-revision").values_list("seconds", flat=True)[:LATEST])
        attempts = PracticeLabel.objects.filter(user=user, case__study=study)
        right = Count("pk", filter=Q(outcome=F("gold_outcome")))
        records.append(
            AnnotatorRecord(
                name=name,
                labels=given[user.pk],
                median_seconds=median(filter(None, times)) if times else None,
                agreement=matches(cases[name]),
                checks=_matches(evidence.checks.get(name, [])),
                practice=attempts.aggregate(count=right, total=Count("pk")),
                flags=[each for each in evidence.concerns if each.annotator == name],
                shared=evidence.shared[name],
            )
        )
    return records


def _matches(labels: list[Compared]) -> Matches:
    return matches((each.stage, each.partners.values(), 1) for each in labels)
