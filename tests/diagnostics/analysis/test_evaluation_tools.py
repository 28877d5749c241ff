"""The files of inspect_ai, promptfoo, deepeval and ragas are read with no option."""

import csv
import json

import pytest

from annotations.core.importing.files import limits
from annotations.core.importing.files.user_file import zipfile
from diagnostics.analysis import Refused, compare, diagnose
from diagnostics.analysis.cases import Reader
from tests.real_data import real_file
from tests.samples import FOLDER

RESULTS = FOLDER / "results"
NUMBERS = range(4)


def accuracy(path, **options):
    [profile] = diagnose(path, **options).report["profiles"]
    return profile["accuracy"]["count"], profile["accuracy"]["total"], profile["checked_by"]


def records(path):
    return [case.record for case in Reader().read(path).cases]


@pytest.mark.parametrize(
    "name",
    [
        "inspect-log.json",
        "inspect-log.eval",
        "promptfoo.json",
        "deepeval.json",
        "ideal-answer.json",
    ],
)
def test_each_tools_file_gives_its_own_judges_accuracy(name):
    assert accuracy(RESULTS / name) == (3, 4, "harness")
    wrong = records(RESULTS / name)[2]
    assert (wrong.question, wrong.reference_answer, wrong.response) == (
        "Where is the spare key kept?",
        "Under the pot",
        "In the drawer.",
    )


def test_a_table_that_is_unclear_is_refused_with_its_columns(tmp_path):
    (tmp_path / "ragas.csv").write_text("user_input,response,faithfulness\nWhere?,Porto,1\n")
    with pytest.raises(Refused, match="no field is clearly the reference answer"):
        accuracy(tmp_path / "ragas.csv")


def test_a_real_inspect_log():
    assert accuracy(real_file("results/inspect-log.json")) == (2, 3, "harness")


def sample(n, epoch=1, said="Porto", **scores):
    """By its words, every response is right."""
    return {
        "id": n,
        "epoch": epoch,
        "input": f"Where is house {n}?",
        "target": "Porto",
        "output": {"choices": [{"message": {"role": "assistant", "content": said}}]},
        "scores": {name: {"value": value, "answer": "porto"} for name, value in scores.items()},
    }


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"includes": "CCII", "f1": [1, 0.5, 1, 1], "faithfulness": "CCCI"}, (2, 4, "harness")),
        ({"includes": "CCII", "model_graded_qa": "CIII"}, (1, 4, "harness")),
        ({"model_graded_fact": "CPIN"}, (2, 4, "harness")),
        ({"correctness": [1, 0, 0, 0.2]}, (1, 4, "harness")),
        ({"faithfulness_judge": "CIII", "hallucination": "IIIC"}, (4, 4, "tracer")),
    ],
)
def test_only_a_scorer_of_correctness_gives_accuracy(saved, scores, expected):
    samples = [sample(n, **{name: own[n] for name, own in scores.items()}) for n in NUMBERS]
    assert accuracy(saved({"samples": samples})) == expected


def test_two_scorers_that_disagree_are_not_chosen_between(saved):
    path = saved({"samples": [sample(n, match="CI"[n % 2], includes="C") for n in NUMBERS]})
    with pytest.raises(Refused, match=r"--field judged_correct=scores\.match\.value"):
        accuracy(path)
    assert accuracy(path, fields={"judged_correct": "scores.match.value"}) == (2, 4, "harness")


def test_messages_parts_and_failed_samples(saved):
    parts = [{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": "Porto"}]
    messages = [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "Hello!"},
        {"role": "user", "content": [{"type": "text", "text": "Where do I live?"}]},
    ]
    failed = {"output": {"choices": []}, "error": {"message": "Down", "traceback": "…"}}
    path = saved(
        {"samples": [sample(1, 1, parts, match="C") | {"input": messages}, sample(2) | failed]}
    )
    assert [(each.question, each.response, each.error) for each in records(path)] == [
        ("Where do I live?", "Porto", ""),
        ("Where is house 2?", "", "Down"),
    ]
    assert accuracy(path) == (1, 2, "harness")


def epochs(marks, count):
    samples = [
        sample(n, epoch, f"Porto, {mark}", match=mark)
        for epoch in range(count)
        for n, mark in enumerate(marks)
    ]
    return {"samples": samples}


def test_epochs_are_pooled_on_their_questions():
    [profile] = diagnose(RESULTS / "inspect-epochs.json").report["profiles"]
    found = profile["accuracy"]
    assert (found["count"], found["total"], profile["dialogues"]) == (6, 8, 4)
    # Wilson's interval of 3 in 4.
    assert (found["low"], found["high"]) == pytest.approx((0.301, 0.954), abs=0.001)


@pytest.mark.parametrize("marks", ["CCCI", "C" * 10, "CCCI" * 5])
def test_repeating_the_same_answers_does_not_narrow_an_interval(saved, marks):
    once, often = (
        diagnose(saved(epochs(marks, count))).report["profiles"][0]["accuracy"] for count in (1, 20)
    )
    assert often["low"] <= once["low"] + 1e-9


@pytest.mark.parametrize(
    ("after", "regressed"),
    [("CII", False), ("III", False), ("C" * 11 + "I", False), ("CC" + "I" * 10, True)],
)
def test_a_question_that_breaks_in_every_epoch_is_one_loss(saved, after, regressed):
    before = saved(epochs("C" * len(after), 20), "before.json")
    assert compare(before, saved(epochs(after, 20))).regressed is regressed


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as log:
        for name, text in members.items():
            log.writestr(name, text)
    return path


def test_an_archive_is_read_within_the_limits(tmp_path, monkeypatch):
    members = {f"samples/{n}_epoch_1.json": json.dumps(sample(n, match="C")) for n in NUMBERS}
    members["summaries.json"] = json.dumps([sample(9, match="I")])
    path = archive(tmp_path / "log.eval", members)
    assert accuracy(path) == (4, 4, "harness")

    whole = path.read_bytes()
    for damaged in (whole[:-30], whole[:70] + b"\xff" * 20 + whole[90:]):
        path.write_bytes(damaged)
        with pytest.raises(Refused, match="the archive is damaged"):
            accuracy(path)
    monkeypatch.setattr(limits, "RATIO_FREE_BYTES", 1000)
    with pytest.raises(Refused, match="500 times its size"):
        accuracy(archive(path, {"samples/1_epoch_1.json": " " * 5_000_000 + "{}"}))


def result(n, *checks, provider="openai:gpt-4.1", prompt=0):
    passed = all(each for _, each in checks)
    graded = [{"pass": each, "reason": "So.", "assertion": asserted} for asserted, each in checks]
    variables = {"house": n, "city": "Porto"}
    return {
        "id": f"{provider}-{prompt}-{n}",
        "promptIdx": prompt,
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": f"Where is house {n}?", "label": "Where is house {{house}}?"},
        "vars": variables,
        "testCase": {"vars": variables, "assert": [asserted for asserted, _ in checks]},
        "response": {"output": f"Porto, says {provider} {prompt}", "cached": False},
        "error": None if passed else "Expected something else",
        "gradingResult": {"pass": passed, "score": passed, "componentResults": graded},
        "success": passed,
        "score": int(passed),
    }


CONTAINS = {"type": "icontains", "value": "{{city}}"}
FAST = {"type": "latency", "threshold": 5}


def test_promptfoos_other_assertions_have_no_say(saved):
    rubric = {"type": "llm-rubric", "value": "Names a city"}
    results = [
        result(0, (CONTAINS, True), (FAST, False)),
        result(1, (CONTAINS, False), (FAST, True)),
        result(2, (rubric, True), ({"type": "context-faithfulness"}, False)),
        result(3, (CONTAINS, False)) | {"response": None, "gradingResult": None, "error": "429"},
    ]
    tests = [{"vars": {"question": "Where?", "answer": "Porto"}}]
    path = saved({"results": {"results": results}, "config": {"tests": tests}})
    assert accuracy(path) == (2, 4, "harness")
    assert [(each.expected, each.reference_answer, each.error) for each in records(path)[1:]] == [
        ("answer", "Porto", ""),
        ("rubric", "llm-rubric: Names a city", ""),
        ("answer", "Porto", "429"),
    ]
    assert {each.dialogue_id for each in records(path)} == {""}


@pytest.mark.parametrize("checks", [[], [(FAST, False)]])
def test_promptfoos_success_alone_is_no_accuracy(saved, checks):
    asked = {"vars": {"expected": "Porto"}}
    path = saved({"results": {"results": [result(n, *checks) | asked for n in NUMBERS]}})
    assert accuracy(path) == (4, 4, "tracer")


@pytest.mark.parametrize(
    ("other", "name"),
    [({"provider": "local"}, "local, prompt 0"), ({"prompt": 1}, "openai:gpt-4.1, prompt 1")],
)
def test_providers_and_prompts_are_never_pooled(saved, other, name):
    results = [result(n, (CONTAINS, True)) for n in NUMBERS]
    results += [result(n, (CONTAINS, n == 0), **other) for n in NUMBERS]
    path = saved({"results": {"results": results}})
    with pytest.raises(Refused, match=f"{name}' give different responses"):
        accuracy(path)
    assert accuracy(path, records=f"results.results.{name}") == (1, 4, "harness")


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        ({"Correctness [GEval]": [1, 1, 0, 1], "Faithfulness": [0, 0, 1, 1]}, (3, 4, "harness")),
        ({"Correctness [GEval]": [1, 0, 0, None]}, (1, 3, "harness")),
        ({"Faithfulness": [0, 0, 1, 1], "Tool Correctness": [0, 0, 0, 1]}, (4, 4, "tracer")),
    ],
)
def test_only_deepevals_metrics_of_correctness_give_accuracy(saved, metrics, expected):
    cases = [
        {
            "name": "test_memory",
            "input": f"Where is house {n}?",
            "actualOutput": "Porto",
            "expectedOutput": "Porto",
            "context": ["What it should find"],
            "retrievalContext": ["What it found"],
            "success": all(own[n] for own in metrics.values()),
            "metricsData": [
                {"name": name, "success": bool(own[n]), "error": own[n] is None and "Timeout"}
                for name, own in metrics.items()
            ],
        }
        for n in NUMBERS
    ]
    path = saved({"testCases": cases})
    assert accuracy(path) == expected
    assert records(path)[0].trace.retrieved[0].text == "What it found"


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("answer_correctness", (1, 4, "harness")),
        ("factual_correctness(mode=f1)", (1, 4, "harness")),
        ("nv_accuracy", (1, 4, "harness")),
        ("semantic_similarity", (4, 4, "tracer")),
        ("answer_relevancy", (4, 4, "tracer")),
    ],
)
def test_ragas(tmp_path, suffix, metric, expected):
    rows = [
        {
            "user_input": f"Where is house {n}?",
            "retrieved_contexts": ["It is in Porto.", "It is old."],
            "reference_contexts": ["The house stands in Porto."],
            "response": "Porto",
            "reference": "Porto",
            "faithfulness": float(n > 0),
            "context_precision": float(n > 0),
            metric: [0.1, 0.25, 0, 0.9][n],
        }
        for n in NUMBERS
    ]
    with (path := tmp_path / f"ragas.{suffix}").open("w") as file:
        if suffix == "csv":
            csv.writer(file).writerows([map(str.title, rows[0]), *(row.values() for row in rows)])
        else:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
    assert accuracy(path) == expected
    assert [hit.text for hit in records(path)[0].trace.retrieved] == rows[0]["retrieved_contexts"]


@pytest.mark.parametrize(
    "names",
    [
        ("user_input", "reference", "response", "retrieved_contexts"),
        ("question", "ground_truth", "answer", "contexts"),
    ],
)
def test_repeated_ragas_rows_are_samples_of_their_question(saved, names):
    rows = [
        dict(zip(names, (f"Where is house {n}?", "Porto", f"Reply {trial}", ["Old."]), strict=True))
        | {"answer_correctness": float(n == 0 or trial == 2)}
        for trial in range(3)
        for n in range(2)
    ]
    assert accuracy(saved(rows)) == (4, 6, "harness")
    assert "The intervals hold for these questions only" in str(diagnose(saved(rows)))


def test_an_assertions_type_may_be_in_full_width_letters(saved):
    wide = CONTAINS | {"type": "\uff45\uff51\uff55\uff41\uff4c\uff53"}
    path = saved({"results": {"results": [result(n, (wide, n < 3)) for n in NUMBERS]}})
    assert accuracy(path) == (3, 4, "harness")


def test_no_break_spaces_do_not_make_one_hit_of_a_cells_list(tmp_path):
    rows = ["user_input,reference,response,retrieved_contexts"]
    rows += [f"Where is house {n}?,Porto,Porto,\"['In\xa0Porto',\xa0'Blue']\"" for n in NUMBERS]
    (path := tmp_path / "ragas.csv").write_text("\n".join(rows), encoding="utf-8")
    assert [hit.text for hit in records(path)[0].trace.retrieved] == ["In\xa0Porto", "Blue"]
