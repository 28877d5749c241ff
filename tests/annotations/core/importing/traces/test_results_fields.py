"""Fields of a results file that resemble a verdict or the retrieved memories."""

import json

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import open_trace_files

CITIES = ["Porto", "Ghent", "Lille", "Leeds"]


@pytest.fixture
def entries(tmp_path):
    def read(content):
        path = tmp_path / "results"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        found = list(open_trace_files([path])[0].entries)
        notices = " ".join(str(each) for each in found if isinstance(each, Notice))
        return [each for each in found if not isinstance(each, Notice)], notices

    return read


def records(*extras):
    return [
        {"question": f"Where, {n}?", "gold": city, "prediction": "Porto"} | extras[n % len(extras)]
        for n, city in enumerate(CITIES)
    ]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ({"verdict": "passed"}, {"verdict": "failed"}),
        ({"correct": "Y"}, {"correct": "N"}),
        ({"label": "CORRECT"}, {"label": "WRONG"}),
        ({"gpt4_judge": 1}, {"gpt4_judge": 0}),
        ({"judgment": "Yes, the same."}, {"judgment": "No. It differs."}),
        ({"judgment": '{"label": "CORRECT"}'}, {"judgment": '{"label": "WRONG"}'}),
        tuple({"judge": {"accepted": ok, "cached": False, "cut": False}} for ok in (True, False)),
        tuple({"retrieval": {"correct": True}, "llm_correct": ok} for ok in (True, False)),
    ],
)
def test_a_verdict_is_read_in_any_spelling(entries, right, wrong):
    cases, notices = entries(records(right, wrong))
    assert ([case.verdict.correct for case in cases], notices) == ([True, False] * 2, "")


@pytest.mark.parametrize(
    "extra", [{"score": 0.37}, {"score": 4}, {"success": True}, {"result": "hit"}]
)
def test_what_may_be_a_verdict_is_asked_about(entries, extra):
    with pytest.raises(BadFile, match=f"--field judged_correct={next(iter(extra))}"):
        entries(records(extra))


@pytest.mark.parametrize("extra", [{"retrieval": {"score": 1.0}}, {"f1": 0.5}, {"label": "1.1"}])
def test_a_metric_or_a_class_is_no_verdict(entries, extra):
    cases, notices = entries(records(extra))
    assert ([case.verdict for case in cases], notices) == ([None] * 4, "")


def test_a_judges_error_beside_its_verdict_leaves_it_unscored(entries):
    [case, *_], _ = entries(records({"correct": False, "error": "Judge timed out"}))
    assert case.verdict.correct is None


@pytest.mark.parametrize(
    ("extra", "hits"),
    [
        ({"retrieval_strategy": "hybrid"}, None),
        ({"context": ["D1:3", "D2:7"]}, None),
        ({"ground_truth_context": ["A fact"], "stored_memories": ["Another"]}, None),
        ({"reference_contexts": ["The truth"], "contexts": ["A fact"]}, ["A fact"]),
        ({"retrieved_memories": ["A fact"], "retrieved_texts": ["A fact"]}, ["A fact"]),
        ({"memories": [{"id": "u", "data": {"text": "A fact"}, "score": "n/a"}]}, ["A fact"]),
        ({"hits": [{"text": "B", "rank": 2}, {"text": "A", "rank": 1}]}, ["A", "B"]),
        ({"hits": [["A", 0.9], ["B", 0.2]]}, ["A", "B"]),
        ({"context": '[{"memory": "A"}, {"memory": "B"}]'}, ["A", "B"]),
    ],
)
def test_only_what_came_back_becomes_hits(entries, extra, hits):
    [case, *_], _ = entries(records(extra))
    assert (case.trace.retrieved and [hit.text for hit in case.trace.retrieved]) == hits


def test_a_table_saved_by_pandas_with_a_footer(entries):
    [case], notices = entries(
        "question,gold,prediction,contexts,f1\n"
        """Where?,"['Porto', 'Oporto']",Porto,['A fact' 'Another'],1\n"""
        "AVERAGE,,,,1\n"
    )
    assert (case.reference_answer, len(case.trace.retrieved)) == ("Porto (or Oporto)", 2)
    assert "line 3: it has no reference answer and no response" in notices


@pytest.mark.parametrize("column", [list, lambda values: dict(enumerate(values))])
def test_a_table_saved_by_columns_is_refused(entries, column):
    with pytest.raises(BadFile, match="one record for each question"):
        entries({name: column(CITIES) for name in ("question", "answer", "ground_truth")})


def test_two_systems_in_one_list_are_not_pooled_silently(entries):
    _, notices = entries(records({}) + records({"prediction": "Ghent"}))
    assert "several systems" in notices


def test_a_worded_label_rivals_the_answer(entries):
    with pytest.raises(BadFile, match="answer and label could each be the reference"):
        entries([{"question": c, "label": c, "answer": "A", "output": "So, A"} for c in CITIES])


def test_our_own_four_fields_keep_a_harnesss_verdict(entries):
    ours = {"id": "1", "question": "Where?", "reference_answer": "Porto", "response": "Porto"}
    [case], _ = entries([ours | {"evaluation": {"is_correct": False}}])
    assert case.verdict.correct is False


@pytest.mark.parametrize(("more", "keys"), [({}, ["0", "1"]), ({"id": "q"}, ["q", "q_bo"])])
def test_rows_with_one_question_and_different_keys_are_no_rerun(read, more, keys):
    asked = {"question": "Where do I live?", "gold": "Oslo", **more}
    found = read([asked | {"key": who, "prediction": f"{who}: Oslo"} for who in ("al", "bo")])
    assert [(case.id, case.response) for case in found] == [
        (keys[0], "al: Oslo"),
        (keys[1], "bo: Oslo"),
    ]


def test_native_rows_with_one_id_and_different_keys_are_no_rerun(read):
    asked = {"id": "q", "question": "Where do I live?", "reference_answer": "Oslo"}
    found = read([asked | {"key": who, "response": who} for who in ("al", "bo")])
    assert [case.response for case in found] == ["al", "bo"]


@pytest.mark.parametrize(
    "row",
    [
        {"gold": "Oslo", "prediction": None, "error": "timed out"},
        {"answer": "Oslo", "prediction": None, "correct": None, "error": "timed out"},
        {"gold": "Oslo", "answer": None, "exception": "timed out"},
        {"gold": "Oslo", "result": {"output": None, "error": "timed out"}},
        {"gold": "Oslo", "prediction": "Error: timed out"},
    ],
)
def test_a_file_of_nothing_but_errors_is_read_as_failures(read, row):
    found = read([{"question": f"Home {n}?"} | row for n in range(3)])
    cases = [each for each in found if not isinstance(each, Notice)]
    assert [(c.reference_answer, c.response, c.error[-9:]) for c in cases] == [
        ("Oslo", "", "timed out")
    ] * 3


def test_one_error_does_not_turn_responses_of_an_unknown_name_into_failures(read):
    rows = [{"question": "A?", "gold": "a", "said": "a"}, {"question": "B?", "error": "timed out"}]
    with pytest.raises(BadFile, match="no field is clearly the response"):
        read(rows)
