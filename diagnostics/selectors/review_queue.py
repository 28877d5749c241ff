"""Which cases a run would have the experts look at first."""

from dataclasses import dataclass

from django.db.models import Case as Choice
from django.db.models import Count, F, Q, QuerySet, When

from annotations.core.records import ADVERSARIAL
from annotations.models import Case, Study, TraceSet
from annotations.selectors.queue import queued_cases
from diagnostics.models import Run, Verdict

LOW_CONFIDENCE = 0.6
HARD_CATEGORIES = ("multi-hop", "open-domain")


@dataclass(frozen=True)
class ReviewCounts:
    doubtful: int
    splits: int
    hard: int
    moved: int


def review_counts(run: Run, trace_set: TraceSet | None = None) -> ReviewCounts:
    counts = doubtful_verdicts(run, trace_set).aggregate(
        doubtful=Count("pk"),
        splits=Count("pk", filter=Q(split=True)),
        hard=Count("pk", filter=Q(case__category__in=HARD_CATEGORIES)),
    )
    return ReviewCounts(moved=moved_cases(run.study).count(), **counts)


def doubtful_verdicts(run: Run, trace_set: TraceSet | None = None) -> QuerySet[Verdict]:
    """On cases that wait in their shuffled place, the most doubtful first."""
    waiting = queued_cases(run.study).filter(queue_position__gte=0).exclude(category=ADVERSARIAL)
    if trace_set:
        waiting = waiting.filter(trace_set=trace_set)
    return run.verdicts.filter(
        Q(split=True) | Q(confidence__lt=LOW_CONFIDENCE), case__in=waiting
    ).order_by(
        Choice(When(case__category__in=HARD_CATEGORIES, then=0), default=1),
        "-split",
        F("confidence").asc(nulls_last=True),
        "case__shuffle_rank",
    )


def moved_cases(study: Study) -> QuerySet[Case]:
    """Those that still wait at the front."""
    return queued_cases(study).filter(queue_position__lt=0)
