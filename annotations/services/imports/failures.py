"""Finding the case of a question that failed in one import and is answered in another."""

from collections.abc import Mapping

from django.db.models import Q

from annotations.core.importing.traces.failures import marks_of
from annotations.core.labelling.settlement import Status
from annotations.core.records import CaseRecord
from annotations.models import Case, TraceSet
from annotations.selectors.records import stored_records


def counterparts(trace_set: TraceSet, arriving: Mapping[str, CaseRecord]) -> dict[str, str]:
    """For records whose public id no case has, the public id of the case that they belong to.

    A failure may lack its question, and a file of retries has positions of its own.
    """
    if not trace_set.published:
        return {}
    known = Case.with_hidden.filter(public_id__in=arriving).values_list("public_id", flat=True)
    new = {key: arriving[key] for key in arriving.keys() - set(known)}
    cases = Case.objects.filter(study=trace_set.study_id, trace_set=trace_set)
    if all(record.answered for record in new.values()):
        cases = cases.filter(status=Status.FAILED)
    alike = Q(source_key__in=[each.id for each in new.values()])
    alike |= Q(question__in=[each.question for each in new.values()])
    candidates = list(cases.filter(alike).exclude(public_id__in=arriving).order_by("pk"))
    held = dict(
        zip((case.public_id for case in candidates), stored_records(candidates), strict=True)
    )
    return dict(_pairs(held, new)) | {ours: theirs for theirs, ours in _pairs(new, held)}


def _pairs(one: Mapping[str, CaseRecord], other: Mapping[str, CaseRecord]) -> list[tuple[str, str]]:
    """The id of each answer among the other records, with that of its failure among the first."""
    failures = {marks_of(each)[0]: key for key, each in one.items() if not each.answered}
    pairs = []
    for key, record in sorted(other.items()):
        if record.answered and (marks := [each for each in marks_of(record) if each in failures]):
            pairs.append((key, failures.pop(marks[0])))
    return pairs
