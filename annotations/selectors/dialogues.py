"""A case's whole dialogue, the memories known of it, and what audits say about its question."""

from collections.abc import Collection
from functools import lru_cache

from django.db.models import QuerySet

from annotations.core.batches import batches
from annotations.core.facts.whole_memory import PREFIX, WholeMemory
from annotations.core.importing.comparison import same_text
from annotations.core.importing.dialogues.entries import UTTERANCES, Session
from annotations.core.importing.dialogues.evidence import Candidate, choose, find_turn, partners_of
from annotations.core.importing.traces.native import turns_of
from annotations.core.same_question import position_of, question_key
from annotations.core.trace import Turn
from annotations.models import Case, DatasetQuestion, Dialogue, DialogueSession, Doubt, StoredTrace
from annotations.selectors.prepared import Prepared
from annotations.selectors.records import candidates_of, load_record, load_records, stored_records

FORMER = "Earlier trace:"
"""It begins a citation whose entry has left the trace. The entry's words follow."""
FORMER_LENGTH = 500


def dialogue_of(case: Case) -> list[Turn] | None:
    """Every turn in order, each with its session and timestamp."""
    if own := stored_records([case])[0].dialogue:
        return list(turns_of(own))
    if not (question := dataset_question_of(case)):
        return None
    dialogue = Dialogue.objects.get(pk=question.dialogue_id)
    digests = [digest for _, _, digest in dialogue.sessions]
    stored = DialogueSession.objects.filter(study=dialogue.study_id, digest__in=digests)
    words = dict(stored.values_list("digest", "utterances"))
    return [
        turn
        for name, timestamp, digest in dialogue.sessions
        for turn in Session(name, timestamp, UTTERANCES.validate_json(words[digest])).turns()
    ]


def evidence_positions(case: Case) -> dict[str, int]:
    """Where each evidence entry of `load_record(case)`, such as `e1`, is in `dialogue_of(case)`."""
    record, turns = load_record(case), dialogue_of(case) or []
    trace, question = record.trace, None if record.dialogue else dataset_question_of(case)
    indexes = {(turn.id, turn.timestamp): index for index, turn in enumerate(turns)}
    partners = partners_of(trace.evidence or (), question.evidence if question else ())
    return {
        ref: indexes[found.id, found.timestamp]
        for (ref, turn), partner in zip(trace.cited_turns(), partners, strict=True)
        if (found := partner or find_turn(turn, turns))
    }


def doubts_about(case: Case) -> list[Doubt]:
    asked = _doubts(study=case.study_id, key=question_key(case.question))
    return [doubt for doubt in asked if is_about(doubt, case)]


def is_about(doubt: Doubt, case: Case) -> bool:
    """For a doubt with the case's words, which a trap can repeat with another reference answer."""
    return same_text(doubt.reference_answer, case.reference_answer) or (
        doubt.position is not None and doubt.position == position_of(case.source_key)
    )


@Prepared
def _doubts(*, study: int, key: str) -> QuerySet[Doubt]:
    doubts = Doubt.objects.filter(study=study, question_key=key, source__published=True)
    return doubts.order_by("pk")


def dataset_question_of(case: Case) -> Candidate | None:
    [candidates] = candidates_of([case])
    asked = stored_records([case])[0] if len(candidates) > 1 else None
    named = (asked.question_id or asked.dialogue_id) if asked else ""
    return choose(case.source_key, candidates, named)


def whole_memory(case: Case) -> WholeMemory:
    traces = StoredTrace.objects.filter(case__trace_set=case.trace_set_id, source__published=True)
    if dialogue := traces.filter(case=case).values_list("dialogue", flat=True).first():
        traces = traces.filter(dialogue=dialogue)
    else:
        traces = traces.filter(case__in=_asked_of_the_same_dialogue(case))
    return _gathered(tuple(traces.order_by("case").values_list("case", "digest")))


@lru_cache(maxsize=16)
def _gathered(traces: tuple[tuple[int, str], ...]) -> WholeMemory:
    """The digests are part of the key, so that nothing stale is kept."""
    cases = (list(Case.objects.filter(pk__in=dict(batch))) for batch in batches(traces, 200))
    return WholeMemory(record for batch in cases for record in load_records(batch))


def _asked_of_the_same_dialogue(case: Case) -> list[int]:
    if not (question := dataset_question_of(case)):
        return [case.pk]
    asked = DatasetQuestion.objects.filter(dialogue=question.dialogue_id)
    keys = set(asked.values_list("question_key", flat=True))
    cases = Case.objects.filter(trace_set=case.trace_set_id).values_list("pk", "question")
    return [case.pk] if len(keys) == 1 else [pk for pk, text in cases if question_key(text) in keys]


def cited_from_store(case: Case, refs: Collection[str]) -> dict[str, str]:
    """The text of everything cited that is outside the case's own trace."""
    return _stored_texts(case, refs) | {ref: ref for ref in refs if ref.startswith(FORMER)}


def _stored_texts(case: Case, refs: Collection[str]) -> dict[str, str]:
    if not (wanted := [ref for ref in refs if ref.startswith(PREFIX)]):
        return {}
    known = whole_memory(case).memories
    return {ref: known[ref].memory.events[-1].text for ref in wanted if ref in known}


def cited_texts(case: Case, refs: Collection[str]) -> dict[str, str]:
    """By reference, for those that lead to something."""
    return load_record(case).trace.entries() | _stored_texts(case, refs) if refs else {}
