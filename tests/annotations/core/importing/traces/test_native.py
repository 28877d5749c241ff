import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.core.importing.kinds import open_trace_files
from annotations.core.records import CaseRecord, Expected, Setup
from annotations.core.trace import Event, Hit, Memory, Operation, Speaking, Trace, Turn
from tests.annotations.core.importing.traces.examples import cases
from tests.real_data import ROOT
from tests.samples import TRACE_FILES, read_traces

LEAST = {"id": "q1", "question": "Year?", "reference_answer": "2019", "response": "2019"}


def test_numbers_stand_for_text_and_nulls_for_fields_left_out(read):
    loose = LEAST | {"reference_answer": 2019, "category": 2.0, "trace": None, "trap_answer": None}
    assert read([loose]) == [CaseRecord(**LEAST, category="temporal")]


@pytest.mark.parametrize("score", [float("nan"), float("inf"), "NaN", None])
def test_a_score_that_is_no_number_is_left_out(read, score):
    [case] = read([LEAST | {"trace": {"retrieved": [{"text": "a", "score": score}]}}])
    assert case.trace.retrieved == (Hit(text="a"),)


def test_what_is_expected_follows_the_category_unless_it_is_stated(read):
    adversarial = LEAST | {"category": 5, "reference_answer": ""}
    found = read([adversarial, adversarial | {"id": "q2", "expected": "answer"}])
    assert [case.expected for case in found] == ["abstention", "answer"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference_answer": None}, "field reference_answer: it is missing or null"),
        ({"question": ""}, "field question: it is empty"),
        ({"reference_answer": ["a"]}, "field reference_answer: expected text, found a list"),
        (
            {"trace": {"memories": [{"id": "m", "events": [{"operation": "eat", "text": ""}]}]}},
            "field trace.memories[0].events[0].operation: input should be 'add', 'update'",
        ),
    ],
)
def test_a_bad_record_names_its_field_and_spares_the_others(read, change, message):
    error, case = read([LEAST | change | {"id": "q0"}, LEAST])
    assert str(error).startswith(f"traces.json: record 1, {message}")
    assert case.id == "q1"


def test_the_published_schema_is_the_models():
    published = json.loads((ROOT / "docs" / "trace.schema.json").read_bytes())
    assert published == CaseRecord.model_json_schema(), "write it anew, as docs/formats.md says"


def test_the_examples_in_the_manual_are_read(read):
    manual = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    examples = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", manual, re.DOTALL)]
    assert [len(case.trace.memories or ()) for case in read(examples)] == [0, 1, 1]


@pytest.mark.parametrize("path", TRACE_FILES, ids=lambda path: path.name)
def test_every_format_survives_being_written_as_native(read, path):
    original = cases(path.name)
    written = [case.model_dump(mode="json") for case in original]
    assert [case.model_dump(mode="json") for case in read(written)] == written


def some(things, least=0):
    return st.lists(things, min_size=least, max_size=2).map(tuple)


LETTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
TEXT = st.text(LETTERS, max_size=8)
NAME = st.text(LETTERS, min_size=1, max_size=8)
TURNS = st.builds(
    Turn,
    id=TEXT,
    text=st.none() | TEXT,
    role=st.none() | st.sampled_from(Speaking),
    extraction_recorded=st.booleans(),
)
EVENTS = st.builds(
    Event,
    operation=st.sampled_from(Operation),
    text=TEXT,
    previous_text=st.none() | TEXT,
    source_turns=some(TEXT),
    attributes=st.dictionaries(TEXT, TEXT, max_size=2),
    valid_to=TEXT,
)
HITS = st.builds(Hit, text=TEXT, rank=st.none() | st.integers(1), score=st.none() | st.floats())
CASES = st.builds(
    CaseRecord,
    id=NAME,
    question=NAME,
    reference_answer=TEXT,
    response=TEXT.filter(lambda text: not text.isspace()),
    category=st.sampled_from(["", "temporal", "adversarial"]),
    expected=st.sampled_from(Expected),
    setup=st.none() | st.builds(Setup, system=TEXT),
    trace=st.builds(
        Trace,
        evidence=st.none() | some(TURNS),
        memories=st.none() | some(st.builds(Memory, id=TEXT, events=some(EVENTS, 1))),
        updates_recorded=st.booleans(),
        retrieved=st.none() | some(HITS),
    ),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(some(CASES, 1))
def test_native_records_round_trip(tmp_path_factory, records):
    records = tuple(each.model_copy(update={"id": str(n)}) for n, each in enumerate(records))
    path = tmp_path_factory.getbasetemp() / "round-trip.jsonl"
    path.write_text("\n".join(record.model_dump_json() for record in records), encoding="utf-8")
    assert tuple(read_traces(path)) == records


def test_the_fields_that_are_ignored_are_named_once(tmp_path):
    trace = {"retrieved": [{"text": "a", "distance": 1}], "retreived": []}
    rows = [LEAST | {"id": f"q{n}", "trace": trace, "metadata": {"a": 1}} for n in range(150)]
    rows[-1] |= {"ticket": "T-77"}
    (path := tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [opened] = open_trace_files([path])
    [notice] = [each.message for each in opened.entries if not isinstance(each, CaseRecord)]
    assert notice.startswith(
        "these fields were ignored: ticket, trace.retreived, trace.retrieved.distance. To keep"
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "again", ['"id": "7"', '"id":7', r'"id": "\u0037"', '"error": "", "id": 7']
)
def test_a_rerun_replaces_its_row_however_its_id_is_written(tmp_path, again, line_end):
    asked = '"question": "Year?", "reference_answer": "2019", "trace": {}'
    rows = [('"id": "7"', "first"), ('"id": "8"', "other"), (again, "second")]
    lines = [f'{{{key}, {asked}, "response": "{response}"}}' for key, response in rows]
    (path := tmp_path / "own.jsonl").write_bytes(line_end.join(lines).encode())
    found = [each.response for each in read_traces(path) if isinstance(each, CaseRecord)]
    assert found == ["other", "second"]


def test_a_rerun_replaces_its_row_in_an_envelope_that_has_an_id(read):
    rows = [LEAST | {"response": response} for response in ("first", "second")]
    case, _notice = read({"id": "run-1", "records": rows})
    assert case.response == "second"
