import codecs
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, UserFile, json_items

RECORDS = [{"id": "a", "text": "Zoë 🎻"}, {"id": "b", "text": "one\u2028line"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def items(tmp_path, content):
    path = tmp_path / "data"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(json_items(UserFile.at(path, name="upload.json")))


def values(tmp_path, content):
    return [item.value for item in items(tmp_path, content)]


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        "\n \n" + LINES.replace("\n", "\n\n\t\n"),
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        "\ufeff" + LINES.replace("\n", "\n\ufeff"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-le"),
        LINES.encode("utf-16-be"),
        codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"),
        LINES.encode("utf-32"),
        gzip.compress(LINES.encode("utf-16"), mtime=0),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps({"schema_version": "1.0", "note": "x", "records": RECORDS}),
        json.dumps({"records": RECORDS, "schema_version": "1.0"}),
        json.dumps({"conv-1": RECORDS[:1], "conv-2": [], "conv-3": RECORDS[1:]}),
        json.dumps({"0_0": RECORDS[0], "0_1": RECORDS[1]}),
        "\n".join(json.dumps({record["id"]: [record]}) for record in RECORDS),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_every_layout_and_encoding_gives_the_same_records(tmp_path, content):
    assert values(tmp_path, content) == RECORDS


def test_one_pretty_printed_record_is_not_taken_for_a_collection(tmp_path):
    record = {"turns": [{"id": 1}], "trace": {}, "id": "a"}
    assert values(tmp_path, json.dumps(record, indent=2)) == [record]


def test_items_know_their_place(tmp_path):
    assert items(tmp_path, '{"7": [1, 2]}')[1] == Item(2, "upload.json", "record 7_1", 1, "7", "2")
    assert items(tmp_path, "[1, 2]")[1].place == "record 2"
    assert items(tmp_path, '{"a": 1}\n\n{"a": 2}')[1].place == "line 3"


def test_nan_and_infinity_are_null_outside_text(tmp_path):
    assert values(tmp_path, '[NaN, -Infinity, "NaN"]') == [None, None, "NaN"]


@pytest.mark.parametrize(
    "content",
    [
        r'[{"k\u0000": ["a\u0000 \ud83d \ud83c\udfbb"]}]',
        '[{"k\0": ["a\0 \ud83d 🎻"]}]'.encode("utf-16", "surrogatepass"),
    ],
    ids=["escaped", "raw"],
)
def test_what_postgresql_cannot_store_is_replaced(tmp_path, content):
    assert values(tmp_path, content) == [{"k�": ["a� � 🎻"]}]


@pytest.mark.parametrize("bad", ['{"id": "x', "// a comment", '{"id": 1} {"id": 2}'])
def test_a_bad_line_spares_the_others(tmp_path, bad):
    first, _, _, last = found = items(tmp_path, f"{bad}\n{LINES}{bad}\n")
    assert [item.value for item in found[1:3]] == RECORDS
    assert first.place.startswith("line 1, column")
    assert last.place.startswith("line 4, column")
    assert "not valid JSON" in last.cause


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "upload.json: the file is empty"),
        ("id,label\n1,2\n", "line 1, column 1: this is not JSON"),
        ('[\n{"a": 1},\n{"a": "unfinished', "line 3, column 7: the JSON stops short"),
        ('{"0": [{"a": 1}', "the JSON stops short"),
        ('[\n{"a": 1}\n{"a": 2}]', "line 3, column 1: this is not valid JSON"),
        ('[{"a": 1},]', "line 1, column 11: this is not valid JSON"),
        ("[1] and so on", "more text follows the end"),
        ('[1,\n"Zoë"]'.encode("cp1252"), "line 2: the text is not valid UTF-8"),
        ('["ë'.encode()[:-1], "stops in the middle of a character"),
        (b"PK\x03\x04rest", "the archive is damaged or stops short"),
        (f"[{'9' * 5000}]", "too many digits"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    with pytest.raises(BadFile, match=message):
        items(tmp_path, content)


def test_a_place_is_right_far_into_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("annotations.core.importing.files.user_file.CHUNK_BYTES", 16)
    with pytest.raises(BadFile, match="line 41, column 91"):
        items(tmp_path, "[" + "1,\n" * 40 + "2, " * 30 + "oops, 3, 4, 5, 6, 7, 8]")


def test_a_missing_comma_is_not_taken_for_a_string_that_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("annotations.core.importing.files.limits.RECORD_CHARACTERS", 1000)
    with pytest.raises(BadFile, match="line 1, column 10: this is not valid JSON"):
        items(tmp_path, '[{"a": 1 "b": 2}' + ", {}" * 100_000 + "]")


def test_a_string_with_escaped_quotes_may_span_chunks(tmp_path):
    records = [{"text": 'say "hi" \\' * 50_000, "id": 10**30}] * 2
    assert values(tmp_path, json.dumps(records)) == records


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("k"), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(JSON, max_size=5), st.integers(4, 24), st.booleans())
def test_chunk_boundaries_change_nothing(tmp_path_factory, records, chunk, escaped):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("annotations.core.importing.files.user_file.CHUNK_BYTES", chunk)
        text = json.dumps(records, ensure_ascii=escaped, indent=1).replace("\n", "\r\n")
        assert values(tmp_path_factory.getbasetemp(), text) == records
