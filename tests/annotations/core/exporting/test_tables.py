import csv
import io
import json
from itertools import islice

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from annotations.core.errors import Refused
from annotations.core.exporting.tables import (
    Table,
    csv_chunks,
    escape_formula,
    escape_xlsx,
    jsonl_chunks,
    unescape_formula,
    unescape_xlsx,
    xlsx_chunks,
)

TRICKY = st.lists(
    st.sampled_from([*"'=+-@ \t\r\n\",é\x00\x0b\u2028\uffff_", "_x000D", "_x005F_", "a"])
).map("".join)


def written(writer, *rows):
    return b"".join(writer(Table("t", [f"c{n}" for n in range(len(rows[0]))], rows)))


def cells(*row):
    return load_workbook(io.BytesIO(written(xlsx_chunks, row))).active[2]


def test_csv_is_rfc_4180_without_a_byte_order_mark():
    data = written(csv_chunks, ['é, "b"\nc', None, 0, -1.5, True])
    assert data.decode() == 'c0,c1,c2,c3,c4\r\n"é, ""b""\nc",,0,-1.5,true\r\n'


@pytest.mark.parametrize("text", ["=1+1", "+1", "- item", "@me", "\tx", "\rx", "  =1", "'=1"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert escape_formula(text) == "'" + text


@pytest.mark.parametrize("text", ["", "'tis", "1.1", "a=b", "'"])
def test_other_text_is_left_alone_both_ways(text):
    assert escape_formula(text) == unescape_formula(text) == text


@given(TRICKY)
def test_any_text_survives_csv(text):
    lines = io.StringIO(written(csv_chunks, [text, "end"]).decode(), newline="")
    assert unescape_formula(list(csv.reader(lines))[1][0]) == text


@given(TRICKY)
def test_json_lines_is_verbatim_with_one_row_a_line(text):
    [line] = written(jsonl_chunks, [text, None]).decode().splitlines()
    assert json.loads(line) == {"c0": text, "c1": None}


@given(TRICKY)
@example("_x000D\r")
def test_the_xlsx_escape_has_an_exact_inverse(text):
    assert unescape_xlsx(escape_xlsx(text)) == text


def test_xlsx_keeps_text_as_text():
    texts = ["=1+1", "#N/A", "1.1", "007", " padded ", "a\x00b\r\nc\uffff"]
    found = [(unescape_xlsx(cell.value), cell.data_type) for cell in cells(*texts)]
    assert found == [(text, "s") for text in texts]


def test_xlsx_keeps_numbers_as_numbers():
    assert [cell.value for cell in cells(0, 1.5, None, False)] == [0, 1.5, None, False]


def test_xlsx_refuses_text_that_it_would_have_to_cut():
    with pytest.raises(Refused, match=r"Row 2, c0: .* this has 32,768"):
        xlsx_chunks(Table("t", ["c0"], [["x" * 32_768]]))


@pytest.mark.parametrize("writer", [csv_chunks, jsonl_chunks])
def test_rows_are_read_only_as_chunks_are_asked_for(writer):
    rows = iter([[n] for n in range(10_000)])
    list(islice(writer(Table("t", ["n"], rows)), 2))
    assert next(rows)[0] < 1000
