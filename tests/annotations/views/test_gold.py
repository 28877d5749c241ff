from codecs import BOM_UTF8
from hashlib import sha256
from io import BytesIO

import pandas as pd
import pytest

from annotations.services.releases import create_release
from tests.builders import decide
from tests.settled import export, settle_some

GOLD, EXPORT, RELEASE = (f"/studies/pets/{path}/" for path in ("gold", "export", "releases/v1"))


@pytest.fixture
def cases(study, ann, bob, judy):
    return settle_some(study, ann, bob, judy)


@pytest.fixture
def client(client_of, rhea, cases):
    return client_of(rhea)


def test_the_browsers_csv_is_the_commands_after_a_byte_order_mark(client):
    response = client.get(EXPORT)
    data = response.getvalue()
    assert response.streaming
    assert data == BOM_UTF8 + export("pets")[0].encode()
    assert response["X-Cases-Without-Gold"] == "2"
    assert response["Content-Disposition"] == 'attachment; filename="pets-gold.csv"'
    frame = pd.read_csv(BytesIO(data))
    assert list(frame["study"]) == ["pets"] * 4
    assert frame["rationale"][1].endswith("so café")


def test_the_form_chooses_content_format_and_pseudonyms(client):
    response = client.get(EXPORT, {"kind": "labels", "format": "jsonl", "pseudonymise": "on"})
    expected, _ = export("pets", "labels", "--format", "jsonl", "--pseudonymise")
    assert response.getvalue().decode() == expected


def test_a_releases_download_is_the_bytes_of_its_hash(client, study):
    release = create_release(study=study, name="v1")
    assert sha256(client.get(EXPORT, {"release": "v1"}).getvalue()).hexdigest() == release.sha256


def test_a_download_that_loses_something_asks_first(client):
    assert "cannot express: 1" in client.get(EXPORT, {"format": "memeval"}).text
    assert client.get(EXPORT, {"format": "memeval", "anyway": 1}).getvalue().startswith(b"{")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"set": "nope"}, "no such trace set"),
        ({"release": "\0"}, "Null characters"),
        ({"format": "pdf"}, "pdf is not one of"),
        ({"kind": "labels", "format": "memeval"}, "one label for a key"),
    ],
)
def test_an_export_that_cannot_be_made_says_why(client, query, message):
    response = client.get(EXPORT, query)
    assert response.status_code == 400
    assert message in response.text


def test_the_button_freezes_a_release_once(client, study, rhea):
    page = client.post(GOLD, {"name": "v1"}, follow=True)
    release = study.releases.get()
    assert release.created_by == rhea.user
    assert release.sha256 in page.text
    assert client.get(RELEASE + "card.md").text == release.data_card.markdown()
    assert client.post(GOLD, {"name": "v1"}).status_code == 409


def test_the_comparison_lists_what_changed(client, study, cases, judy):
    create_release(study=study, name="v1")
    assert "same as this release" in client.get(RELEASE + "changes/").text
    decide(judy, cases[0], "4.3")
    page = client.get(RELEASE + "changes/", {"page": "nonsense"}).text
    assert f'href="{cases[0].get_absolute_url()}">{cases[0].question}' in page
    assert cases[1].question not in page


def test_only_researchers_get_in(client_of, cases, study, ann, judy):
    create_release(study=study, name="v1")
    paths = [GOLD, EXPORT, RELEASE, RELEASE + "card.md", RELEASE + "changes/"]
    for other in map(client_of, (ann, judy)):
        assert {other.get(path).status_code for path in paths} == {403}
        assert other.post(GOLD, {"name": "v2"}).status_code == 403


def test_the_page_and_the_csv_cost_a_fixed_number_of_queries(
    client, study, django_assert_max_num_queries
):
    for name in ("v1", "v2", "v3"):
        create_release(study=study, name=name)
    with django_assert_max_num_queries(8):
        assert "1 awaiting labels, 1 in dispute" in client.get(GOLD).text
    with django_assert_max_num_queries(7):
        client.get(EXPORT).getvalue()
