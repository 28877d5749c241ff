"""What a deletion would remove, and the steps that do it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.template.defaultfilters import pluralize

from annotations.core.errors import Conflict
from annotations.models import (
    Case,
    Decision,
    Dialogue,
    DialogueSession,
    Doubt,
    Gold,
    HistoryEntry,
    Label,
    Source,
    Study,
    TraceSet,
    Upload,
)
from annotations.services.deletion.holding import references, remove
from annotations.services.imports.trace_sets import forget_descriptions
from annotations.services.steps import ROWS_A_STEP, CaseStep, ChangeStep, keys_in_batches
from annotations.services.tallies import uncount_cases, uncount_sets

PEOPLES_WORK = ("label", "decision", "comment")
IMPORTED = ("case", "trace", "gold label", "dialogue", "release")


@dataclass
class DeletionPlan:
    study: Study
    what: str
    """As a sentence would name it."""
    name: str
    """What a person types to confirm it."""
    cases: QuerySet[Case] = field(default_factory=Case.objects.none)
    """Those that go."""
    counts: Counter[str] = field(default_factory=Counter)
    steps: list[ChangeStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sets: list[TraceSet] = field(default_factory=list)
    """Those that go whole."""
    sources: list[Source] = field(default_factory=list)
    """The imports that are hidden at once, and their cases with them."""
    whole_study: bool = False
    undone: Source | None = None
    """The import that is undone. The rest describes what that leaves."""
    staying: set[int] = field(default_factory=set)
    """The cases that it added to, and that others hold too."""
    changed: set[int] = field(default_factory=set)
    """Those of them in which an evaluator would read something else."""
    kept: list[int] = field(default_factory=list)
    """The cases that keep its response, because people have labelled that."""
    kept_records: int = 0
    exceptions: list[str] = field(default_factory=list)
    """The notes that name the cases on which it stays."""

    @property
    def losses(self) -> list[str]:
        return [f"{n:,} {noun}{pluralize(n)}" for noun, n in self.counts.items() if n]

    @property
    def peoples_work(self) -> int:
        return sum(self.counts[noun] for noun in PEOPLES_WORK)

    @property
    def extent(self) -> int:
        """It grows with whatever is added meanwhile, except by a run in progress."""
        return self.peoples_work + sum(self.counts[noun] for noun in IMPORTED)

    def remove_cases(self, cases: QuerySet[Case]) -> None:
        self.cases = cases
        self.counts["case"] = cases.count()
        attached: dict[str, QuerySet[Any]] = {
            "label": Label.of_all_rounds.all(),
            "decision": Decision.of_all_rounds.exclude(adjudicator=None),
            "comment": HistoryEntry.objects.filter(kind=HistoryEntry.Kind.COMMENT),
            "gold label": Gold.objects.all(),
        }
        for noun, rows in attached.items():
            self.counts[noun] += rows.filter(case__in=cases).count()
        self.steps += [DeleteCases(cases=keys) for keys in keys_in_batches(cases)]

    def hide(self) -> None:
        """Call it in the transaction that commits the steps."""
        TraceSet.objects.filter(pk__in=[each.pk for each in self.sets]).update(published=False)
        uncount_sets(self.sets)
        Source.objects.filter(pk__in=[each.pk for each in self.sources]).update(published=False)
        if self.undone:
            forget_descriptions(self.undone)
        if self.undone and self.kept_records:
            rest = Source.objects.filter(pk=self.undone.pk)
            rest.update(partly_undone=True, records=self.kept_records)
        if self.whole_study:
            remove(self.study.memberships.all())
            remove(self.study.invitations.all())


def plan_for_set(trace_set: TraceSet) -> DeletionPlan:
    study, name = trace_set.study, trace_set.name
    sources = study.sources.filter(published=True).exclude(kind=Source.Kind.LABELS)
    own = [source for source in sources if source.sets == [name]]
    plan = DeletionPlan(study, f"the set {name!r}", name, sets=[trace_set], sources=own)
    plan.remove_cases(trace_set.cases.all())
    return plan


def plan_for_study(study: Study) -> DeletionPlan:
    working = study.uploads.filter(state__in=[Upload.State.CHECKING, Upload.State.IMPORTING])
    if any(upload.busy for upload in working.select_related("job")):
        raise Conflict("An upload is being read. Wait for it to end, or discard it.")
    plan = DeletionPlan(study, f"the study {study.slug!r}", study.slug, whole_study=True)
    plan.sets, plan.sources = list(study.trace_sets.all()), list(study.sources.all())
    plan.counts["trace set"] = len(plan.sets)
    plan.remove_cases(study.cases.all())
    plan.counts["release"] = study.releases.count()
    plan.counts["dialogue"] = Dialogue.objects.filter(study=study).count()
    plan.notes.append("Its guideline and its team go too. People keep their accounts.")
    for model, size in ((DialogueSession, 100), (Dialogue, 5), (Doubt, 100)):
        plan.steps += DeleteRows.of(model.objects.filter(study=study), size)
    plan.steps.append(DeleteStudy())
    return plan


class DeleteCases(CaseStep):
    """Removes them with all that refers to them."""

    def apply(self, study: Study) -> None:
        uncount_cases(self.lock())
        remove(Case.with_hidden.filter(pk__in=self.cases))


class DeleteRows(ChangeStep):
    model: str
    rows: list[int]

    @classmethod
    def of(cls, rows: QuerySet[Model], size: int = ROWS_A_STEP) -> list[ChangeStep]:
        return [cls(model=rows.model._meta.label, rows=pks) for pks in keys_in_batches(rows, size)]

    def apply(self, study: Study) -> None:
        remove(QuerySet(apps.get_model(self.model)).filter(pk__in=self.rows))


class RemoveEmpty(ChangeStep):
    """Removes the sets that have no case left, and the imports that have nothing left."""

    def apply(self, study: Study) -> None:
        sets = TraceSet.with_hidden.filter(study=study)
        remove(sets.exclude(Exists(Case.with_hidden.filter(trace_set=OuterRef("pk")))))
        names = set(sets.values_list("name", flat=True))
        owned = [each.field.model for each in references(Source)]
        for source in study.sources.exclude(kind=Source.Kind.DIALOGUES):
            if not any(QuerySet(model).filter(source=source).exists() for model in owned):
                remove(Source.objects.filter(pk=source.pk))
            elif not names.issuperset(source.sets):
                source.sets = [name for name in source.sets if name in names]
                source.save(update_fields=["sets"])
        if study.has_probes and not study.cases.exclude(biased_answer="").exists():
            Study.objects.filter(pk=study.pk).update(has_probes=False)


class DeleteStudy(ChangeStep):
    """Follows the steps that empty it."""

    def apply(self, study: Study) -> None:
        remove(Study.objects.filter(pk=study.pk))
