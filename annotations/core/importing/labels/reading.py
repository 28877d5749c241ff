"""Opening label files, whatever their format."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from annotations.core.errors import BadFile
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse, read_each
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.files.sheets import (
    TOO_MANY_CELLS,
    SheetRow,
    cell_text,
    is_json,
    is_workbook,
    refuse_text_above_json,
    table_rows,
)
from annotations.core.importing.inputs import InputFile
from annotations.core.importing.labels.columns import (
    NO_HEADER,
    VERDICTS,
    column_of,
    is_header,
    is_verdicts,
    label_row,
    missing_column,
    outcome_of,
)
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.guideline import plain
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.core.trace import Value

ROWS_SAMPLED = 200

PUBLISHED_LABELS = "MemEval expert labels"


def is_label_table(source: UserFile) -> bool:
    """Whether it is a table that no other kind of import could read."""
    if is_json(source):
        return False
    return any(table_rows(source.quietly(), is_header)) or _is_meant_as_labels(source)


def _is_meant_as_labels(source: UserFile) -> bool:
    """A table with half a header, if it is too narrow for results or names a class of fault."""
    rows = list(islice(_under_half_a_header(source), ROWS_SAMPLED))
    header = rows[0].cells if rows else {}
    columns = [n for n, heading in header.items() if plain(heading) in ("label", "outcome")]
    for cell in (row.cells.get(n, "") for row in rows for n in columns):
        with suppress(ValueError):
            if outcome_of(cell) in FAULTS:
                return True
    return sum(bool(heading.strip()) for heading in header.values()) == 2


def _under_half_a_header(source: UserFile) -> Iterator[SheetRow]:
    return table_rows(source.quietly(), lambda headings: bool(missing_column(headings)))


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
            cause = f"the header has no column {missing_column(half.cells.values())}"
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
    qa_question: str
    qa_answer: str = ""
    qa_response: str
    qa_category: str = ""
    labels: tuple[str, ...]


def is_published(fields: Fields) -> bool:
    return "labels" in fields and "qa_question" in fields


def _published_row(item: Item) -> LabelRow:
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
