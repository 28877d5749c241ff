"""How far a study has come, how fast it moves, and what holds it up."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import ceil
from statistics import fmean

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Count, DateField, Exists, FloatField, OuterRef, Q, Sum, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, TruncWeek
from django.utils import timezone

from annotations.core.exporting.tables import Cell, Table
from annotations.models import HistoryEntry, Label, Role, Study, Tally, TraceSet
from annotations.models.studies import TIMED_PAGES
from annotations.selectors.agreement import label_counts
from annotations.selectors.cases import study_labels
from annotations.selectors.gold import GoldProgress
from annotations.selectors.queue import queued_cases, queued_counts
from annotations.selectors.team import annotators

DAYS = 14
FEWEST_TIMED = 20
MOST_TIMED = 200
ACTIVITIES = ("labelling", *TIMED_PAGES)


@dataclass(frozen=True)
class Overview:
    whole: GoldProgress
    sets: list[tuple[TraceSet, GoldProgress]]
    categories: list[tuple[str, GoldProgress]]
    held_back: int
    """Open cases whose set or category is out of the queue."""


def overview(study: Study) -> Overview:
    tallies = list(Tally.objects.filter(trace_set__study=study).select_related("trace_set"))
    return Overview(
        whole=GoldProgress.of(tallies),
        sets=[
            (trace_set, GoldProgress.of([each for each in tallies if each.trace_set == trace_set]))
            for trace_set in study.trace_sets.all()
        ],
        categories=[
            (category, GoldProgress.of([each for each in tallies if each.category == category]))
            for category in sorted({each.category for each in tallies})
        ],
        held_back=sum(
            each.open
            for each in tallies
            if not each.trace_set.queued or each.category in study.excluded_categories
        ),
    )


def staffing(study: Study) -> dict[str, int]:
    """By role, the people who can sign in, which the authors of imported labels often cannot."""
    able = study.memberships.filter(user__is_active=True).exclude(
        user__password__startswith=UNUSABLE_PASSWORD_PREFIX
    )
    return dict.fromkeys(Role.values, 0) | dict(able.values_list("role").annotate(Count("pk")))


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
    """Imported labels say nothing about how fast labels are made, so they are left out."""
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    start -= timedelta(days=DAYS - 1)
    # Filtering on the actor would have SQLite read all of a person's history for each label.
    imported = HistoryEntry.objects.filter(
        case=OuterRef("case"), kind=HistoryEntry.Kind.LABELLED, details__has_key="source"
    )
    made_here = (
        study_labels(study)
        .filter(guideline_version__isnull=False)
        .exclude(annotator__in=imported.values("actor"))
    )
    recent = made_here.filter(labelled_at__gte=start).order_by("labelled_at")
    rows = list(recent.values_list("annotator", "labelled_at", "seconds"))
    by_day = Counter(moment.date() for _, moment, _ in rows)
    by_person = Counter(person for person, _, _ in rows)
    latest = {person: moment for person, moment, _ in rows}
    totals = label_counts(study)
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


def _labels_wanted(study: Study, given: int) -> int:
    queued = queued_cases(study).order_by()
    if study.overlap == 100 and not (study.round_cases or study.round_labels):
        required = study.labels_per_case * sum(queued_counts(study).values())
    else:
        required = queued.aggregate(labels=Sum("required_labels", default=0))["labels"]
    # Start from whichever there are fewer of.
    waiting = Exists(queued.filter(pk=OuterRef("case"))) if given < required else Q(case__in=queued)
    return required - Label.objects.filter(waiting).count()


def _estimate(wanted: int, timings: list[float]) -> TimeLeft | None:
    if not wanted or len(timings) < FEWEST_TIMED:
        return None
    # The median would promise too much, since a few hard cases take much of the time.
    each = fmean(timings)
    return TimeLeft(timed=len(timings), seconds_each=each, minutes=ceil(wanted * each / 60))


def seconds_a_label(study: Study) -> float | None:
    """The mean of the team's latest timed labels, however long ago."""
    timed = study_labels(study).filter(seconds__gt=0)
    latest = list(timed.order_by("-pk").values_list("seconds", flat=True)[:MOST_TIMED])
    return fmean(filter(None, latest)) if len(latest) >= FEWEST_TIMED else None


def hours_table(study: Study) -> Table:
    """It reads the history, so work counts even if its label was undone, sent back or set aside."""
    saves = HistoryEntry.objects.filter(case__study=study, details__has_key="seconds").annotate(
        activity=Value("labelling"), seconds=Cast(KT("details__seconds"), FloatField())
    )
    week = TruncWeek("created_at", output_field=DateField())
    hours: dict[tuple[str, date], dict[str, float]] = defaultdict(dict)
    for spent in (saves, study.time_spent.all()):
        sums = spent.values_list("actor__username", week, "activity").annotate(Sum("seconds"))
        for person, monday, activity, seconds in sums:
            hours[person, monday][activity] = round(seconds / 3600, 3)
    rows: list[tuple[Cell, ...]] = [
        (person, str(monday), *(each.get(a, 0.0) for a in ACTIVITIES), round(sum(each.values()), 3))
        for (person, monday), each in sorted(hours.items())
    ]
    return Table("hours", ["person", "week", *ACTIVITIES, "hours"], rows)
