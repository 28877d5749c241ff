"""Who may read which verdicts, and their export, where new columns go at the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, F, OuterRef, QuerySet

from annotations.core.exporting.rows import ExportedCase
from annotations.models import Case, Role, Study, TraceSet
from annotations.selectors.exports import Export, ExportRequest, at_one_moment, export_table
from annotations.selectors.gold import CASE_COLUMNS, OUTCOME_CELLS, named_rows
from annotations.selectors.visibility import Access, hidden_from, holds, reviews, studies_of
from diagnostics.models import Call, Run, Verdict, VerdictReading

Said = TypeVar("Said", bound=Verdict | Call)


def researched_runs(user: User | AnonymousUser) -> QuerySet[Run]:
    return Run.objects.filter(study__in=studies_of(user, Role.RESEARCHER))


def visible_to(user: User | AnonymousUser, rows: QuerySet[Said]) -> QuerySet[Said]:
    """Researchers see their studies' verdicts, but never on a case they could still label."""
    rows = rows.filter(run__in=list(researched_runs(user).values_list("pk", flat=True)))
    annotating = list(studies_of(user, Role.ANNOTATOR))
    if not (annotating and user.pk):
        return rows
    hidden = Case.with_hidden.filter(hidden_from(user.pk), study__in=annotating)
    return rows.exclude(Exists(hidden.filter(pk=OuterRef("case"))))


def decided_after_reading(readings: QuerySet[VerdictReading]) -> QuerySet[VerdictReading]:
    """Those after which their reader made the decision that is now the case's gold."""
    return readings.filter(
        case__gold__decision__adjudicator=F("user"),
        case__gold__decision__entry__created_at__gte=F("created_at"),
    )


def replays_of(access: Access, case: Case) -> QuerySet[Verdict]:
    """For adjudicators, and like any verdict never on a case that they could still label."""
    replays = Verdict.objects.filter(case=case, steps__isnull=False).select_related("run")
    if not access.adjudicator or holds(reviews(access.user.pk), case):
        return replays.none()
    blind = Case.objects.filter(hidden_from(access.user.pk), pk=case.pk)
    return replays.none() if access.annotator and blind.exists() else replays.order_by("-run")


@dataclass(slots=True)
class ExportedVerdict(ExportedCase):
    run: str
    strategy: str
    standing: str
    confidence: float | None
    split: bool
    tie: bool
    trimmed: bool
    reasoning: str
    citations: str
    votes: str
    biased_answer: str
    stance: str
    factors: str
    failed_calls: str
    flaw: str


@at_one_moment
def export_verdicts(request: ExportRequest) -> Export:
    return export_table(request, ExportedVerdict, verdict_rows(request.study, request.trace_set))


def verdict_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[ExportedVerdict]:
    """Run by run, in import order. Where there is no outcome, `label` says why."""
    verdicts = Verdict.objects.filter(run__study=study)
    if trace_set:
        verdicts = verdicts.filter(case__trace_set=trace_set)
    own = ("standing", "confidence", "split", "tie", "trimmed", "reasoning", "citations")
    columns = {
        **{name: f"case__{column}" for name, column in CASE_COLUMNS.items()},
        **{name: name for name in (*own, "stance", "factors", "flaw")},
        "failed_calls": "failures",
        **{"label": "outcome", "run": "run__name", "strategy": "run__strategy"},
        **{"judge": "votes__judge", "vote": "votes__outcome", "voted": "votes__standing"},
    }
    rows = named_rows(verdicts.order_by("run_id", "case_id", "votes__position"), columns)
    for _, group in groupby(rows, itemgetter("run", "case_id")):
        votes = []
        for cells in group:
            judge, vote, voted = cells.pop("judge"), cells.pop("vote"), cells.pop("voted")
            votes += [f"{judge}:{vote or voted}"] if judge else []
        label = cells["label"] = cells["label"] or cells["standing"]
        cells |= OUTCOME_CELLS.get(label) or {"stage": None, "label_name": label.capitalize()}
        cells |= {name: "|".join(cells[name]) for name in ("citations", "factors")}
        cells["failed_calls"] = "|".join(cells["failed_calls"] or ())
        yield ExportedVerdict(study=study.slug, votes="|".join(votes), **cells)
