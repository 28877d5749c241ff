import pytest

from annotations.services.releases import create_release
from tests.builders import decide
from tests.settled import export, settle_some

URL = "/api/v1/studies/pets/gold.csv"


@pytest.fixture
def cases(study, ann, bob, judy):
    return settle_some(study, ann, bob, judy)


@pytest.mark.parametrize("accept", ["*/*", "text/csv", "application/json"])
def test_it_sends_what_the_command_prints(api_of, rhea, cases, accept):
    response = api_of(rhea).get(URL, {"pseudonymise": "0"}, headers={"Accept": accept})
    assert response.getvalue() == export("pets")[0].encode()
    assert response["Content-Type"] == "text/csv; charset=utf-8"
    assert response["X-Cases-Without-Gold"] == "2"


def test_it_sends_a_release(api_of, study, rhea, judy, cases):
    frozen, _ = export("pets", "--pseudonymise")
    create_release(study=study, name="v1")
    decide(judy, cases[0], "1.1")
    response = api_of(rhea).get(URL, {"release": "v1", "pseudonymise": "true"})
    assert response.getvalue().decode() == frozen


def test_an_error_is_json_even_for_a_client_that_asked_for_csv(api_of, rhea):
    response = api_of(rhea).get(URL, {"release": "nope"}, headers={"Accept": "text/csv"})
    assert response.status_code == 400
    assert "no such release" in response.json()["detail"]


def test_it_is_for_researchers(api_of, ann, judy):
    assert {api_of(each).get(URL).status_code for each in (ann, judy)} == {403}
