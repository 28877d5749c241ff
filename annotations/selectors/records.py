"""The one way to load traces, joined to the questions of the datasets in their study."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from django.db.models import QuerySet

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.dialogues.evidence import Candidate, with_evidence
from annotations.core.importing.traces.results.mapping import Dataset, ReadingOptions
from annotations.core.records import ADVERSARIAL, CaseRecord, Expected, Setup
from annotations.core.same_question import question_key
from annotations.models import Case, DatasetQuestion, Doubt, StoredTrace, TraceSet
from annotations.selectors.prepared import Prepared

CORRECTED = "Corrected answer key"
"""The kind of doubt that a dataset's own later version gives."""


def load_records(cases: Sequence[Case]) -> list[CaseRecord]:
    """The cases' records in the same order, with evidence filled in from datasets."""
    records = list(map(with_evidence, stored_records(cases), candidates_of(cases)))
    prompt_of = cache(lambda key: TraceSet.with_hidden.get(pk=key).answer_prompt)
    for place, (case, record) in enumerate(zip(cases, records, strict=True)):
        # A probe is judged with its answer prompt, which may be known only for its set.
        lacking = record.biased_answer and not (record.setup and record.setup.answer_prompt)
        if lacking and (prompt := prompt_of(case.trace_set_id)):
            setup = (record.setup or Setup()).model_copy(update={"answer_prompt": prompt})
            records[place] = record.model_copy(update={"setup": setup})
    return records


def stored_records(cases: Sequence[Case]) -> list[CaseRecord]:
    """The records exactly as they were imported. A case without a trace has nothing recorded."""
    stored = dict(_traces(cases=[case.pk for case in cases]))
    return [
        CaseRecord.model_validate_json(stored[case.pk]) if case.pk in stored else bare_record(case)
        for case in cases
    ]


def stored_lines(cases: Sequence[Case]) -> list[str]:
    """The same as JSON, for a process that parses them itself."""
    stored = dict(_traces(cases=[case.pk for case in cases]))
    return [stored.get(case.pk) or bare_record(case).model_dump_json() for case in cases]


@Prepared
def _traces(*, cases: list[int]) -> QuerySet[StoredTrace, tuple[int, str]]:
    traces = StoredTrace.objects.filter(case__in=cases, source__published=True)
    return traces.values_list("case", "record")


def sets_with_errors(cases: QuerySet[Case]) -> set[int]:
    """The trace sets in which one of these cases has an error in the place of a response."""
    likely = cases.filter(trace__record__contains='"error":"')
    return {
        trace_set
        for trace_set in set(likely.values_list("trace_set", flat=True))
        if any(stored_records([case])[0].error for case in likely.filter(trace_set=trace_set))
    }


def load_record(case: Case) -> CaseRecord:
    return load_records([case])[0]


def bare_record(case: Case) -> CaseRecord:
    abstain = case.category == ADVERSARIAL and not case.reference_answer
    return CaseRecord(
        id=case.source_key,
        question=case.question,
        reference_answer=case.reference_answer,
        response=case.response,
        category=case.category,
        biased_answer=case.biased_answer,
        expected=Expected.ABSTENTION if abstain else Expected.ANSWER,
    )


def candidates_of(cases: Sequence[Case]) -> list[list[Candidate]]:
    """For each case, the datasets' questions that have its words. One query."""
    keys = [(case.study_id, question_key(case.question)) for case in cases]
    rows = _questions(
        studies=list({study for study, _ in keys}), keys=list({key for _, key in keys})
    )
    found = by_key((row[:2], Candidate(*row[2:])) for row in rows)
    return [sorted(found[key]) for key in keys]


@Prepared
def _questions(*, studies: list[int], keys: list[str]) -> QuerySet[DatasetQuestion, Any]:
    return DatasetQuestion.objects.filter(
        study__in=studies, question_key__in=keys, source__published=True
    ).values_list("study", "question_key", "dialogue", "dialogue__key", "position", "evidence")


def reading_options(
    study: str, records: str, paths: dict[str, str], right: Sequence[str]
) -> ReadingOptions:
    return ReadingOptions(records, paths, cache(partial(_known_questions, study)), right)


def _known_questions(slug: str) -> Dataset:
    """What the study's datasets say of each of their questions, with any corrections."""
    rows = DatasetQuestion.objects.filter(
        study__slug=slug, source__published=True, known__isnull=False
    )
    doubts = Doubt.objects.filter(study__slug=slug, source__published=True, kind=CORRECTED)
    corrected = {
        (d.question_key, d.reference_answer): d.suggested_answer for d in doubts.order_by("pk")
    }
    known = defaultdict(list)
    for key, fields in rows.order_by("pk").values_list("question_key", "known"):
        asked = KnownQuestion._make(fields or ())
        known[key].append(asked._replace(answer=corrected.get((key, asked.answer), asked.answer)))
    return dict(known)
