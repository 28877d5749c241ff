"""The memories that a set knows for one case's dialogue."""

from collections.abc import Collection
from functools import lru_cache

from annotations.core.batches import batches
from annotations.core.facts.whole_memory import PREFIX, WholeMemory
from annotations.core.same_question import question_key
from annotations.models import Case, DatasetQuestion, StoredTrace
from annotations.selectors.dialogues import dataset_question_of
from annotations.selectors.records import load_record, load_records

FORMER = "Earlier trace:"
"""It begins a citation whose entry has left the trace. The entry's words follow."""
FORMER_LENGTH = 500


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
