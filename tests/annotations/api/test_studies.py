import pytest

from annotations.services.studies import create_study
from tests.api import STUDY, refusal, rows, send
from tests.builders import add_cases
from tests.settled import settle_some

STUDIES = "/api/v1/studies/"


def test_a_member_lists_only_their_studies(api_of, ann):
    create_study(slug="other")
    assert [row["slug"] for row in rows(api_of(ann), STUDIES)] == ["pets"]


def test_a_researcher_creates_a_study_and_can_read_it(api_of, rhea):
    api = api_of(rhea)
    created = send(api, "POST", STUDIES, {"slug": "birds"})
    assert (created.status_code, created.json()["name"]) == (201, "birds")
    assert api.get(f"{STUDIES}birds/").json() == created.json()
    assert refusal(send(api, "POST", STUDIES, {"slug": "BIRDS"})) == (400, "slug")


def test_an_annotator_cannot_create_a_study(api_of, ann):
    assert refusal(send(api_of(ann), "POST", STUDIES, {"slug": "birds"})) == (403,)


def test_changing_one_setting_reseats_the_cases_and_leaves_the_rest(
    api_of, study, ann, bob, judy, rhea
):
    settle_some(study, ann, bob, judy)
    api = api_of(rhea)
    before = api.get(STUDY).json()
    assert before["cases"] == {"open": 1, "disputed": 1, "gold": 4, "failed": 0}
    after = send(api, "PATCH", STUDY, {"labels_per_case": 3}).json()
    assert after == before | {
        "labels_per_case": 3,
        "cases": {"open": 5, "disputed": 0, "gold": 1, "failed": 0},
    }


def test_sets_and_categories_are_held_back_by_name(api_of, study, rhea):
    add_cases(study, trace_set="a/b")
    held = {"excluded_sets": ["a/b"], "excluded_categories": ["single-hop"]}
    assert send(api_of(rhea), "PATCH", STUDY, held).json().items() >= held.items()
    assert not study.trace_sets.get().queued


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("labels_per_case", 0),
        ("overlap", 10**30),
        ("name", "a\0b"),
        ("name", "\ud800"),
        ("excluded_sets", ["nope"]),
        ("excluded_categories", ["nope"]),
        ("slug", "birds"),
        ("overlpa", 50),
    ],
)
def test_a_bad_or_misspelt_setting_changes_nothing(api_of, rhea, name, value):
    api = api_of(rhea)
    before = api.get(STUDY).json()
    assert refusal(send(api, "PATCH", STUDY, {"lease_minutes": 5, name: value})) == (400, name)
    assert api.get(STUDY).json() == before


def test_a_set_is_listed_with_its_counts_and_described(api_of, study, rhea):
    add_cases(study, 3)
    api = api_of(rhea)
    [listed] = rows(api, f"{STUDY}sets/")
    assert (listed["name"], listed["cases"]["open"]) == ("default", 3)
    changes = {"system": "notebook", "answer_prompt": " Answer.\n"}
    assert send(api, "PATCH", f"{STUDY}sets/{listed['id']}/", changes).json() == listed | changes
