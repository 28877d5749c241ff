"""Files whose verdicts, failures, repeats or hits have names and shapes that are on no list."""

import json

import pytest

from annotations.core.importing.inputs import UnclearLayout
from annotations.core.importing.traces.hits import context_hits
from diagnostics.analysis.cases import Reader


def row(n, **fields):
    return {
        "id": f"q{n}",
        "question": f"Where did Al{n} move to?",
        "reference_answer": "Porto",
        "response": "the town by the harbour",
        **fields,
    }


def judged(name, right, wrong):
    return [row(n, **{name: right if n < 6 else wrong}) for n in range(10)]


@pytest.fixture
def cases(tmp_path):
    def read(content, **options):
        path = tmp_path / "results.json"
        path.write_text(json.dumps(content))
        return Reader(**options).read(path).cases

    return read


def score(cases):
    return sum(case.outcome == "correct" for case in cases), len(cases)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("status", "correct", "incorrect"),
        ("foo", "CORRECT", "WRONG"),
        ("judge_output", "[[CORRECT]]", "[[WRONG]]"),
        ("judge_response", "Yes, it matches", "No, it differs"),
        ("gpt4o_score", 1, 0),
    ],
)
def test_plain_verdicts_are_read_under_any_name(cases, name, right, wrong):
    assert score(cases(judged(name, right, wrong))) == (6, 10)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("status", "PASS", "FAIL"),
        ("outcome", "good", "bad"),
        ("是否正确", True, False),
        ("reward", 0.9, 0.2),
        ("evals", [{"name": "correctness", "score": 1}], [{"name": "correctness", "score": 0}]),
        ("rubric_scores", [1, 0.5, 1], [0, 0, 0.5]),
    ],
)
def test_a_field_that_could_be_a_verdict_is_asked_about(cases, name, right, wrong):
    rows = judged(name, right, wrong)
    with pytest.raises(UnclearLayout, match=f"{name} may hold a judge's verdicts"):
        cases(rows)
    assert score(cases(rows, fields={"judged_correct": name})) == (6, 10)
    assert score(cases(rows, fields={"judged_correct": ""})) == (0, 10)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("review", "correct", "miss"), ("score", 1, -1), ("is_wrong", False, True)],
)
def test_the_person_says_which_doubtful_value_means_right(cases, name, right, wrong):
    rows, fields = judged(name, right, wrong), {"judged_correct": name}
    with pytest.raises(UnclearLayout, match=f"which values of {name} mean"):
        cases(rows, fields=fields)
    found = cases(rows, fields=fields, right=[str(right)])
    assert [case.harness.correct for case in found] == [True] * 6 + [False] * 4


def test_a_column_names_the_conversation_unless_it_holds_its_text(cases):
    rows = [
        row(n, response="Porto", conversation=name) for n, name in enumerate(["ann", "Hi! " * 50])
    ]
    assert [case.dialogue for case in cases(rows)] == ["ann", ""]


def test_flags_and_measures_that_are_no_verdicts_raise_no_question(cases):
    others = {"status": "ok", "judge_latency": 0.7, "eval_model": "m", "exact_match": True}
    rows = [row(n, response="Porto", cached=n % 2 == 0, conv_idx=n % 2, **others) for n in range(8)]
    assert score(cases(rows)) == (8, 8)


@pytest.mark.parametrize(
    "failure",
    [
        {"id": "q7", "status": "failed"},
        {"question": "Where is Bo?", "traceback": "boom"},
        {"id": "last", "question": "Where is Bo?"},
    ],
)
def test_a_question_without_a_response_failed_whatever_names_its_error(cases, failure):
    footer = {"id": "summary", "total": 2}
    assert score(cases([row(0, correct=True), failure, footer])) == (1, 2)


def test_failures_listed_apart_by_their_ids_count_once(cases):
    results = [row(0, correct=True), row(1, response="")]
    failures = [{"id": f"q{n}", "reason": "timeout"} for n in (1, 2, 3)]
    ingestion = [{"id": "session_4", "error": "timeout"}]
    assert score(cases({"results": results, "failures": failures, "writes": ingestion})) == (1, 4)


def blocks(name):
    return [row(n, correct=each == "a", **{name: each}) for each in "ab" for n in range(3)]


def test_personas_who_are_asked_the_same_are_no_reruns(cases):
    assert score(cases(blocks("persona"))) == (3, 6)
    assert score(cases(blocks("attempt"))) == (0, 3)


@pytest.mark.parametrize("name", ["system", "tenant"])
def test_a_field_that_parts_the_repeats_is_named(cases, name):
    with pytest.raises(UnclearLayout, match=f"answered for each {name}.*--field id={name}"):
        cases(blocks(name), skip_invalid=True)
    assert score(cases(blocks(name), fields={"id": name})) == (3, 6)


@pytest.mark.parametrize(("later", "right"), [({}, 1), ({"error": "timeout"}, 0)])
def test_only_a_response_or_an_error_replaces_an_answer(cases, later, right):
    answered = row(0, response="Porto")
    assert score(cases([answered, row(0, response=None, **later)])) == (right, 1)
    assert score(cases([answered | {"correct": True}, row(0, response="", **later)])) == (right, 1)


def test_an_error_message_that_is_the_answer_is_no_failure(cases):
    asked = {"reference_answer": "connection refused", "correct": True}
    rows = [row(0, response="Error: connection refused", **asked), row(1, response="Error: 500")]
    assert [case.answered for case in cases(rows)] == [True, False]


@pytest.mark.parametrize(
    "label",
    [
        *("Memory {}: ", "Memory {}:\n", "[Memory {}] ", "Document [{}]: ", "### Result {}: "),
        *("({}) ", "**{}.** ", "#{} "),
    ],
)
def test_hits_keep_their_bullets_however_they_are_numbered(label):
    texts = ["Al moved\n- in May\n- to Porto", "Bo stayed\n- in Leeds\n- alone"]
    hits = context_hits("\n".join(label.format(n) + text for n, text in enumerate(texts, 1)))
    assert [(hit.rank, hit.text) for hit in hits] == [(1, texts[0]), (2, texts[1])]


@pytest.mark.parametrize(
    ("answers", "path"),
    [
        ({"by_k": {"2": {"response": "x"}, "4": {"response": "y"}}}, "by_k.2.response"),
        ({"by_k": {"@2": {"response": "x"}, "@4": {"response": "y"}}}, "by_k.@2.response"),
        ({"response_top2": "x", "response_top4": "y"}, "response_top2"),
        ({"runs": [{"k": 4, "response": "y"}, {"k": 2, "response": "x"}]}, "runs.1.response"),
    ],
)
def test_a_named_response_has_only_the_hits_of_its_cutoff(cases, answers, path):
    hits = [{"text": "Al moved", "createdAt": "2023-05-08", "rerank_score": 0.9}] * 6
    [case] = cases([row(0, response=None, retrieved=hits, **answers)], fields={"response": path})
    found = [(hit.rank, hit.timestamp, hit.score) for hit in case.record.trace.retrieved]
    assert found == [(1, "2023-05-08", 0.9), (2, "2023-05-08", 0.9)]


def test_a_row_with_only_our_own_fields_does_not_hide_the_verdicts_of_others(cases):
    rows = [row(10, response=""), *judged("is_correct", True, False)]
    assert score(cases(rows)) == (6, 11)
    assert score(cases([row(0, response="Porto"), {"id": "q1", "status": "failed"}])) == (1, 2)
