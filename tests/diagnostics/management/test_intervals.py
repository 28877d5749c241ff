import json

import pytest

from annotations.models import StoredTrace
from tests.builders import add_cases, record
from tests.diagnostics.analysis.test_gate import row
from tests.diagnostics.reports import give_gold, give_verdicts, printed, report, shuffled
from tests.real_data import LOCOMO, real_file

pytestmark = pytest.mark.django_db
ONLY_THESE = "hold for these dialogues only"


def interval(found):
    [profile] = found["profiles"]
    bounds = (round(100 * profile["accuracy"][end], 2) for end in ("low", "high"))
    return profile["dialogues"], *bounds


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("mem0-scored", 33.95, 45.03),
        ("zep-paper-grades", 71.43, 78.50),
        ("full-context-baseline", 71.29, 77.19),
    ],
)
def test_published_results_have_intervals_by_dialogue(name, low, high):
    path = real_file(f"results/{name}.json")
    printed("import_traces", "real", path, "--set", "m")
    in_study = json.loads(printed("report", "real", "--json", "--run", "m-harness"))
    assert interval(in_study) == (10, low, high)
    assert interval(json.loads(printed("diagnose", path, "--json"))) == (10, low, high)


def test_a_dataset_imported_later_tells_the_dialogues(study):
    samples = json.loads(real_file(LOCOMO).read_text("utf-8"))
    questions = [each["question"] for sample in samples for each in sample["qa"][:3]]
    cases = add_cases(study, [record(f"q{n}", question=each) for n, each in enumerate(questions)])
    give_gold(cases, ["correct"] * 30)
    assert ONLY_THESE in report(study)["caveats"][0]

    printed("import_dialogues", study.slug, real_file(LOCOMO))

    found = report(study)
    assert (found["profiles"][0]["dialogues"], found["caveats"]) == (10, [])


@pytest.mark.parametrize("dialogues", [4, 5])
def test_ids_tell_the_dialogues_of_traces_stored_without_them(study, dialogues):
    cases = add_cases(study, [record(f"user{n % dialogues}_q{n}") for n in range(20)])
    StoredTrace.objects.update(dialogue="")
    give_gold(cases, ["correct", "1.1"] * 10)
    found = report(study)
    assert found["profiles"][0]["dialogues"] == dialogues
    assert (ONLY_THESE in " ".join(found["caveats"])) is (dialogues == 4)


@pytest.mark.parametrize(("first", "said"), [(100, "40.0% ("), (0, "100.0% (")])
def test_only_a_random_sample_of_gold_leads_a_run_that_covers_the_set(study, first, said):
    cases = shuffled(add_cases(study, 200))
    give_verdicts(cases, ["correct"] * 80 + ["1.1"] * 120)
    give_gold(cases[first : first + 35], ["correct"] * 35)
    assert f"default answers {said}" in " ".join(printed("report", study.slug).split())


@pytest.mark.parametrize("field", ["conv_idx", "user_id", "conversation_index"])
def test_a_field_of_the_file_can_tell_the_dialogue(tmp_path, field):
    rows = [row(n, **{field: n % 6}) for n in range(24)]
    (path := tmp_path / "results.json").write_text(json.dumps(rows))
    assert interval(json.loads(printed("diagnose", path, "--json")))[0] == 6
