"""Files that hold no traces, but that somebody may well try to import as traces."""

from collections.abc import Iterable

from annotations.core.importing.traces.format import Fields
from annotations.core.importing.traces.results.names import field_of, plain

TRACE_FIELDS = ("id", "person1", "subjects", "speaker_1_memories", "hypothesis")


def is_result(names: Iterable[str]) -> bool:
    """A harness's record may have a `label` or an `error_type` of its own."""
    names = set(map(plain, names))
    ours = names & {"case_id", "source_key", "haystack_sessions", "conv_id_question_id"}
    return not ours and {"question", "response"} <= set(map(field_of, names))


def other_kind(fields: Fields) -> str | None:
    """What the record's file is and what to do with it, if it is a known kind without traces."""
    if is_result(fields):
        return None
    traced = any(name in fields for name in TRACE_FIELDS)
    if "conv_id_question_id" in fields or "diagnosis_mode" in fields:
        return (
            "this file holds a judge's results, not traces; they become a run, which only the "
            "command line can import (memeval import_verdicts)"
        )
    if ("labels" in fields or "label" in fields) and not traced:
        return "this file holds labels, not traces; import it as labels (memeval import_labels)"
    if "conversation" in fields and "qa" in fields:
        return (
            "this is the LoCoMo dataset, which has no responses; import it alone, as dialogues "
            "(memeval import_dialogues)"
        )
    if "memory_backend" in fields and "question" not in fields:
        return "this is the manifest of a MemEval run; name the run's folder instead"
    if "golden_answer" in fields and "error_type" in fields:
        return "this is an audit of LoCoMo's reference answers, and holds no traces"
    if "person1" in fields and not any(name.startswith(("qa_", "error")) for name in fields):
        return (
            "this file holds memories but no questions; import the trace file that the same "
            "run wrote (its name lacks _memory)"
        )
    return None
