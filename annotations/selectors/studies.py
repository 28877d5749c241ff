"""A study's guideline, trace sets, imports and deletions."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from annotations.core.display.marking import DatedText, Marked, Marker
from annotations.core.errors import Refused
from annotations.core.importing.files import storable
from annotations.core.labelling.guideline import Tag, read_tags
from annotations.models import Deletion, Guideline, Source, Study, TraceSet
from annotations.models.studies import HELD_FOR
from annotations.selectors.prepared import Prepared


@Prepared
def study_named(*, slug: str) -> QuerySet[Study]:
    return Study.objects.filter(slug=slug)


def guideline_version(study: Study) -> int:
    return max(tags_by_version(study))


def tags_by_version(study: Study) -> dict[int, dict[str, Tag]]:
    return {version: read_tags(tags or "") for version, tags in _versions(study=study.pk)}


@Prepared
def _versions(*, study: int) -> QuerySet[Guideline, tuple[int, str | None]]:
    return Guideline.objects.filter(study=study).values_list("version", KT("content__tags"))


def guideline_changes(study: Study, known: int) -> list[tuple[str, Marked]]:
    """The parts of the guideline that have changed since that version."""
    old, new = study.guidelines.get(version=known).text.parts(), study.guidelines.latest().text
    return [
        (title, Marker([], aids=False).diff(DatedText(old[title]), DatedText(words)))
        for title, words in new.parts().items()
        if words != old[title]
    ]


def round_names(study: Study) -> dict[int, str]:
    return dict(study.closed_rounds.values_list("number", "name")) | {study.round: study.round_name}


def labels_set_aside(study: Study) -> QuerySet[Any]:
    """Each `SetAside` that has not been wholly undone, with the `count` of its labels."""
    count = Count("labels", filter=Q(labels__is_check=False))
    return study.set_aside.annotate(count=count).filter(count__gt=0).order_by("pk")


def find_trace_set(study: Study, name: str) -> TraceSet:
    if trace_set := study.trace_sets.filter(name=storable(name)).first():
        return trace_set
    known = ", ".join(study.trace_sets.values_list("name", flat=True)) or "none"
    raise Refused(f"The study {study.slug!r} has no trace set {name!r}. Its sets: {known}.")


def imports_of(study: Study) -> QuerySet[Source]:
    return study.sources.filter(published=True).select_related("imported_by").order_by("pk")


def find_import(study: Study, number: str) -> Source:
    if number.isdecimal() and (source := imports_of(study).filter(pk=int(number)).first()):
        return source
    raise Refused(f"The study {study.slug!r} has no import {number!r} (memeval imports STUDY).")


def held_deletions() -> QuerySet[Deletion]:
    """The latest comes first."""
    held = Deletion.objects.filter(state=Deletion.State.HELD)
    return held.filter(created_at__gt=timezone.now() - HELD_FOR).order_by("-pk")


@Prepared
def seen_before_deletions(*, slug: str) -> QuerySet[Deletion, list[object]]:
    held = Deletion.objects.filter(study_slug=slug, state=Deletion.State.HELD)
    return held.values_list("context__seen", flat=True)


def held_under(slug: str) -> QuerySet[Deletion]:
    if held := held_deletions().filter(study_slug=storable(slug)):
        return held
    raise Refused(
        f"Nothing that was deleted from {slug!r} is held. Deletions are held for 30 days."
    )


def deleted_studies(user: User) -> QuerySet[Deletion]:
    """Those that the person ran."""
    whole = held_deletions().filter(context__whole_study=True)
    return whole if user.is_superuser else whole.filter(researchers=user)
