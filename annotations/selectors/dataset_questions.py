"""Joining cases to the questions of the datasets in their study."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotations.core.identity import question_key
from annotations.core.importing.dialogues.entries import EVIDENCE, Evidence
from annotations.core.importing.traces.results.options import Dataset, KnownQuestion
from annotations.models import Case, DatasetQuestion
from annotations.selectors.prepared import Prepared


class Candidate(NamedTuple):
    dialogue_id: int
    dialogue_key: str
    position: int
    evidence_json: str

    @property
    def evidence(self) -> Evidence:
        return EVIDENCE.validate_json(self.evidence_json)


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


def choose(case: Case, candidates: list[Candidate], question_id: str = "") -> Candidate | None:
    """Words that occur twice are told apart by id or by position, and otherwise not guessed at."""
    named = [each for each in candidates if each.dialogue_key in (question_id, case.source_key)]
    placed = [each for each in named or candidates if each.position == position_of(case)]
    best = placed or named or candidates
    return best[0] if len({(each.dialogue_id, each.evidence_json) for each in best}) == 1 else None


def position_of(case: Case) -> int | None:
    """The question's place in its conversation, where the key is MemEval's."""
    _, separator, suffix = case.source_key.rpartition("_")
    return int(suffix) if separator and suffix.isdecimal() else None


def known_questions(slug: str) -> Dataset:
    """What the study's datasets say of each of their questions."""
    rows = DatasetQuestion.objects.filter(
        study__slug=slug, source__published=True, known__isnull=False
    )
    known = defaultdict(list)
    for key, fields in rows.order_by("pk").values_list("question_key", "known"):
        known[key].append(KnownQuestion._make(fields or ()))
    return dict(known)
