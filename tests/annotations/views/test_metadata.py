import json

import pytest

from annotations.core.importing.arrivals import trace_columns
from annotations.core.labelling.guideline import default_guideline
from annotations.core.taxonomy import Stage
from diagnostics.core.evaluators.questions import QuestionBuilder
from tests.builders import add_cases, label, member, record
from tests.diagnostics.undoing import run, undo

OWN = {"plan": "pro", "seats": 5, "2024": True, "city": 'Zürich "50%"', "tags": ["a", "b"]}


@pytest.fixture
def cases(study):
    others = {"q2": {"plan": "Pro"}, "q3": {"old plan": "pro", "seats": 50}, "q4": {}}
    records = [record(key, metadata=values) for key, values in ({"q1": OWN} | others).items()]
    return add_cases(study, records)


@pytest.fixture
def take(study, tmp_path):
    def import_rows(name, *rows):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return run("import_traces", "pets", tmp_path / name)

    return import_rows


def row(key="q1", **more):
    return record(key).model_dump(mode="json", exclude_defaults=True) | more


def exported(tmp_path):
    (path := tmp_path / "out.jsonl").unlink(missing_ok=True)
    run("export", "pets", "traces", "-o", path)
    return [json.loads(line).get("metadata") for line in path.read_text().splitlines()]


def test_it_is_exported_as_it_was_given(take, tmp_path):
    take("own.jsonl", row(metadata=OWN), row("q2"), row("q3", metadata="a note"))
    assert exported(tmp_path) == [OWN, None, {"value": "a note"}]


def test_a_record_without_a_trace_keeps_it_too(take, tmp_path):
    bare = {"id": "q1", "question": "Who?", "reference_answer": "Ann", "response": "Bob"}
    take("own.jsonl", bare | {"metadata": {"vip": True}})
    assert exported(tmp_path) == [{"vip": True}]


def test_a_record_without_it_is_stored_as_before():
    assert "metadata" not in trace_columns(record(metadata=None))["record"]


def test_a_later_file_adds_and_corrects_values_and_can_be_undone(take, study, tmp_path):
    take("first.jsonl", row(metadata={"plan": "free", "seats": 1}))
    assert "1 unchanged" in take("same.jsonl", row(metadata={"seats": 1, "plan": "free"}))
    assert "1 unchanged" in take("without.jsonl", row())
    take("later.jsonl", row(metadata={"plan": "pro"}))
    assert study.cases.get().metadata_texts == {"plan": "pro", "seats": "1"}
    undo("later.jsonl")
    assert study.cases.get().metadata_texts == {"plan": "free", "seats": "1"}
    assert exported(tmp_path) == [{"plan": "free", "seats": 1}]


@pytest.mark.parametrize(
    ("pair", "keys"),
    [
        ("plan=pro", ["q1"]),
        (" plan = Pro", ["q2"]),
        ("plan", ["q1", "q2"]),
        ("plan=", []),
        ("plan=p.o", []),
        ("seats=5", ["q1"]),
        ("2024=true", ["q1"]),
        ('city=Zürich "50%"', ["q1"]),
    ],
)
def test_the_list_and_the_api_filter_by_it(cases, rhea, client_of, api_of, pair, keys):
    page = client_of(rhea).get("/studies/pets/cases/", {"metadata": pair})
    assert [case.source_key for case in page.context["page"].rows] == keys
    listed = api_of(rhea).get("/api/v1/studies/pets/cases/", {"metadata": pair}).json()["results"]
    assert [case["source_key"] for case in listed] == keys


def test_findings_are_narrowed_by_it(cases, rhea, api_of):
    assert json.loads(run("report", "pets", "--json", "--metadata", "plan"))["gold"]["cases"] == 2
    found = api_of(rhea).get("/api/v1/studies/pets/report/", {"metadata": "seats=50"}).json()
    assert (found["gold"]["cases"], found["filters"]) == (1, ["seats=50"])


def test_judges_never_see_it():
    builder = QuestionBuilder(record(metadata={"plan": "zebra"}), default_guideline(), 100_000)
    questions = [builder.about_whole_trace(), *map(builder.about_stage, Stage)]
    assert not any("zebra" in text for each in questions for text in each.request().texts)


def test_researchers_see_it_and_nobody_else(cases, ann, bob, judy, rhea, client_of, api_of):
    case = cases[0]
    page, api = case.get_absolute_url(), f"/api/v1/cases/{case.public_id}/"
    assert "Zürich" not in client_of(ann).get("/studies/pets/label/", follow=True).text
    label(ann, case, "1.1")
    label(bob, case, "3.1")
    for address in (page, "/studies/pets/cases/"):
        assert "city=Zürich &quot;50%&quot;" in client_of(rhea).get(address).text
    for person in (ann, judy):
        for shown in (client_of(person).get(page), api_of(person).get(api)):
            assert (shown.status_code, "Zürich" in shown.text) == (200, False)
    [first, *_] = api_of(rhea).get("/api/v1/studies/pets/cases/").json()["results"]
    assert (first["metadata"]["seats"], first["metadata"]["tags"]) == ("5", '["a", "b"]')


def test_a_researcher_who_may_still_label_the_case_does_not_see_it(cases, study, client_of):
    client = client_of(member(study, "both", "researcher", "annotator"))
    for address in (cases[0].get_absolute_url(), "/studies/pets/cases/"):
        assert "Zürich" not in client.get(address, follow=True).text
