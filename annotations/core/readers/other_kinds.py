"""Files that hold no traces, but that somebody may well try to import as traces."""

from annotations.core.readers.format import Fields

TRACE_FIELDS = ("id", "person1", "subjects", "speaker_1_memories")


def other_kind(fields: Fields) -> str | None:
    """What the record's file is and what to do with it, if it is a known kind without traces."""
    traced = any(name in fields for name in TRACE_FIELDS)
    if "conv_id_question_id" in fields or "diagnosis_mode" in fields:
        return "this file holds a judge's results, not traces; read it with import_verdicts"
    if ("labels" in fields or "label" in fields) and not traced:
        return "this file holds labels, not traces; read it with import_labels"
    if "conversation" in fields and "qa" in fields:
        return "this is the LoCoMo dataset, which has no responses; read it with import_dialogues"
    if "haystack_sessions" in fields and "hypothesis" not in fields:
        return (
            "this is the LongMemEval dataset, which has no responses; read it with "
            "import_dialogues, or give it to import_traces together with a hypotheses file"
        )
    if "golden_answer" in fields and "error_type" in fields:
        return "this is an audit of LoCoMo's reference answers, and holds no traces"
    if "person1" in fields and not any(name.startswith(("qa_", "error")) for name in fields):
        return (
            "this file holds memories but no questions; import the trace file that the same "
            "run wrote (its name lacks _memory)"
        )
    return None
