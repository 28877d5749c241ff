"""Every question of a results file is counted once, with its own judge's verdict."""

import json

import pytest

from diagnostics.analysis import Refused, compare, diagnose
from diagnostics.analysis.cases import Reader
from tests.diagnostics.reports import printed
from tests.real_data import real_file
from tests.samples import FOLDER

RESULTS = FOLDER / "results"


def profile(path, **options):
    [found] = diagnose(path, **options).report["profiles"]
    return found


def accuracy(path, **options):
    found = profile(path, **options)["accuracy"]
    return found["count"], found["total"]


def cases(path, **fields):
    return Reader(fields=fields).read(path).cases


def row(n, **changes):
    asked = {"question_id": f"q{n}", "question": f"Where, {n}?", "gold": "Porto"}
    fields = asked | {"prediction": "Porto"} | changes
    return {name: value for name, value in fields.items() if value is not ...}


@pytest.mark.parametrize(
    ("name", "expected", "mean"),
    [
        ("verdict-words.jsonl", (2, 4), None),
        ("graded-score.json", (3, 4), 0.667),
        ("graded-score-in-metrics.json", (3, 4), 0.667),
        ("abstention-by-category.json", (2, 2), None),
        ("searched-then-answered.json", (3, 4), None),
        ("rerun-appended.jsonl", (4, 4), None),
        ("letter-called-retrieved.json", (3, 4), None),
        ("compare-before-score.json", (10, 11), None),
    ],
)
def test_a_file_gives_its_own_figure(name, expected, mean):
    assert accuracy(RESULTS / name) == expected
    assert profile(RESULTS / name)["mean_score"] == pytest.approx(mean, abs=0.001)


@pytest.mark.parametrize(
    ("name", "expected", "mean"),
    [
        ("mem0-beam.json", (101, 200), 0.486),
        ("mem0-longmemeval.json", (455, 500), None),
        ("cognee-beam.json.gz", (17, 20), 0.792),
        ("ironmem-locomo.json", (100, 152), None),
        ("cognitive-memory-locomo.json", (103, 152), None),
    ],
)
def test_a_real_file_gives_its_owners_figure(name, expected, mean):
    found = profile(real_file(f"results/{name}"))
    assert (found["accuracy"]["count"], found["accuracy"]["total"]) == expected
    assert found["mean_score"] == pytest.approx(mean, abs=0.001)


def test_an_unknown_verdict_is_listed_and_can_be_named(saved):
    words = ["Correct", "Spot on", "Off", "Off"]
    path = saved([row(n, verdict=word) for n, word in enumerate(words)])
    with pytest.raises(Refused, match=r"'off' \(2\), 'spot on' \(1\), 'correct' \(1\)"):
        diagnose(path)
    with pytest.raises(Refused, match="--right"):
        diagnose(path, right=["spot in"])
    assert accuracy(path, right=["spot on"]) == (2, 4)
    assert accuracy(path, right=["correct"]) == (1, 4)
    assert "--right 'Spot on'" in printed("diagnose", path, "--right", "Spot on")


@pytest.mark.parametrize(("grades", "right"), [("ABCC", ["A"]), ([5, 3, 1, 1], ["4", "5"])])
def test_a_scale_of_the_harnesss_own_overrides_letters_and_numbers(saved, grades, right):
    path = saved([row(n, grade=grade) for n, grade in enumerate(grades)])
    assert accuracy(path, right=right) == (1, 4)


def test_a_spreadsheet_of_scores_with_a_total_row(tmp_path):
    (path := tmp_path / "scores.csv").write_text(
        "Question;Gold;Prediction;LLM Score;Error\nWhere?;Porto;Porto;0,75;\nWho?;Ann;Ann;1E+00;\n"
        "What?;Tea;;;Timeout\nWhy?;Rain;Sun;0,25;\nTotal;;;2;\n"
    )
    assert (accuracy(path), profile(path)["mean_score"]) == ((2, 4), 0.5)
    assert cases(path)[2].record.error == "Timeout"


def test_a_rubric_stands_in_for_an_empty_reference():
    record = cases(RESULTS / "empty-reference-with-rubric.json")[0].record
    assert (record.expected, record.reference_answer) == ("rubric", "The reply uses numbered steps")


@pytest.mark.parametrize(
    "failure",
    [
        {"prediction": ..., "error": "Timeout"},
        {"prediction": None},
        {"prediction": " "},
        {"prediction": "Error: 429 Too Many Requests"},
        {"prediction": "[ERROR] no quota"},
        {"prediction": "openai.APIConnectionError: no route"},
        {"prediction": "生成答案时出错：连接超时"},
        {"prediction": "API调用失败"},
        {"prediction": "Ошибка: нет связи"},
        {"prediction": "Fehler bei der Anfrage: 500"},
        {"prediction": ..., "question": ..., "gold": ..., "error": "Timeout"},
    ],
)
@pytest.mark.parametrize("judge", [{}, {"correct": True}])
def test_a_failure_is_a_wrong_answer(saved, failure, judge):
    rows = [row(n, **failure) for n in range(120)] + [row(120, **judge), row(121, **judge)]
    found = profile(saved(rows))
    assert (found["accuracy"]["count"], found["accuracy"]["total"]) == (2, 122)
    assert found["failed"] == 120


@pytest.mark.parametrize(
    "fields",
    [
        {"prediction": "Her request failed to move him."},
        {"prediction": "Failed the driving test."},
        {"prediction": "他考试失败了"},
        {"prediction": "TypeError: x is undefined", "question": "Which error did I get?"},
    ],
)
def test_an_answer_about_a_failure_is_an_answer(saved, fields):
    assert cases(saved([row(1, **fields)]))[0].response == fields["prediction"]


def test_failures_are_counted_wherever_the_file_keeps_them(saved):
    crashed = {"question_id": "q3", "error": "Timeout"}
    assert accuracy(saved({"results": [row(1), row(2)], "errors": [crashed]})) == (2, 3)
    assert accuracy(saved({"a": row(1), "b": row(2), "c": crashed})) == (2, 3)
    ours = {"id": "1", "question": "Where?", "reference_answer": "Porto", "response": "Porto"}
    failures = [ours | {"id": "2", "response": None}, {"id": "3", "error": "Timeout"}]
    assert accuracy(saved([ours, *failures])) == (1, 3)


def test_another_file_answers_a_failure(saved):
    first = saved([row(1), row(2, prediction=""), {"question_id": "q3", "error": "Timeout"}])
    assert accuracy([first, saved([row(2), row(3)], "retry.json")]) == (3, 3)


def test_the_last_row_wins_and_that_is_said(saved):
    def notices(path):
        return " ".join(Reader().read(path).reading.notices)

    assert "1 row is followed by another" in notices(RESULTS / "rerun-appended.jsonl")
    ours = {"id": "1", "question": "Where?", "reference_answer": "Porto", "response": "Leeds"}
    assert accuracy(saved([ours, ours | {"response": "Porto"}])) == (1, 1)
    no_ids = [row(n, question_id=..., prediction="Leeds") for n in range(10)]
    assert accuracy(saved([*no_ids, row(3, question_id=...)])) == (1, 10)
    asked_twice = [*no_ids[:5], row(3, question_id=...), *no_ids[5:]]
    assert accuracy(saved(asked_twice)) == (1, 11)


def test_two_named_systems_are_no_rerun(saved):
    with pytest.raises(Refused, match="answered for each system"):
        diagnose(saved([row(1, system="a"), row(1, system="b", prediction="Leeds")]))


def test_invalid_records_can_be_skipped(saved):
    path = saved([row(1), row(2), row(3, question=...)])
    with pytest.raises(Refused, match="record 3"):
        diagnose(path)
    assert "leave out 1 invalid record" in " ".join(
        printed("diagnose", path, "--skip-invalid").split()
    )
    assert compare(path, path, skip_invalid=True).report["shared"] == 2


def test_a_path_may_index_a_list(saved):
    rows = [{"turns": [{"said": "Where?"}], "gold": "Porto", "choices": [{"text": "Porto"}]}]
    fields = {"question": "turns.0.said", "response": "choices.0.text"}
    assert accuracy(saved(rows), fields=fields) == (1, 1)


def test_hypotheses_keep_their_verdicts():
    answers, dataset = RESULTS / "hypotheses-with-verdicts.json", RESULTS / "lme-dataset.json"
    assert accuracy([answers, dataset]) == accuracy(answers, dialogues=dataset) == (4, 4)
    assert profile(answers, dialogues=dataset)["checked_by"] == "harness"


def test_a_corrected_key_is_offered():
    results, key = RESULTS / "key-results.json", RESULTS / "key-corrected.json"
    [notice] = Reader(key).read(results).reading.notices
    assert "1 reference answer differs" in notice
    assert "--field reference_answer=)" in notice
    assert accuracy(results, dialogues=key, fields={"reference_answer": ""}) == (2, 2)


def test_numbered_hits_keep_their_bullets():
    first, second = cases(RESULTS / "numbered-hits-with-bullets.json")
    assert (first.fate.rank, second.fate.rank) == (1, 2)
    assert first.record.trace.retrieved[0].text.endswith("\n- The spare key is under the pot.")


def test_hits_keep_their_dates_and_weights():
    wrong, right = cases(RESULTS / "hit-dates.json")
    [hit] = wrong.record.trace.retrieved
    assert (hit.timestamp, hit.score) == ("2024-03-04T09:00:00+00:00", 0.8)
    assert (wrong.fate.retrieved, right.fate.retrieved, wrong.outcome[0]) == (True, True, "4")


@pytest.mark.parametrize(
    ("fields", "hits", "right"),
    [({}, 3, 3), ({"response": "cutoff_results.top_1.generated_answer"}, 1, 1)],
)
def test_one_cutoff_is_read_with_only_its_hits(fields, hits, right):
    path = RESULTS / "several-cutoffs.json"
    assert {len(case.record.trace.retrieved) for case in cases(path, **fields)} == {hits}
    assert accuracy(path, fields=fields) == (right, 4)


@pytest.mark.parametrize("fields", [{}, {"response": "retrieved"}])
def test_a_letter_is_no_memory(fields):
    found = cases(RESULTS / "letter-called-retrieved.json", **fields)
    assert [case.record.trace.retrieved for case in found] == [None] * 4


def test_a_long_file_keeps_each_record_with_its_own_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr("diagnostics.analysis.cases._UNCOMPRESSED_BYTES", 10_000)
    asked = {"question": "Where does Ana live?", "reference_answer": "Porto"}
    trace = {"retrieved": [{"text": "Ana lives in Porto."}]}
    responses = ["Porto", "I don't know."] * 150
    records = [asked | {"id": n, "response": r, "trace": trace} for n, r in enumerate(responses)]
    path = tmp_path / "long.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    found = Reader().read([path, path]).cases
    assert [case.outcome for case in found] == ["correct", "4.1"] * 150
    assert [case.record.response for case in found] == responses
