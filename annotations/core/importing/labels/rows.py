"""One label from a file, before its case is found."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import same_text
from annotations.core.importing.dialogues.entries import reference
from annotations.core.importing.inputs import ConflictingEntry
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import View
from annotations.core.probes.marks import Stance
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome

NUMBER = re.compile(r"-?\d{1,15}(?:\.\d*)?")
REWRITTEN_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?:\d\d?-)?[A-Za-z]{3}-\d\d")
TYPED_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y")


@dataclass(frozen=True, slots=True)
class LabelRow:
    """Whatever is given of the question and the response must match the case."""

    assessment: Assessment
    case_id: str = ""
    source_key: str = ""
    trace_set: str = ""
    question: str = ""
    response: str | None = None
    reference_answer: str = ""
    category: str = ""
    annotator: str = ""
    blind_outcome: Outcome | None = None
    blind_marks: Assessment | None = None
    """Only its stance and factors are read."""
    blind: bool = True
    round: str = ""
    biased_answer: str = ""
    aids: bool | None = None
    seconds: float | None = None
    is_gold: bool = False
    """It is a row of a gold export."""
    file: str = ""
    place: str = ""

    @property
    def subject(self) -> str:
        return self.question or self.source_key or self.case_id

    @property
    def blind_view(self) -> View:
        marks = (self.blind_marks or self.assessment).view
        return marks._replace(outcome=self.blind_outcome or self.assessment.outcome)

    def fitted(self, *, probe: bool, evident: Stance | None) -> "LabelRow":
        """With its stances as they are stored on such a case. Raises `Refused`."""
        if not (probe or self.blind_marks or self.assessment.stance or self.assessment.factors):
            return self
        outcome = self.blind_outcome or self.assessment.outcome
        blind = (self.blind_marks or self.assessment).model_copy(update={"outcome": outcome})
        return replace(
            self,
            assessment=self.assessment.fitted(probe=probe, evident=evident),
            blind_marks=blind.fitted(probe=probe, evident=evident),
        )

    def bad(self, cause: str) -> BadFile:
        return BadFile(self.file, self.place, cause)

    def conflict(self, cause: str) -> ConflictingEntry:
        return ConflictingEntry(self.file, self.place, cause)

    def case(self) -> CaseRecord:
        """A case with no trace, for a label that has none to go to."""
        if not (self.source_key and self.question) or self.response is None:
            raise self.bad("creating its case needs a source_key, a question and a response")
        if len(self.source_key) > 200 or max(len(self.category), len(self.trace_set)) > 100:
            raise self.bad("a source_key holds 200 characters, a category or a trace_set 100")
        return CaseRecord(
            id=self.source_key,
            question=self.question,
            response=self.response,
            biased_answer=self.biased_answer,
            **reference(self.reference_answer, self.category),
        )


def same_cell(cell: str, text: str) -> bool:
    """Saving a table again rewrites bare numbers and dates, and in Windows-1252 loses letters."""
    if same_text(cell, text) or same_text(cell, text.encode("cp1252", "replace").decode("cp1252")):
        return True
    cell, text = cell.strip(), text.strip()
    if NUMBER.fullmatch(cell) and NUMBER.fullmatch(text):
        return float(cell) == float(text)
    if REWRITTEN_DATE.fullmatch(cell):
        rewritten = _date(cell, ("%Y-%m-%d", "%d-%b-%y", "%b-%y"))
        return rewritten is not None and rewritten == _date(text.replace(",", ""), TYPED_DATES)
    return False


def _date(text: str, layouts: tuple[str, ...]) -> datetime | None:
    for layout in layouts:
        with suppress(ValueError):
            return datetime.strptime(text, layout)  # noqa: DTZ007
    return None
