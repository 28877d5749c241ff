from annotations.services.studies import create_study
from tests.builders import member
from tests.diagnostics.reports import plant, report

URL = "/api/v1/studies/pets/report/"


def test_it_gives_what_the_command_prints(study, rhea, api_of):
    plant(study, [("1.1", "1.1"), ("3.1", "1.1")])
    api = api_of(rhea)
    assert api.get(URL, {"run": "judge"}).json() == report(study, "--run", "judge")
    assert api.get(URL).json() == report(study)


def test_it_is_for_the_studys_researchers(ann, judy, api_of, client):
    outsider = member(create_study(slug="other", name="Other"), "olga", "researcher")
    statuses = [api_of(access).get(URL).status_code for access in (ann, judy, outsider)]
    assert [*statuses, client.get(URL).status_code] == [403, 403, 404, 401]


def test_an_unknown_run_is_a_bad_request(rhea, api_of):
    response = api_of(rhea).get(URL, {"run": "nope"})
    assert (response.status_code, response.json()["detail"][-15:]) == (400, "Its runs: none.")
    assert api_of(rhea).get(URL, {"run": "no\0pe"}).status_code == 400


def test_a_researcher_who_annotates_gets_no_example_that_they_could_label(study, rhea, api_of):
    plant(study, [(None, "1.1")])

    def examples(access):
        [profile] = api_of(access).get(URL, {"run": "judge"}).json()["profiles"]
        return len(profile["bottleneck"]["examples"])

    assert examples(rhea) == 1
    assert examples(member(study, "rita", "researcher", "annotator")) == 0
