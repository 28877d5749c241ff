"""How far each case's facts came: as a run stored it, or else by following them now."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from zlib import crc32

from django.core.cache import caches
from django.db.models import Case as Switch
from django.db.models import Expression, TextField, When
from django.db.models.functions import Cast, JSONArray

from annotations.core.batches import batches
from annotations.core.importing.dialogues.entries import digest
from annotations.models import Case, Source, Study
from annotations.selectors.records import load_records
from diagnostics.core.diagnosis import FactSurvival, Retrieval
from diagnostics.core.evaluators import tracer
from diagnostics.core.report.rows import Facts, ReportCase
from diagnostics.models import StoredFate

MOST_TRACED_FOR_A_PAGE = 1000
MOST_UNTRACED = 10_000
"""With more cases without a trace, only a run works out the traits of their facts."""
Traces = Mapping[int, tuple[int, int, str]]
"""By case: its trace's import, what that records, and its dialogue."""
NO_TRACE = 0, 0, ""


def packed(*columns: str | Expression) -> Cast:
    """Columns as one text. Most rows repeat another's, so that few texts need to be decoded."""
    return Cast(JSONArray(*columns), TextField())


def fate_basis(study: Study) -> int:
    """What a stored `FactSurvival` depends on beside the trace: the rules and the evidence."""
    datasets = study.sources.filter(kind=Source.Kind.DIALOGUES, published=True).order_by("pk")
    basis = [tracer.VERSION, *FactSurvival._fields, *datasets.values_list("pk", flat=True)]
    return crc32(repr(basis).encode()) >> 1


class FactReader:
    """It serves as `Rows.facts`."""

    def __init__(
        self, study: Study, traces: Traces, cases: Sequence[ReportCase], may_run_long: bool
    ) -> None:
        self.study, self.traces, self.may_run_long = study, traces, may_run_long
        self.few_untraced = sum(not case.recorded for case in cases) <= MOST_UNTRACED
        self.basis = fate_basis(study)

    def __call__(self, own: Sequence[ReportCase], in_detail: Sequence[ReportCase]) -> Facts | None:
        found = self._stored(own[0].trace_set, in_detail)
        missing = [c for c in own if c.id not in found and (c.recorded or self.few_untraced)]
        traced = sum(bool(case.recorded) for case in missing)
        if traced > MOST_TRACED_FOR_A_PAGE and not self.may_run_long:
            return None
        found |= self._followed({c.id: self.traces.get(c.id, NO_TRACE)[0] for c in missing})
        return found

    def _stored(self, trace_set: str, in_detail: Sequence[ReportCase]) -> dict[int, FactSurvival]:
        """It no longer holds for a case whose trace is now from another import."""
        stored = StoredFate.objects.filter(basis=self.basis)
        of_set = stored.filter(case__trace_set__in=self.study.trace_sets.filter(name=trace_set))
        missed_rank = Switch(When(retrieved=False, then="retrieval__0"))
        columns = "case", "trace_source", packed(*FactSurvival._fields[:-2], missed_rank)
        found = {
            case: _outline(text)
            for case, source, text in of_set.values_list(*columns).iterator()
            if self.traces.get(case, NO_TRACE)[0] == source
        }
        for batch in batches(sorted(case.id for case in in_detail if case.id in found), 900):
            rows = stored.filter(case__in=batch).values_list("case", "traits", "retrieval")
            for case, traits, retrieval in rows:
                found[case] = found[case]._replace(traits=traits, retrieval=Retrieval(*retrieval))
        return found

    def _followed(self, sources: Mapping[int, int]) -> dict[int, FactSurvival]:
        """What no run has stored is cached, so that the next page loads no trace."""
        key = f"survival:{digest(repr((self.study.created_at, self.basis, sources)))}"
        if found := dict(caches["default"].get(key, {})):
            return found
        for batch in batches(sorted(sources), 200):
            cases = list(Case.objects.filter(pk__in=batch))
            for case, record in zip(cases, load_records(cases), strict=True):
                found[case.pk] = tracer.survival_in(record)
        caches["default"].set(key, found, timeout=None)
        return found


@lru_cache(10_000)
def _outline(text: str) -> FactSurvival:
    followed, unfollowed, *steps, rank, hits, missed_rank = json.loads(text)
    # SQLite gives 0 or 1.
    stored, kept, retrieved = (None if step is None else bool(step) for step in steps)
    retrieval = Retrieval(missed_rank or 0)
    return FactSurvival(followed, unfollowed, stored, kept, retrieved, rank, hits, "", retrieval)
