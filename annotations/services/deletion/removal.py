"""The steps that remove rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

from django.apps import apps
from django.db.models import Exists, Model, OuterRef, QuerySet

from annotations.core.batches import batches
from annotations.core.labelling.settlement import Status
from annotations.models import (
    Case,
    Source,
    Study,
    Tally,
    TraceSet,
)
from annotations.services.deletion.holding import remove
from annotations.services.gold import tally_cases
from annotations.services.patterns import count_patterns
from annotations.services.steps import ChangeStep

BATCH = 100


def keys_in_batches(rows: QuerySet[Model], size: int = BATCH) -> Iterator[list[int]]:
    return batches(list(rows.order_by("pk").values_list("pk", flat=True)), size)


def unguarded(model: type[Model]) -> QuerySet[Model]:
    """All the rows, even of a model whose manager hides some or refuses to delete any."""
    return QuerySet(model)


def locked_cases(keys: Sequence[int]) -> list[Case]:
    return list(Case.with_hidden.filter(pk__in=keys).order_by("pk").select_for_update())


def delete_cases(cases: Sequence[Case]) -> None:
    """Remove locked cases with all that refers to them."""
    tally_cases(cases, -1)
    count_patterns(dict.fromkeys(cases, ""))
    remove(Case.with_hidden.filter(pk__in=[case.pk for case in cases]))


class DeleteCases(ChangeStep):
    kind = "delete-cases"
    cases: list[int]

    def apply(self, study: Study) -> Counter[str]:
        delete_cases(locked_cases(self.cases))
        return Counter()


class DeleteRows(ChangeStep):
    kind = "delete-rows"
    model: str
    rows: list[int]

    @classmethod
    def of(cls, rows: QuerySet[Model], size: int = BATCH) -> list[ChangeStep]:
        label = rows.model._meta.label
        return [cls(model=label, rows=keys) for keys in keys_in_batches(rows, size)]

    def apply(self, study: Study) -> Counter[str]:
        remove(unguarded(apps.get_model(self.model)).filter(pk__in=self.rows))
        return Counter()


class RemoveEmpty(ChangeStep):
    """Removes the sets that have no case left, and the imports that have nothing left."""

    kind = "remove-empty"

    def apply(self, study: Study) -> Counter[str]:
        Tally.objects.filter(trace_set__study=study, **dict.fromkeys(Status, 0)).delete()
        sets = TraceSet.with_hidden.filter(study=study)
        remove(sets.exclude(Exists(Case.with_hidden.filter(trace_set=OuterRef("pk")))))
        names = set(sets.values_list("name", flat=True))
        owned = [each for each in Source._meta.get_fields(include_hidden=True) if each.one_to_many]
        for source in study.sources.exclude(kind=Source.Kind.DIALOGUES):
            rows = (unguarded(cast(type[Model], each.related_model)) for each in owned)
            if not any(each.filter(source=source).exists() for each in rows):
                remove(Source.objects.filter(pk=source.pk))
            elif not names.issuperset(source.sets):
                source.sets = [name for name in source.sets if name in names]
                source.save(update_fields=["sets"])
        if study.has_probes and not study.cases.exclude(biased_answer="").exists():
            Study.objects.filter(pk=study.pk).update(has_probes=False)
        return Counter()


class DeleteStudy(ChangeStep):
    """Follows the steps that empty it."""

    kind = "delete-study"

    def apply(self, study: Study) -> Counter[str]:
        remove(Study.objects.filter(pk=study.pk))
        return Counter()
