"""Imports take turns in a study, and write rows that stay hidden until they are published."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.db import Error, transaction
from django.db.models import Model, ProtectedError, QuerySet
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.core.importing.inputs import InputFile
from annotations.models import Case, DialogueSession, Job, Source, StoredTrace, Study, TraceSet
from annotations.services.cases import publish_source
from annotations.services.jobs import Lease
from annotations.services.steps import TAKEN_OVER_AFTER, finish_steps, large_change_lock
from annotations.services.studies import create_study

DEFAULT_SET = "default"
ROWS_PER_DELETE = 1000


@contextmanager
def staging(slug: str, *, dry_run: bool = False) -> Iterator[Study]:
    """The study, created if need be, to one import at a time. For a dry run it may be unsaved.

    What is still hidden at the end is removed, and so is a new study that gained nothing.
    """
    if dry_run:
        yield Study.objects.filter(slug=slug).first() or _rehearse_study(slug)
        return
    with large_change_lock(slug):
        for changing in Study.objects.filter(changing=True, slug=slug):
            finish_steps(changing)
        existing = Study.objects.filter(slug=slug).first()
        study = existing or create_study(slug=slug)
        try:
            _purge(study)
            yield study
        finally:
            # Where the database itself has failed, the next import clears up.
            with suppress(Error):
                _purge(study)
                if not existing:
                    _drop_if_unused(study)


@contextmanager
def watched(study: Study) -> Iterator[None]:
    """For an import that takes seats. If its process dies, a worker gives them back at once."""
    due_at = timezone.now() + TAKEN_OVER_AFTER
    job = Job.objects.create(handler="dead-import", subject_id=study.pk, due_at=due_at)
    yield
    Job.objects.filter(pk=job.pk, state=Job.State.PENDING).delete()


def clear_up_import(lease: Lease, study_id: int) -> None:
    """Taking the study's turn waits for a living import, and clears up after a dead one."""
    for study in Study.objects.filter(pk=study_id):
        with large_change_lock(study.slug):
            _purge(study)


def stage_source(
    study: Study, kind: Source.Kind, input_file: InputFile[object], user: User | None
) -> Source:
    return Source.objects.create(
        study=study,
        kind=kind,
        name=PurePath(input_file.name).name[-255:],
        format=input_file.format,
        sha256=input_file.sha256(),
        imported_by=user,
    )


def publish_import(source: Source, *, adds: bool) -> int:
    """Returns the import's id. A file that comes again and `adds` nothing keeps its first id."""
    if not adds and (earlier := earlier_copy(source)):
        source.save()
        return earlier.pk
    publish_source(source=source)
    return source.pk


def earlier_copy(source: Source) -> Source | None:
    same = ("kind", "sha256", "records", "sets", "annotators")
    fields = {name: getattr(source, name) for name in same}
    return source.study.sources.filter(published=True, **fields).first()


def free_name(name: str, taken: QuerySet[Any], suffix: str = "", column: str = "name") -> str:
    """The name itself, or else with the suffix, or else with a number as well."""
    stem = name[: taken.model._meta.get_field(column).max_length - len(suffix) - 5] + suffix
    names = chain([name, stem], (f"{stem}-{number}" for number in count(2)))
    return next(each for each in names if not taken.filter(**{column: each}).exists())


def check_name(what: str, name: str | None, length: int) -> None:
    if name is not None and (len(name) > length or not name.isprintable()):
        raise Refused(f"A {what} is one line of at most {length} characters.")


def _rehearse_study(slug: str) -> Study:
    with transaction.atomic():
        create_study(slug=slug)
        transaction.set_rollback(True)
    return Study(pk=0, slug=slug)


def _purge(study: Study) -> None:
    finish_steps(study)
    for source in study.sources.filter(published=False):
        _delete(StoredTrace.objects.filter(source=source))
        _delete(Case.with_hidden.filter(source=source))
        _delete(DialogueSession.objects.filter(source=source))
        source.delete()
    TraceSet.with_hidden.filter(study=study, published=False).delete()


def _delete(rows: QuerySet[Model]) -> None:
    """In short transactions, so that annotators can save in between."""
    while batch := list(rows.values_list("pk", flat=True)[:ROWS_PER_DELETE]):
        rows.filter(pk__in=batch).only("pk").delete()


def _drop_if_unused(study: Study) -> None:
    if not (study.sources.exists() or study.memberships.exists()):
        with suppress(ProtectedError):
            study.delete()
