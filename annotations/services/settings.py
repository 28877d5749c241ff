"""What a researcher can change about a study."""

from collections.abc import Collection
from typing import TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.settlement import Status
from annotations.models import Role, Study, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.labels_per_case import Reseating, stage_reseating
from annotations.services.queue_order import stage_ranking
from annotations.services.steps import commit_steps, large_change
from annotations.services.studies import lock_study

SEATING = ("labels_per_case", "overlap")


class Settings(TypedDict, total=False):
    name: str
    labels_per_case: int
    overlap: int
    excluded_categories: list[str]
    show_system: bool
    reading_aids: bool
    self_adjudication: bool
    lease_minutes: int
    paired_order: bool


class Description(TypedDict, total=False):
    system: str
    version: str
    base_model: str
    dataset: str
    retrieval: str
    answer_prompt: str
    both_sides_ingested: bool | None
    beside_thread: bool | None
    condition: str
    group: str


def change_settings(
    *,
    access: Access,
    excluded_sets: Collection[TraceSet] | None = None,
    **changes: Unpack[Settings],
) -> Reseating:
    """Change the settings given and leave the rest. No label and no held seat is lost."""
    access.require(Role.RESEARCHER)
    study = access.study
    with transaction.atomic():
        lock_study(study)
        if not _differs(study, changes, *SEATING, "paired_order"):
            _save_settings(study, excluded_sets, changes)
            return Reseating()
    if study.sources.filter(published=False).exists():
        raise Conflict(
            "The number of labels and the order cannot change during an import. Wait for it to "
            "end, or run it again if it was interrupted."
        )
    with large_change(study):
        study.refresh_from_db()
        if _differs(study, changes, *SEATING):
            stage_reseating(study)
        if _differs(study, changes, "paired_order"):
            stage_ranking(study)
        with commit_steps(study) as moves:
            lock_study(study)
            _save_settings(study, excluded_sets, changes)
    return Reseating(**moves)


def _differs(study: Study, changes: Settings, *names: str) -> bool:
    return any(changes.get(name) not in (None, getattr(study, name)) for name in names)


def _save_settings(
    study: Study, excluded_sets: Collection[TraceSet] | None, changes: Settings
) -> None:
    _save(study, **changes)
    if excluded_sets is not None:
        excluded = [each.pk for each in excluded_sets]
        study.trace_sets.filter(pk__in=excluded, queued=True).update(queued=False)
        study.trace_sets.filter(queued=False).exclude(pk__in=excluded).update(queued=True)


def describe_trace_set(*, access: Access, name: str, **changes: Unpack[Description]) -> None:
    access.require(Role.RESEARCHER)
    _save(access.study.trace_sets.get(name=name), **changes)


def mark_practice(*, access: Access, case_ids: Collection[str], practice: bool) -> int:
    """Returns how many of the cases now are as asked. Only one with gold can be marked."""
    access.require(Role.RESEARCHER)
    cases = access.study.cases.filter(public_id__in=case_ids)
    return (cases.filter(status=Status.GOLD) if practice else cases).update(practice=practice)


def _save(row: Model, **changes: object) -> None:
    for column, value in changes.items():
        setattr(row, column, value)
    try:
        row.clean_fields()
    except ValidationError as error:
        row.refresh_from_db()
        column, [cause, *_] = next(iter(error.message_dict.items()))
        raise Refused(f"{column}: {cause}") from None
    row.save(update_fields=changes)
