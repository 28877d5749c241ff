"""Readers of label files: MemEval's own, and tables as people and spreadsheets save them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.comparison import quoted, same_text
from annotations.core.importing.dialogues.entries import reference
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse, read_each
from annotations.core.importing.files.items import at, first_fields
from annotations.core.importing.files.sheets import (
    TOO_MANY_CELLS,
    SheetRow,
    cell_text,
    is_json,
    is_workbook,
    refuse_text_above_json,
    table_rows,
)
from annotations.core.importing.inputs import ConflictingEntry, InputFile
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.guideline import NOTHING, plain
from annotations.core.labelling.settlement import Resolution
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.core.trace import Value

NUMBER = re.compile(r"-?\d{1,15}(?:\.\d*)?")
REWRITTEN_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?:\d\d?-)?[A-Za-z]{3}-\d\d")
TYPED_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y")
ROWS_SAMPLED = 200
PUBLISHED_LABELS = "MemEval expert labels"
CODE = re.compile(r"(\d)[.,](\d)0*(?:\s*[\s:–—-]\s*(\D.*)|\s*\((\D.*)\))?")
MONTH = "(?:jan|feb|m[aä]r|apr|avr|fév|ene|abr)[a-zé]*"
DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?:[ t].*)?|\d\d?[-/]\d\d?|0\d\.0\d\.?|4\d{{4}}(?:\.0)?"
    rf"|\d\d?[-./ ]+{MONTH}\b.*|{MONTH}[-./ ]+\d.*"
)

MARKS = {
    name: field.default == ()
    for name, field in Assessment.model_fields.items()
    if name not in ("outcome", "note", "citations")
}
"""A label's other fields, and whether each holds several values."""
TEXTS = ("source_key", "trace_set", "question", "category", "annotator", "round")
VERBATIM = ("response", "reference_answer", "biased_answer")
COLUMNS = (
    *("label", "case_id", "note", "rationale", "aids", "seconds", "resolution"),
    *("blind_label", "blind_stance", "blind_factors", *TEXTS, *VERBATIM, *MARKS),
)
BY_LETTERS = {name.replace("_", ""): name for name in COLUMNS}
REQUIRED = (("label",), ("source_key", "case_id"))
NO_HEADER = "a label table needs a column label, and a column case_id or source_key"
VERDICTS = "this file holds an evaluator's verdicts, which cannot stand in for people's labels"
GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.'’\s])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d*)?")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NAMES = {
    plain(name): outcome for outcome in Outcome for name in (outcome.short_name, outcome.full_name)
} | {"0": Outcome.CORRECT, "0_0": Outcome.CORRECT, "0_correct": Outcome.CORRECT}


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
    first: Assessment | None = None
    """The blind label, where it may have been another. Only its view is read."""
    blind: bool = True
    round: str = ""
    biased_answer: str = ""
    aids: bool | None = None
    seconds: float | None = None
    is_gold: bool = False
    """It is a row of a gold export."""
    file: str = ""
    place: str = ""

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


def outcome_of(written: str) -> Outcome:
    """Raises ValueError, in words for the person who wrote it."""
    if not (text := written.strip().lstrip("'").casefold()):
        raise ValueError("its label is empty; a response that is right takes the label correct")
    if named := NAMES.get(plain(text)):
        return named
    if (code := CODE.fullmatch(text)) and f"{code[1]}.{code[2]}" in FAULTS:
        outcome = Outcome(f"{code[1]}.{code[2]}")
        if NAMES.get(plain(code[3] or code[4] or ""), outcome) is not outcome:
            raise ValueError(f"in {quoted(written)}, the code and the name are different classes")
        return outcome
    if DATE.fullmatch(text):
        raise ValueError(
            f"{quoted(written)} looks like a code that a spreadsheet turned into a date, and day "
            "and month cannot be told apart; format the column as text and enter the code again"
        )
    raise ValueError(
        f"{quoted(written)} is no label; use correct, unjudgeable or one of {', '.join(FAULTS)}"
    )


def column_of(heading: str) -> str | None:
    return BY_LETTERS.get(plain(heading).replace("_", ""))


def missing_columns(headings: Iterable[str]) -> list[str]:
    columns = set(map(column_of, headings))
    return [" or ".join(names) for names in REQUIRED if columns.isdisjoint(names)]


def is_header(headings: Iterable[str]) -> bool:
    return not missing_columns(headings)


def is_verdicts(headings: Iterable[str]) -> bool:
    """An evaluator's output has labels too, and must not pass for people's."""
    names = set(map(plain, headings))
    return "conv_id_question_id" in names or {"run", "strategy"} <= names


def label_row(
    cells: Mapping[str, str], file: str, place: str, *, decimal_comma: bool = False
) -> LabelRow | BadFile:
    """`cells` is keyed by the names in COLUMNS."""

    def text(column: str) -> str:
        return cells.get(column, "").strip()

    def word(column: str) -> str:
        return "" if (found := plain(text(column))) in NOTHING else found

    def words(column: str) -> list[str]:
        return [each for each in map(plain, re.split("[|,;]", text(column))) if each not in NOTHING]

    given: dict[str, Any] = {name: text(name) for name in TEXTS}
    given |= {name: cells[name] for name in VERBATIM if name in cells}
    marks = {name: words(name) if several else word(name) for name, several in MARKS.items()}
    # A blind column that the table lacks is taken to say the same as the present one.
    blind: dict[str, object] = {}
    if word("blind_stance") or ("blind_stance" in cells and word("blind_label")):
        blind["stance"] = word("blind_stance")
    if "blind_factors" in cells:
        blind["factors"] = words("blind_factors")
    note = cells.get("rationale") or cells.get("note")
    try:
        said = Assessment.checked(outcome=outcome_of(text("label")), note=note, **marks)
        outcome = outcome_of(text("blind_label")) if word("blind_label") else said.outcome
        first = None
        if blind or outcome is not said.outcome:
            first = Assessment.checked(**dict(said) | blind).model_copy(update={"outcome": outcome})
        return LabelRow(
            said,
            **given,
            case_id=text("case_id").lower(),
            first=first,
            blind=not (text("round") and cells.get("blind_label") == ""),
            aids=TRUTHS.get(word("aids")),
            seconds=_seconds(text("seconds"), decimal_comma) if word("seconds") else None,
            is_gold=word("resolution") in tuple(Resolution),
            file=file,
            place=place,
        )
    except (ValueError, Refused) as error:
        return BadFile(file, place, str(error))


def _seconds(written: str, decimal_comma: bool) -> float:
    if not decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", written):
        raise ValueError(
            f"seconds: the comma in {quoted(written)} may mark thousands or decimals; write "
            f"{written.replace(',', '')} or {written.replace(',', '.')}"
        )
    number = written
    if (grouped := GROUPED.fullmatch(written)) and not re.fullmatch(r"\d+[.,]\d+", written):
        number = written.replace(grouped["mark"], "")
    number = number.replace(",", ".")
    if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", number) and math.isfinite(float(number)):
        return float(number)
    raise ValueError(f"seconds: {quoted(written)} is not a number of seconds")


def is_label_table(source: UserFile) -> bool:
    """Half a header will do for a table that is too narrow for results or names a fault."""
    if is_json(source):
        return False
    if any(table_rows(source.quietly(), is_header)):
        return True
    rows = list(islice(_under_half_a_header(source), ROWS_SAMPLED))
    header = rows[0].cells if rows else {}
    columns = [n for n, heading in header.items() if plain(heading) in ("label", "outcome")]
    for cell in (row.cells.get(n, "") for row in rows for n in columns):
        with suppress(ValueError):
            if outcome_of(cell) in FAULTS:
                return True
    return sum(bool(heading.strip()) for heading in header.values()) == 2


def _under_half_a_header(source: UserFile) -> Iterator[SheetRow]:
    return table_rows(source.quietly(), lambda row: len(row) > len(missing_columns(row)) == 1)


def open_labels(source: UserFile) -> InputFile[LabelRow]:
    if not is_json(source):
        name = f"label table ({'xlsx' if is_workbook(source) else 'CSV'})"
        return InputFile.of(source, name, _table(source))
    fields = first_fields(source)
    if is_verdicts(fields):
        raise source.bad(VERDICTS)
    if not is_published(fields) and "label" not in map(column_of, fields):
        raise source.bad(
            "its first record has no label; import traces as traces (memeval import_traces) and "
            "datasets as dialogues (memeval import_dialogues)"
        )
    name = PUBLISHED_LABELS if is_published(fields) else "label table (JSON)"
    return InputFile.of(source, name, read_each(json_items(source), _record))


def _record(item: Item) -> LabelRow | BadFile:
    if not isinstance(item.value, dict):
        return item.bad("expected an object")
    if is_published(item.value):
        return _published_row(item)
    given = {column_of(name): value for name, value in item.value.items() if value is not None}
    cells = {column: cell_text(value) for column, value in given.items() if column}
    return label_row({"source_key": item.key or ""} | cells, item.file, item.place)


def _table(source: UserFile) -> Iterator[LabelRow | BadFile]:
    columns: dict[str, int] = {}
    has_rows, last = False, 0
    for row in table_rows(source, is_header):
        texts = row.cells.values()
        if row.is_header or ("label" in map(str.casefold, texts) and is_header(texts)):
            columns, last = _columns(source, row), max(row.cells)
        elif row.overflows(last):
            has_rows = True
            yield source.bad(TOO_MANY_CELLS, row.place)
        elif not _is_remark(texts):
            cells = {name: row.cells.get(n, "") for name, n in columns.items() if n < row.width}
            has_rows = True
            yield label_row(cells, source.name, row.place, decimal_comma=row.delimiter == ";")
    if not columns:
        if half := next(_under_half_a_header(source), None):
            cause = f"the header has no column {missing_columns(half.cells.values())[0]}"
            raise source.bad(f"{cause}; {NO_HEADER}, so rename or add one", half.place)
        refuse_text_above_json(source)
        raise source.bad(f"{NO_HEADER}; this file has neither, so rename or add them")
    if not has_rows:
        raise source.bad("the table has a header and no rows")


def _columns(source: UserFile, header: SheetRow) -> dict[str, int]:
    if is_verdicts(header.cells.values()):
        raise source.bad(VERDICTS)
    columns: dict[str, int] = {}
    for n, heading in header.cells.items():
        if (column := column_of(heading)) and columns.setdefault(column, n) != n:
            raise source.bad(f"the column {column} occurs twice", header.place)
    return columns


def _is_remark(cells: Iterable[str]) -> bool:
    """An empty row, or one cell that is a comment or a Markdown fence."""
    filled = [cell for cell in cells if cell.strip()]
    return not filled or (len(filled) == 1 and filled[0].startswith(("#", "```")))


class Published(Value):
    question: str = at("qa_question")
    reference_answer: str = at("qa_answer", default="")
    response: str = at("qa_response")
    category: str = at("qa_category", default="")
    labels: tuple[Annotated[str, AfterValidator(outcome_of)], ...]


def is_published(fields: Fields) -> bool:
    return "labels" in fields and "qa_question" in fields


def _published_row(item: Item) -> LabelRow:
    given = dict(parse(Published, item))
    outcome, *others = set(given.pop("labels")) or {Outcome.CORRECT}
    if others:
        raise item.bad("a case takes one label, that of its earliest fault", "labels")
    if outcome is Outcome.UNJUDGEABLE:
        raise item.bad("this format has no room for an unjudgeable case's reason", "labels")
    given.update(source_key=item.key or "", file=item.file, place=item.place)
    return LabelRow(Assessment(outcome=outcome), **given)
