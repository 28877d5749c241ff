"""How fast labels are being made. Imported labels say nothing about that, so they are left out."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import ceil
from statistics import fmean

from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils import timezone

from annotations.models import Case, HistoryEntry, Label, Study, Tally
from annotations.selectors.agreement import label_patterns
from annotations.selectors.queue import queued_cases
from annotations.selectors.team import annotators

DAYS = 14
FEWEST_TIMED = 20
MOST_TIMED = 200


@dataclass(frozen=True)
class AnnotatorOutput:
    annotator: str
    labels: int
    """All of them, imported ones included."""
    recent: int
    latest: datetime | None


@dataclass(frozen=True)
class TimeLeft:
    timed: int
    seconds_each: float
    minutes: int

    @property
    def hours(self) -> float:
        return self.minutes / 60


@dataclass(frozen=True)
class Throughput:
    days: list[tuple[date, int]]
    people: list[AnnotatorOutput]
    wanted: int
    """The labels that queued cases still lack."""
    estimate: TimeLeft | None

    @property
    def peak(self) -> int:
        return max(labels for _, labels in self.days)


def throughput(study: Study) -> Throughput:
    labels = _labels_on(Case.with_hidden.filter(study=study))
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    start -= timedelta(days=DAYS - 1)
    # Filtering on the actor would have SQLite read all of a person's history for each label.
    imported = HistoryEntry.objects.filter(
        case=OuterRef("case"), kind=HistoryEntry.Kind.LABELLED, details__has_key="source"
    )
    made_here = labels.filter(guideline_version__isnull=False).exclude(
        annotator__in=imported.values("actor")
    )
    recent = made_here.filter(labelled_at__gte=start).order_by("labelled_at")
    rows = list(recent.values_list("annotator", "labelled_at", "seconds"))
    by_day = Counter(moment.date() for _, moment, _ in rows)
    by_person = Counter(person for person, _, _ in rows)
    latest = {person: moment for person, moment, _ in rows}
    totals = Counter[int]()
    for pattern, cases in label_patterns(study):
        totals.update({annotator: cases for annotator, _ in pattern.labels})
    days = [start.date() + timedelta(days=step) for step in range(DAYS)]
    wanted = _labels_wanted(study, totals.total())
    return Throughput(
        days=[(day, by_day[day]) for day in days],
        people=[
            AnnotatorOutput(user.username, totals[user.pk], by_person[user.pk], latest.get(user.pk))
            for user in annotators(study)
        ],
        wanted=wanted,
        estimate=_estimate(wanted, [seconds for _, _, seconds in rows if seconds][-MOST_TIMED:]),
    )


def _labels_on(cases: QuerySet[Case]) -> QuerySet[Label]:
    # A join would have SQLite walk the cases, of which a large study labels few.
    return Label.objects.filter(Exists(cases.filter(pk=OuterRef("case"))))


def _labels_wanted(study: Study, given: int) -> int:
    queued = queued_cases(study).order_by()
    if study.overlap == 100:
        tallies = Tally.objects.filter(trace_set__study=study, trace_set__queued=True)
        tallies = tallies.exclude(category__in=study.excluded_categories)
        required = study.labels_per_case * sum(tallies.values_list("open", flat=True))
    else:
        required = queued.aggregate(labels=Sum("required_labels", default=0))["labels"]
    # Start from whichever there are fewer of.
    labels = _labels_on(queued) if given < required else Label.objects.filter(case__in=queued)
    return required - labels.count()


def _estimate(wanted: int, timings: list[float]) -> TimeLeft | None:
    if not wanted or len(timings) < FEWEST_TIMED:
        return None
    # The median would promise too much, since a few hard cases take much of the time.
    each = fmean(timings)
    return TimeLeft(timed=len(timings), seconds_each=each, minutes=ceil(wanted * each / 60))


def seconds_a_label(study: Study) -> float | None:
    """The mean of the team's latest timed labels, however long ago."""
    timed = _labels_on(Case.with_hidden.filter(study=study)).filter(seconds__gt=0)
    latest = list(timed.order_by("-pk").values_list("seconds", flat=True)[:MOST_TIMED])
    return fmean(filter(None, latest)) if len(latest) >= FEWEST_TIMED else None
