"""Imports take turns in a study, and write rows that stay hidden until they are published."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import PurePath
from typing import Any, TypedDict, TypeVar, Unpack

from django.contrib.auth.models import User
from django.db import Error, transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.inputs import ImportReport, InputFile, Notice
from annotations.models import Case, DialogueSession, Job, Source, StoredTrace, Study, TraceSet
from annotations.services.cases import publish_source
from annotations.services.jobs import Lease
from annotations.services.steps import (
    TAKEN_OVER_AFTER,
    commit_steps,
    finish_steps,
    give_way,
    keys_in_batches,
    large_change_lock,
)
from annotations.services.studies import create_study

DEFAULT_SET = "default"
ROWS_PER_DELETE = 200

Entry = TypeVar("Entry")


class Options(TypedDict, total=False):
    """What every kind of import takes."""

    user: User | None
    dry_run: bool
    skip_invalid: bool
    preview: ImportReport | None
    """The import is refused if it would do something else than this showed."""


@dataclass
class Staging:
    """One import of some files, from their reading to the moment at which they become visible."""

    study: Study
    user: User | None = None
    dry_run: bool = False
    skip_invalid: bool = False
    preview: ImportReport | None = None
    report: ImportReport = field(default_factory=ImportReport)
    sources: list[Source] = field(default_factory=list)
    adding: set[int] = field(default_factory=set)
    """The keys of the sources that bring something new."""

    def entries(self, input_file: InputFile[Entry], *, read_on: bool = False) -> Iterator[Entry]:
        """The sound ones. With `read_on`, it is the caller who refuses a file with bad ones."""
        for entry in input_file.entries:
            if isinstance(entry, Notice):
                self.report.note(entry)
            elif isinstance(entry, BadFile):
                (self.report.skip if read_on else self.reject)(entry)
            else:
                yield entry

    def reject(self, problem: BadFile) -> None:
        if not self.skip_invalid:
            raise problem
        self.report.skip(problem)

    def add_source(self, kind: Source.Kind, input_file: InputFile[object]) -> Source:
        """Hidden, and for a dry run unsaved. Count the `records` that it is given."""
        source = Source(study=self.study, kind=kind, imported_by=self.user)
        source.name, source.format = PurePath(input_file.name).name[-255:], input_file.format
        if not self.dry_run:
            source.sha256 = input_file.sha256()
            source.save()
            self.sources.append(source)
        return source

    def confirm(self) -> bool:
        """Call it once the report is complete. Returns whether there is anything to commit."""
        self.report.confirm(self.preview)
        return any(source.records for source in self.sources)

    def commit(self, also: Callable[[], object] = lambda: None) -> Counter[str]:
        """Publish the sources and any new sets in the transaction that commits the steps.

        `also` writes in that transaction. Returns what the steps counted.
        """
        with commit_steps(self.study) as counts:
            self.report.imports = [self._publish(each) for each in self.sources if each.records]
            also()
            TraceSet.with_hidden.filter(study=self.study, published=False).update(published=True)
        return counts

    def _publish(self, source: Source) -> int:
        """Returns the import's id. A file that comes again and adds nothing keeps its first id."""
        if source.pk not in self.adding and (earlier := earlier_copy(source)):
            source.save()
            return earlier.pk
        publish_source(source=source)
        return source.pk


@contextmanager
def staging(slug: str, **options: Unpack[Options]) -> Iterator[Staging]:
    """The study, created if need be, to one import at a time. For a dry run it may be unsaved.

    What is still hidden at the end is removed, and so is a new study that gained nothing.
    """
    if options.get("dry_run"):
        yield Staging(Study.objects.filter(slug=slug).first() or _rehearse_study(slug), **options)
        return
    with large_change_lock(slug):
        for changing in Study.objects.filter(changing=True, slug=slug):
            finish_steps(changing)
        existing = Study.objects.filter(slug=slug).first()
        study = existing or create_study(slug=slug)
        try:
            _purge(study)
            yield Staging(study, **options)
        finally:
            # Where the database itself has failed, the next import clears up.
            with suppress(Error):
                _purge(study)
                if not (existing or study.sources.exists() or study.memberships.exists()):
                    study.delete()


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
        for model in (StoredTrace, Case, DialogueSession):
            rows: QuerySet[Model] = QuerySet(model)
            for batch in keys_in_batches(rows.filter(source=source), ROWS_PER_DELETE):
                rows.filter(pk__in=batch).only("pk").delete()
                give_way()
        source.delete()
    TraceSet.with_hidden.filter(study=study, published=False).delete()
