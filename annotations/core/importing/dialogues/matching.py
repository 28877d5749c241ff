"""Telling which of the datasets' questions a case asks."""

from collections.abc import Sequence
from typing import NamedTuple

from annotations.core.importing.dialogues.entries import EVIDENCE, Evidence
from annotations.core.importing.dialogues.evidence import completed
from annotations.core.records import CaseRecord


class Candidate(NamedTuple):
    dialogue_id: int
    dialogue_key: str
    position: int
    evidence_json: str

    @property
    def evidence(self) -> Evidence:
        return EVIDENCE.validate_json(self.evidence_json)


def choose(key: str, candidates: Sequence[Candidate], question_id: str = "") -> Candidate | None:
    """Words that occur twice are told apart by id or by position, and otherwise not guessed at."""
    named = [each for each in candidates if each.dialogue_key in (question_id, key)]
    placed = [each for each in named or candidates if each.position == position_of(key)]
    best = placed or named or candidates
    return best[0] if len({(each.dialogue_id, each.evidence_json) for each in best}) == 1 else None


def position_of(key: str) -> int | None:
    """The question's place in its conversation, where the key is MemEval's."""
    _, separator, suffix = key.rpartition("_")
    return int(suffix) if separator and suffix.isdecimal() else None


def with_evidence(record: CaseRecord, candidates: Sequence[Candidate]) -> CaseRecord:
    if question := choose(record.id, candidates, record.question_id):
        return record.model_copy(update={"trace": completed(record.trace, question.evidence)})
    return record
