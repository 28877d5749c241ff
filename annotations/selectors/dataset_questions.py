"""Joining cases to the questions of the datasets in their study."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.dialogues.evidence import Candidate
from annotations.core.importing.traces.results.options import Dataset
from annotations.core.same_question import question_key
from annotations.models import Case, DatasetQuestion, Doubt
from annotations.selectors.prepared import Prepared

CORRECTED = "Corrected answer key"
"""The kind of doubt that a dataset's own later version gives."""


def candidates_of(cases: Sequence[Case]) -> list[list[Candidate]]:
    """For each case, the datasets' questions that have its words. One query."""
    keys = [(case.study_id, question_key(case.question)) for case in cases]
    rows = _questions(
        studies=list({study for study, _ in keys}), keys=list({key for _, key in keys})
    )
    found = defaultdict(list)
    for row in rows:
        found[row[:2]].append(Candidate(*row[2:]))
    return [sorted(found[key]) for key in keys]


@Prepared
def _questions(*, studies: list[int], keys: list[str]) -> QuerySet[DatasetQuestion, Any]:
    return DatasetQuestion.objects.filter(
        study__in=studies, question_key__in=keys, source__published=True
    ).values_list("study", "question_key", "dialogue", "dialogue__key", "position", "evidence")


def known_questions(slug: str) -> Dataset:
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
