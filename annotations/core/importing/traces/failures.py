"""What MemEval's runners write in the place of a case when the run fails."""

from annotations.core.importing.files import Item
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.format import Fields, Format

LONGEST_REASON = 300


class FailedRun(Notice):
    """A question that the system gave no answer to."""


def matches(fields: Fields) -> bool:
    return (
        bool(fields.get("error"))
        and "reference_answer" not in fields
        and any(name in fields for name in ("qa_question", "question_id", "record_id"))
    )


def failed_run(item: Item, subject: object, error: object) -> Notice:
    reason = " ".join(str(error).split())[:LONGEST_REASON]
    what = f"the run failed on {subject}" if subject else "the run failed here"
    return FailedRun.about(item, f"{what}, so there is no case ({reason})")


def read(item: Item) -> Notice:
    subject = item.value.get("record_id") or item.value.get("question_id")
    if isinstance(subject, str) and subject.endswith("_error"):
        subject = f"the whole of conversation {subject.removesuffix('_error')}"
    return failed_run(item, subject, item.value["error"])


FAILURES = Format("MemEval failure records", matches, read)
