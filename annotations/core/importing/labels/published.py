"""MemEval's label files: `{key: {qa_question, qa_answer, qa_response, qa_category, labels}}`."""

from annotations.core.importing.files import Item, parse
from annotations.core.importing.labels.codes import outcome_of
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.importing.traces.format import Fields
from annotations.core.labelling.assessment import Assessment
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Value

FORMAT = "MemEval expert labels"


class Published(Value):
    qa_question: str
    qa_answer: str = ""
    qa_response: str
    qa_category: str = ""
    labels: tuple[str, ...]


def matches(fields: Fields) -> bool:
    return "labels" in fields and "qa_question" in fields


def read(item: Item) -> LabelRow:
    given = parse(Published, item)
    try:
        outcomes = {outcome_of(code) for code in given.labels} or {Outcome.CORRECT}
    except ValueError as error:
        raise item.bad(str(error), "labels") from None
    if len(outcomes) > 1:
        raise item.bad("a case takes one label, that of its earliest fault", "labels")
    if Outcome.UNJUDGEABLE in outcomes:
        raise item.bad("this format has no room for an unjudgeable case's reason", "labels")
    return LabelRow(
        Assessment(outcome=outcomes.pop()),
        source_key=item.key or "",
        question=given.qa_question,
        response=given.qa_response,
        reference_answer=given.qa_answer,
        category=given.qa_category,
        file=item.file,
        place=item.place,
    )
