"""How far a study has come, how fast it moves, and what holds it up."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date, datetime, timedelta
from math import ceil
from statistics import fmean
from typing import Any, NamedTuple

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Count, DateField, Exists, FloatField, OuterRef, Q, Sum, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, TruncWeek
from django.utils import timezone

from annotations.core.batches import by_key
from annotations.core.exporting.tables import Cell, Table
from annotations.models import HistoryEntry, Label, Role, Study, Tally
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


class Overview:
    def __init__(self, study: Study) -> None:
        tallies = list(Tally.objects.filter(trace_set__study=study).select_related("trace_set"))
        by_set = by_key((each.trace_set, each) for each in tallies)
        by_category = by_key((each.category, each) for each in tallies)
        self.whole = GoldProgress.of(tallies)
        self.sets = [(each, GoldProgress.of(by_set[each])) for each in study.trace_sets.all()]
        self.categories = [(key, GoldProgress.of(by_category[key])) for key in sorted(by_category)]
        self.held_back = sum(
            each.open
            for each in tallies
            if not each.trace_set.queued or each.category in study.excluded_categories
        )


def staffing(study: Study) -> dict[str, int]:
    """By role, the people who can sign in, which the authors of imported labels often cannot."""
    able = study.memberships.filter(user__is_active=True).exclude(
        user__password__startswith=UNUSABLE_PASSWORD_PREFIX
    )
    return dict.fromkeys(Role.values, 0) | dict(able.values_list("role").annotate(Count("pk")))


class AnnotatorOutput(NamedTuple):
    annotator: str
    labels: int
    """All of them, imported ones included."""
    recent: int
    latest: datetime | None


class Throughput:
    """Imported labels say nothing about how fast labels are made, so they are left out."""

    def __init__(self, study: Study) -> None:
        start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
        start -= timedelta(days=DAYS - 1)
        # Filtering on the actor would have SQLite read all of a person's history for each label.
        imported = HistoryEntry.objects.filter(
            case=OuterRef("case"), kind=HistoryEntry.Kind.LABELLED, details__has_key="source"
        )
        recent = study_labels(study).filter(guideline_version__isnull=False, labelled_at__gte=start)
        made_here = recent.exclude(annotator__in=imported.values("actor")).order_by("labelled_at")
        rows = list(made_here.values_list("annotator", "labelled_at", "seconds"))
        by_day = Counter(moment.date() for _, moment, _ in rows)
        by_person = Counter(person for person, _, _ in rows)
        latest = {person: moment for person, moment, _ in rows}
        totals = label_counts(study)
        days = [start.date() + timedelta(days=step) for step in range(DAYS)]
        self.days = [(day, by_day[day]) for day in days]
        self.peak = max(by_day[day] for day in days)
        self.people = [
            AnnotatorOutput(user.username, totals[user.pk], by_person[user.pk], latest.get(user.pk))
            for user in annotators(study)
        ]
        self.wanted = _labels_wanted(study, totals.total())
        timings = [time for _, _, time in rows if time][-MOST_TIMED:]
        self.timed, self.seconds_each = len(timings), _pace(timings)
        self.minutes_left = ceil(self.wanted * (self.seconds_each or 0) / 60)
        self.hours_left = self.minutes_left / 60


def _labels_wanted(study: Study, given: int) -> int:
    """The labels that queued cases still lack."""
    queued = queued_cases(study).order_by()
    if study.overlap == 100 and not (study.round_cases or study.round_labels):
        required = study.labels_per_case * sum(queued_counts(study).values())
    else:
        required = queued.aggregate(labels=Sum("required_labels", default=0))["labels"]
    # Start from whichever there are fewer of.
    waiting = Exists(queued.filter(pk=OuterRef("case"))) if given < required else Q(case__in=queued)
    return required - Label.objects.filter(waiting).count()


def _pace(timings: Collection[Any]) -> float | None:
    # The median would promise too much, since a few hard cases take much of the time.
    return fmean(timings) if len(timings) >= FEWEST_TIMED else None


def seconds_a_label(study: Study) -> float | None:
    """The mean of the team's latest timed labels, however long ago."""
    timed = study_labels(study).filter(seconds__gt=0)
    return _pace(timed.order_by("-pk").values_list("seconds", flat=True)[:MOST_TIMED])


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
