import gzip
import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from annotations.core.errors import BadFile
from annotations.core.importing.kinds import open_label_files
from annotations.core.importing.labels import outcome_of, same_cell
from tests.large import calls

TABLE = "source_key,label,note\n0_1,1.1,Café\n0_2,correct,\n"
MEANT = [("0_1", "1.1", "Café"), ("0_2", "correct", "")]
RECORDS = [{"source_key": "0_1", "label": 1.1, "note": "Café"}, {"source_key": "0_2", "label": 0}]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = []
    for row in open_label_files([path], names=["f"])[0].entries:
        if isinstance(row, BadFile):
            raise row
        rows.append((row.source_key, row.assessment.outcome, row.assessment.note))
    return rows


def workbook(path, *rows):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.encode("utf-16-le"),
        gzip.compress(TABLE.encode()),
        TABLE.replace("\n", "\r\n\r\n"),
        TABLE.replace(",", ";").replace("1.1", "1,1"),
        "Second round, March\n,,\n" + TABLE.replace("source_key,label", "Source Key,LABEL"),
        TABLE.replace("1.1", "Critical information missing"),
        TABLE + TABLE.splitlines()[0],
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
    ],
    ids=range(12),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path / "labels", content) == MEANT


def test_a_workbook_is_read_from_the_sheet_that_has_the_header(tmp_path):
    rows = [["Round 2"], [], ["source_key", "label", "note"], ["0_1", 1.1, "Café"], ["0_2", 0]]
    assert read(workbook(tmp_path / "labels.xlsx", *rows)) == MEANT


def test_a_date_cell_is_named_as_the_cause(tmp_path):
    path = workbook(tmp_path / "labels.xlsx", ["source_key", "label"], ["0_1", date(2026, 2, 1)])
    with pytest.raises(BadFile, match=r"sheet Labels, row 2: .*turned into a date"):
        read(path)


@pytest.mark.parametrize("code", ["01.02.2026", "2/1/2026", "01. Feb", "1-Feb", "Feb-01", "46054"])
def test_a_code_that_became_a_date_is_not_guessed(code):
    with pytest.raises(ValueError, match="turned into a date"):
        outcome_of(code)


@pytest.mark.parametrize("code", ["2.3", "2,3", " 2.30", "2.3 Weakened", "memory weakened"])
def test_a_class_may_be_written_in_several_ways(code):
    assert outcome_of(code) == "2.3"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("key,verdict\na,1.1\n", "needs a column label"),
        ("Case;Diagnosis\nq3;1.1\n", "case_id or source_key; this file has neither"),
        ('Here you go:\n```json\n[{"source_key": "q3", "label": "1.1"}]\n```\n', "text above it"),
        ('Labels:\n\n[\n  {\n    "source_key": "q3",\n    "label": "1.1"\n  }\n]', "text above it"),
        ("source_key,label\n", "no rows"),
        ("source_key,label,run,strategy\na,1.1,first,tracer\n", "an evaluator's verdicts"),
        ("source_key,label,Label\na,1.1,1.2\n", "label occurs twice"),
        ("source_key,label\na,1,1\n", "line 2: it has more cells"),
        ("source_key,label\na,\n", "line 2: its label is empty"),
        ("source_key,label\na,2.3 Deleted\n", "different classes"),
        ("source_key,label\na,unjudgeable\n", "needs a reason"),
        ('source_key,label,note\na,1.1,"open\nb,1.2,\n', "line 2: a quotation mark"),
        (b"PK\x03\x04 and no more", "damaged"),
        ('{"0_1": {"qa_question": "Q", "qa_response": "", "labels": ["1.1", "4.2"]}}', "one label"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(tmp_path, content, message):
    with pytest.raises(BadFile, match=message):
        read(tmp_path / "labels", content)


@pytest.mark.parametrize(
    ("cell", "text", "same"),
    [
        ("2022", "2022.", True),
        ("03-May-23", "3 May, 2023", True),
        ("?ód?", "Łódź", True),
        ("04-May-23", "3 May, 2023", False),
        ("2023", "2022.", False),
    ],
)
def test_a_response_is_recognised_after_a_spreadsheet_rewrote_it(cell, text, same):
    assert same_cell(cell, text) is same


@settings(max_examples=60)
@given(st.integers(0, len(TABLE)), st.binary(max_size=8) | st.text('",;\n{[\0').map(str.encode))
def test_a_damaged_table_is_read_or_refused(tmp_path, at, noise):
    try:
        rows = read(tmp_path / "labels", TABLE.encode()[:at] + noise + TABLE.encode()[at:])
    except BadFile as refusal:
        rows = [refusal]
    assert rows


def seconds_in(path, written, delimiter=","):
    path.write_text(delimiter.join(["source_key", "label", "seconds\n0_1", "1.1", f'"{written}"']))
    [row] = open_label_files([path])[0].entries
    return row if isinstance(row, BadFile) else row.seconds


@pytest.mark.parametrize(
    "written", ["1,250.25", "1.250,25", "1 250,25", "1\u202f250.25", "1'250.25", "1250,25"]
)
def test_seconds_may_have_their_thousands_marked(tmp_path, written):
    assert seconds_in(tmp_path / "f", written) == 1250.25


def test_a_lone_comma_before_three_digits_is_read_only_where_it_is_clear(tmp_path):
    assert "write 1250 or 1.250" in str(seconds_in(tmp_path / "f", "1,250"))
    assert seconds_in(tmp_path / "f", "1,250", ";") == seconds_in(tmp_path / "f", "1.250") == 1.25
    assert seconds_in(tmp_path / "f", "1,250,000") == 1_250_000


def test_a_wide_workbook_costs_no_work_for_its_empty_cells(tmp_path):
    def work(column):
        rows = [{1: f"0_{n}", 2: "1.1", column: "x"} for n in range(50)]
        path = workbook(tmp_path / "f", {1: "source_key", 2: "label", column: "remark"}, *rows)
        return calls(lambda: read(path))

    assert work(2000) < 2 * work(3)
