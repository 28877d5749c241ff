"""The fate of each case's facts. Runs store it, so that a report need not follow them again."""

from collections.abc import Mapping
from zlib import crc32

from annotations.core.batches import batches
from annotations.models import Case, Source, Study
from annotations.selectors.records import load_records
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.tracer import survival_in
from diagnostics.models import StoredFate


def fate_basis(study: Study) -> int:
    """What a fate depends on beside the trace: the tracer's rules, and the datasets' evidence."""
    datasets = study.sources.filter(kind=Source.Kind.DIALOGUES, published=True).order_by("pk")
    basis = [tracer.VERSION, *FactSurvival._fields, *datasets.values_list("pk", flat=True)]
    return crc32(repr(basis).encode()) >> 1


def fates_of(
    study: Study, trace_set: str, sources: Mapping[int, int], most: int | None
) -> dict[int, FactSurvival] | None:
    """`sources` has the import of each case's trace. None if over `most` must be worked out."""
    stored = StoredFate.objects.filter(
        case__trace_set__in=study.trace_sets.filter(name=trace_set), basis=fate_basis(study)
    )
    fates = {
        case: FactSurvival._make(fate)
        for case, source, *fate in stored.values_list("case", "trace_source", *FactSurvival._fields)
        if sources.get(case) == source
    }
    missing = sources.keys() - fates.keys()
    if most is not None and len(missing) > most:
        return None
    for batch in batches(sorted(missing), 200):
        cases = list(Case.objects.filter(pk__in=batch))
        fates |= {
            case.pk: survival_in(each)
            for case, each in zip(cases, load_records(cases), strict=True)
        }
    return fates
