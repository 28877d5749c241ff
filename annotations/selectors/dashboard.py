"""How far a study has come, and what holds it up."""

from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Count

from annotations.models import Role, Study, Tally, TraceSet
from annotations.selectors.gold import GoldProgress


@dataclass(frozen=True)
class Overview:
    whole: GoldProgress
    sets: list[tuple[TraceSet, GoldProgress]]
    categories: list[tuple[str, GoldProgress]]
    held_back: int
    """Open cases whose set or category is out of the queue."""


@dataclass(frozen=True)
class Staffing:
    annotators: int
    adjudicators: int


def overview(study: Study) -> Overview:
    tallies = list(Tally.objects.filter(trace_set__study=study).select_related("trace_set"))
    return Overview(
        whole=_added_up(tallies),
        sets=[
            (trace_set, _added_up([each for each in tallies if each.trace_set == trace_set]))
            for trace_set in study.trace_sets.all()
        ],
        categories=[
            (category, _added_up([each for each in tallies if each.category == category]))
            for category in sorted({each.category for each in tallies})
        ],
        held_back=sum(
            each.open
            for each in tallies
            if not each.trace_set.queued or each.category in study.excluded_categories
        ),
    )


def staffing(study: Study) -> Staffing:
    """Counts only people who can sign in, which the authors of imported labels often cannot."""
    able = study.memberships.filter(user__is_active=True).exclude(
        user__password__startswith=UNUSABLE_PASSWORD_PREFIX
    )
    counts = dict(able.values_list("role").annotate(Count("pk")))
    return Staffing(counts.get(Role.ANNOTATOR, 0), counts.get(Role.ADJUDICATOR, 0))


def _added_up(tallies: Collection[Tally]) -> GoldProgress:
    return GoldProgress(
        open=sum(each.open for each in tallies),
        disputed=sum(each.disputed for each in tallies),
        gold=sum(each.gold for each in tallies),
        failed=sum(each.failed for each in tallies),
    )
