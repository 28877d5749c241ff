"""Each annotator's figures, from the blind labels of all rounds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from statistics import fmean, median

from django.contrib.auth.models import User
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from annotations.core.batches import batches
from annotations.core.labelling.quality import CHOICES, STAGES, Compared, Concern, concerns, matches
from annotations.models import Check, Label, PracticeLabel, Role, Study
from annotations.selectors.agreement import Round, label_counts
from annotations.selectors.cases import study_labels

LATEST = 500
"""What is read label by label rests on so many of each person's latest."""
PERIODS, SHORTEST_PERIOD = 8, 25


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
