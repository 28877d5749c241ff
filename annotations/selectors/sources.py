"""A study's trace sets and imports."""

from django.db.models import QuerySet

from annotations.core.errors import Refused
from annotations.core.importing.files import storable
from annotations.models import Source, Study, TraceSet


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
